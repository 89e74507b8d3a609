"""All the episodes of a policy together: how often each outcome happens, and which episode is typical.

A policy makes a Markov chain of the model. A *closed class* is a set of its states that an episode never
leaves and in which it never ends. Such a state is visited infinitely often in expectation. The visits ``x``
to all other states are finite, and solve ``x = start + x P``.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from morl_norms.planning import graph
from morl_norms.planning.evaluation import expected_total
from morl_norms.planning.model import END, Floats, Indices, Mask, Model

SAMPLES = 501
"""How many episodes are simulated to find a typical one. An odd number has a median."""
_LONGEST = 5000
_STEPS_OF_ENDLESS = 50
"""How far an episode is followed in a closed class that is more than one loop."""
_SMALL, _MOST_SWEEPS, _NEGLIGIBLE = 5000, 2000, 1e-15


@dataclass(frozen=True, eq=False)
class Runs:
    """Arrays have an entry for each of ``states``, or for each of ``outcomes``."""

    model: Model
    policy: Indices

    @cached_property
    def states(self) -> Indices:
        """Those that the policy reaches."""
        return np.sort(graph.reach(self.model, self.model.only(self.policy)).states)

    @cached_property
    def _first(self) -> np.ndarray:
        """Where each state's outcomes begin among ``outcomes``."""
        return np.append(0, np.cumsum(np.diff(self.model.first_outcome)[self.policy[self.states]]))

    @cached_property
    def source(self) -> np.ndarray:
        """The place in ``states`` where each outcome begins."""
        return np.repeat(np.arange(len(self.states)), np.diff(self._first))

    @cached_property
    def outcomes(self) -> np.ndarray:
        """Those that can happen."""
        offset = self.model.first_outcome[self.policy[self.states]] - self._first[:-1]
        return offset[self.source] + np.arange(len(self.source))

    @cached_property
    def _target(self) -> np.ndarray:
        successor = self.model.successor[self.outcomes]
        return np.where(successor == END, END, np.searchsorted(self.states, successor))

    @property
    def stochastic(self) -> bool:
        """Whether the policy has more than one episode."""
        return len(self.model.starts) > 1 or len(self.outcomes) > len(self.states)

    @cached_property
    def _moves(self) -> sparse.csr_array:
        """The transpose of ``P``."""
        on, size = self._target != END, len(self.states)
        chances = self.model.probability[self.outcomes[on]]
        return sparse.csr_array((chances, (self._target[on], self.source[on])), shape=(size, size))

    @cached_property
    def _classes(self) -> np.ndarray:
        return csgraph.connected_components(self._moves, connection="strong")[1]

    @cached_property
    def closed(self) -> Mask:
        """Whether each state is in a closed class."""
        classes = self._classes
        leaves = (self._target == END) | (classes[self._target] != classes[self.source])
        return ~np.isin(classes, classes[self.source[leaves]])

    @cached_property
    def visits(self) -> Floats:
        """The expected number of steps that begin in each state, undiscounted."""
        passing = np.flatnonzero(~self.closed)
        moves, left = self._moves[passing][:, passing], self.model.start[self.states[passing]]
        total = np.zeros(len(passing))
        # Factors of a large chain can fill the memory, while most episodes end soon.
        for _ in range(_MOST_SWEEPS if len(passing) > _SMALL else 0):
            total, left = total + left, moves @ left
            if left.sum() < _NEGLIGIBLE:
                break
        else:
            if len(passing):
                total += linalg.spsolve(sparse.eye_array(len(passing), format="csr") - moves, left)
        visits = np.full(len(self.states), np.inf)
        visits[passing] = np.maximum(total, 0.0)
        return visits

    @property
    def frequencies(self) -> Floats:
        """The expected number of times that each outcome happens."""
        return self.visits[self.source] * self.model.probability[self.outcomes]

    @property
    def never_ends(self) -> float:
        """The chance that an episode goes on for ever."""
        entering = (self._target != END) & self.closed[self._target] & ~self.closed[self.source]
        return float(self.model.start[self.states[self.closed]].sum() + self.frequencies[entering].sum())

    def chance_of(self, marked: Mask) -> float:
        """The chance that at least one of the model's marked outcomes happens in an episode."""
        stopped = replace(self.model, successor=np.where(marked, END, self.model.successor).astype(np.int32))
        return expected_total(stopped, self.policy, marked.astype(float))

    def typical(self, violations: Floats) -> list[int]:
        """The outcomes of a median episode, given the ``violations`` in each row of the model's charges.

        Of ``SAMPLES`` simulated episodes, keep those with the median number of violations, of those the ones
        with the median task reward, and of those take one of median length. The seed is fixed. The result is
        empty if that episode is too long to follow.
        """
        steps, unfinished = self._simulated()
        episodes, outcomes = (np.concatenate(part) for part in zip(*steps, strict=True))
        kept = np.arange(SAMPLES)
        for amounts in (violations[self.model.charge[outcomes]], self.model.task[outcomes].sum(axis=1), None):
            totals = np.bincount(episodes, amounts, SAMPLES)[kept]
            kept = kept[np.isclose(totals, np.quantile(totals, 0.5, method="lower"), rtol=1e-9, atol=0)]
        return [] if kept[0] in unfinished else outcomes[episodes == kept[0]].tolist()

    def _simulated(self) -> tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]:
        """For each step, the episodes that take it and their outcomes; and the episodes that were cut off."""
        random, start = np.random.default_rng(0), self.model.start[self.states]
        bounds = np.append(0.0, np.cumsum(self.model.probability[self.outcomes]))
        sizes, branches = np.bincount(self._classes), np.bincount(self._classes[self.source])
        patience = np.where(sizes == branches, sizes, _STEPS_OF_ENDLESS)[self._classes]
        running, endless = np.arange(SAMPLES), np.zeros(SAMPLES, np.int64)
        at = random.choice(len(start), SAMPLES, p=start / start.sum())
        steps: list[tuple[np.ndarray, np.ndarray]] = []
        while len(running) and len(steps) < _LONGEST:
            first, stop = self._first[at], self._first[at + 1]
            drawn = np.searchsorted(bounds, bounds[first] + random.random(len(at)), "right") - 1
            drawn = np.minimum(drawn, stop - 1)
            steps.append((running, self.outcomes[drawn]))
            endless[running] += self.closed[at]
            going = (self._target[drawn] != END) & (endless[running] < patience[at])
            running, at = running[going], self._target[drawn[going]]
        return steps, running
