"""Solving for many nearby weights, on all cores where that pays."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from morl_norms.planning.model import Floats
from morl_norms.planning.solver import Solution
from morl_norms.tradeoffs.goal import Goal

T = TypeVar("T")

_WORTH_A_THREAD = 20_000
_ROOM = 8_000_000
"""How many outcomes' worth of solutions may be in memory at once, unless one alone is more."""


class Prober:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.tried: list[Floats] = []
        self._last: Solution | None = None
        outcomes = len(goal.model.successor)
        self._threads = max(1, min(os.cpu_count() or 1, outcomes // _WORTH_A_THREAD, _ROOM // outcomes))
        self._remembers = outcomes < _ROOM or not goal.model.acyclic

    def map(self, look: Callable[[Solution], T], probes: Sequence[Floats]) -> Iterator[T]:
        """What ``look`` makes of the solution for each probe, in order, until the caller has seen enough.

        All probes start from the same earlier solution, so the answers do not depend on the number of cores.
        """
        near, near_weights = self._last, self.tried[-1] if self._last else None

        def probe(weights: Floats) -> tuple[Solution | None, T]:
            solved = near if near_weights is not None and np.array_equal(weights, near_weights) else None
            solution = solved or self.goal.solve(weights, near)
            return solution if self._remembers else None, look(solution)

        with ThreadPoolExecutor(self._threads) as pool:
            for low in range(0, len(probes), self._threads):
                batch = probes[low : low + self._threads]
                for weights, (solution, seen) in zip(
                    batch, (pool.map if batch[1:] else map)(probe, batch), strict=True
                ):
                    self._last = solution
                    self.tried.append(weights)
                    yield seen
