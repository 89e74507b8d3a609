"""Counts of steps while they are being gathered, and the tally that draws its steps from a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.learning.random_numbers import accumulated
from morl_norms.learning.samples import explore_kernels as k
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.saved import identity
from morl_norms.learning.saved.states import States
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.problem import Problem

Outcomes = tuple[Indices, Floats, Mapping[str, Mask], Mapping[str, Floats]]
"""The actions carried out, the rewards, the events and the costs."""

NEW_CHOICE = (0, 1, k.NONE, 0, 0, 0)


def with_rows(array: NDArray[Any], rows: int, filler: Any = 0) -> NDArray[Any]:
    """The array itself if it has that many rows, and otherwise a longer copy."""
    if rows <= len(array):
        return array
    longer = np.empty((2 * rows, *array.shape[1:]), array.dtype)
    longer[: len(array)], longer[len(array) :] = array, filler
    return longer


class Tally(ABC):
    """The tables that ``explore_kernels`` describes."""

    def __init__(self, problem: Problem, seed: int, n_states: int, n_choices: int, n_outcomes: int) -> None:
        self.problem = problem
        self.states = np.zeros((n_states, 4), np.int64)
        self.choices = np.tile(np.array(NEW_CHOICE, np.int64), (n_choices, 1))
        self.outcomes = np.zeros((n_outcomes, 4), np.int64)
        self.promise = np.ones(n_states)
        self.run, self.log = np.zeros(10, np.int64), np.zeros(0, np.int32)
        self.clock: int | None = None
        """The step at which the environment was seen to end its episodes by a clock of its own."""
        self.states[0, [k.STOP, k.ENTERED]] = 1
        self.run[[k.GENERATOR, k.STATES]] = seed, 1
        self._identity = identity.dynamics(problem), identity.recorded(problem), problem.effective_horizon

    @property
    def tables(self) -> tuple[NDArray[Any], ...]:
        return self.states, self.choices, self.outcomes, self.promise, self.run

    @property
    def steps(self) -> int:
        return int(self.run[k.STEPS])

    @property
    def moves(self) -> int:
        """The steps and resets of this run, which are what a budget counts."""
        return int(self.run[k.LOGGED])

    def explore(self, moves: int) -> None:
        """Make that many steps and resets, or fewer if nothing is left to try."""
        self.log = with_rows(self.log, self.run[k.LOGGED] + moves)
        self._explore(moves)

    @abstractmethod
    def _explore(self, moves: int) -> None: ...

    @abstractmethod
    def states_at(self, rows: NDArray[Any]) -> States: ...

    @abstractmethod
    def _outcomes(self, rows: NDArray[Any]) -> Outcomes: ...

    def close(self) -> None:  # noqa: B027
        """Let go of the environment, if there is one."""

    @property
    def seen(self) -> NDArray[Any]:
        """The states of the tally that ``experience`` has, in its order."""
        return 1 + np.flatnonzero(self.states[1:, [k.ENTERED, k.TRUNCATED]].any(axis=1))

    def experience(self, hidden: str | None = None) -> Experience:
        seen, rows = self.seen, np.flatnonzero(self.outcomes[:, k.COUNT])
        rows = rows[np.argsort(self.outcomes[rows, k.CHOICE], kind="stable")]
        starts, rows = np.split(rows, [np.count_nonzero(self.outcomes[rows, k.CHOICE] == k.RESET)])
        number = np.zeros(len(self.states), np.int32)
        number[seen] = np.arange(len(seen))
        begun = np.bincount(
            number[self.outcomes[starts, k.TARGET]], self.outcomes[starts, k.COUNT], len(seen)
        )
        made = self.choices[self.outcomes[rows, k.CHOICE]]
        carried_out, reward, events, costs = self._outcomes(rows)
        states, tried = self.states_at(seen), self.choices[1:][self.choices[1:, k.TRIES] > 0]
        draws = np.zeros_like(states.allowed)
        draws[number[tried[:, k.OWNER]], tried[:, k.ACTION]] = tried[:, k.DRAWS]
        return Experience(
            states,
            begun.astype(np.int64),
            self.states[seen, k.TRUNCATED],
            number[made[:, k.OWNER]],
            made[:, k.ACTION].astype(np.int32),
            carried_out,
            number[self.outcomes[rows, k.TARGET]],
            reward,
            events,
            self.outcomes[rows, k.COUNT],
            draws,
            bool(self.choices[k.RESET, k.DRAWS]),
            *self._identity,
            hidden,
            clock=self.clock,
            costs=costs,
        )

    def want(self, tries: NDArray[Any], resets: int) -> None:
        """Ask for these tries in all, of shape (states, actions) as in ``experience``, and plan for them."""
        wanted = np.ones((len(self.states), tries.shape[1]), np.int64)
        wanted[self.seen] = np.maximum(tries, 1)
        self.choices[:, k.WANTED] = wanted[self.choices[:, k.OWNER], self.choices[:, k.ACTION]]
        self.choices[self.choices[:, k.OWNER] == 0, k.WANTED] = 1
        self.choices[k.RESET, k.WANTED] = resets
        self.run[[k.IDLE, k.NEXT]] = 0, k.RESET
        k.plan(*self.tables)


class Simulation(Tally):
    """Draws steps from the problem's model, in compiled code. The learner sees only what was drawn.

    The table's state ``s`` is ``1 + s`` here, and has a twin, after all others, in which episodes terminate.
    """

    def __init__(self, problem: Problem, seed: int) -> None:
        table = self._table = problem.product.table
        n, starts = table.n_states, np.flatnonzero(table.start)
        self._skipped = len(starts)
        super().__init__(problem, seed, 1 + 2 * n, 1 + len(table.action), len(starts) + len(table.next_state))
        self._first_outcome = np.append(0, len(starts) + table.first_outcome.astype(np.int64))
        self._cumulative = accumulated(self._first_outcome, np.append(table.start[starts], table.probability))
        self.states[1:, k.FIRST] = np.append(1 + table.first_choice[:-1], np.full(n, len(self.choices)))
        self.states[1:, k.STOP] = np.append(1 + table.first_choice[1:], np.full(n, len(self.choices)))
        self.choices[1:, k.OWNER] = np.repeat(1 + np.arange(n), np.diff(table.first_choice))
        self.choices[1:, k.ACTION] = table.action
        self.choices[:, k.DRAWS] = np.diff(self._first_outcome) > 1
        self.outcomes[:, k.CHOICE] = np.repeat(np.arange(len(self.choices)), np.diff(self._first_outcome))
        self.outcomes[:, k.TARGET] = 1 + np.append(starts, table.next_state + n * table.terminated)
        self.run[k.STATES] = len(self.states)
        self._all = States.of(table, problem.observer.n_actions)
        self._limit = problem.longest_episode or 0

    def _explore(self, moves: int) -> None:
        k.simulate(*self.tables, self.log, self._first_outcome, self._cumulative, self._limit, moves)

    def states_at(self, rows: NDArray[Any]) -> States:
        ended, rows = np.divmod(rows - 1, self._table.n_states)
        states = self._all.take(rows)
        states.allowed[ended == 1] = False
        return states

    def _outcomes(self, rows: NDArray[Any]) -> Outcomes:
        table, rows = self._table, rows - self._skipped
        events = {name: at[rows] for name, at in table.events.items()}
        costs = {name: sizes[rows] for name, sizes in table.costs.items()}
        return table.outcome_actions()[rows], table.reward[rows], events, costs
