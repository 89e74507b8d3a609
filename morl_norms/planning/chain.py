"""Totals along one policy: the least solution of ``x = reward + discount·P x``, for rewards that are ≥ 0.

With one sign nothing cancels, so the totals of the chain's roots are accurate relative to themselves, however
small, and zeros and infinities are exact. Components are solved with successors first: small or narrow ones
by elimination, and the others in ``component``.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from morl_norms.planning import chain_kernels, graph_kernels
from morl_norms.planning.component import Component
from morl_norms.planning.model import Floats, Indices, Mask, Model


def _components(model: Model, policy: Indices, roots: Indices, largest: int) -> tuple[Indices, Indices, Mask]:
    """Where all steps ascend, the numbering is an order already, and one that reads memory in sequence."""
    reached = np.zeros(model.n_states + 1, np.bool_)
    reached[roots] = True
    if not chain_kernels.reached_upwards(model.first_outcome, model.successor, policy, reached):
        return graph_kernels.components(model.first_outcome, policy, model.successor, roots, largest)
    states = np.flatnonzero(reached[:-1])[::-1].astype(np.int32)
    return states, np.arange(len(states) + 1, dtype=np.int32), np.zeros(len(states), np.bool_)


class Chain:
    """The Markov chain of a policy, over the states that it reaches from ``roots``."""

    def __init__(
        self, model: Model, policy: Indices, discount: float, roots: Indices, largest: int | None = None
    ) -> None:
        """It has no ``states`` if it is seen to have a component of over ``largest``."""
        self.discount, self._roots = float(discount), roots
        self.states, self._bounds, self._cyclic = _components(model, policy, roots, largest or model.n_states)
        self.row = np.full(model.n_states + 1, -1, np.int32)
        """Each state's row; -1 for the end, and for a state that is not reached."""
        self._first = np.zeros(len(self.states) + 1, np.int32)
        chain_kernels.number_rows(self.states, model.first_outcome, policy, self.row, self._first)
        self._column, self._weight = np.empty(self._first[-1], np.int32), np.empty(self._first[-1])
        matrix = self._first, self._column, self._weight
        chain_kernels.compact(self.states, *model.rows[1:], policy, self.discount, self.row, *matrix)

    def totals(
        self, reward: Floats, guess: Floats | None = None, pairs: int = 0, share: float = 0.0
    ) -> Floats:
        """Solve for each column of ``reward``, which has a row for each of ``states`` and is used up.

        The first ``pairs`` columns are gains and the next their losses, accurate relative to each pair's sum.
        The others are accurate relative to themselves or, if that is more, to a ``share`` of their sum.
        """
        others = list(range(2 * pairs, reward.shape[1]))
        groups = [([k, pairs + k], 1.0) for k in range(pairs)]
        groups += [(others, share)] if share else [([k], 0.0) for k in others]
        reward = np.ascontiguousarray(reward)
        total = np.zeros_like(reward) if guess is None else np.array(guess, order="C")
        leak = np.empty(len(reward))
        structure = self._first, self._column, self._weight, self._bounds, self._cyclic, self.discount
        component = chain_kernels.solve_components(*structure, reward, leak, total, 0)
        while component < len(self._cyclic):
            rows = slice(*self._bounds[component : component + 2])
            system = Component(self._inside(rows), leak[rows], self._wanted[rows], self.discount < 1)
            for group, part in groups:
                total[rows, group] = system.solve(reward[rows, group].T, total[rows, group].T, part).T
            component = chain_kernels.solve_components(*structure, reward, leak, total, component + 1)
        return total

    def _inside(self, rows: slice) -> sparse.csr_array:
        """The steps between different states of one component."""
        first = self._first[rows.start : rows.stop + 1]
        size, entries = len(first) - 1, slice(first[0], first[-1])
        column = self._column[entries] - rows.start
        kept = (column >= 0) & (column != np.repeat(np.arange(size, dtype=np.int32), np.diff(first)))
        first = np.append(0, np.cumsum(kept))[first - first[0]].astype(np.int32)
        return sparse.csr_array((self._weight[entries][kept], column[kept], first), shape=(size, size))

    @cached_property
    def _wanted(self) -> Mask:
        """The rows on which the roots' totals rest: their own, and those where a component is entered."""
        component = np.repeat(np.arange(len(self._cyclic), dtype=np.int32), np.diff(self._bounds))
        wanted = np.zeros(len(self.states) + 1, np.bool_)
        wanted[self.row[self._roots]] = True
        wanted[self._column[component[self._column] != np.repeat(component, np.diff(self._first))]] = True
        return wanted
