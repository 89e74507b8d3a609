"""Solving for many nearby weights, each from an earlier solution."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from morl_norms.planning.model import Floats
from morl_norms.planning.parallel import ROOM, parallel_map
from morl_norms.planning.solver import Solution
from morl_norms.tradeoffs.penalties.criterion import Criterion


class Prober:
    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion
        self.tried: list[Floats] = []
        self._last: Solution | None = None
        self._remembers = len(criterion.model.successor) < ROOM or not criterion.model.acyclic

    def map[T](self, look: Callable[[Solution], T], probes: Sequence[Floats]) -> Iterator[T]:
        """What ``look`` makes of the solution for each probe, in order, until the caller has seen enough.

        All probes start from the same earlier solution, so the answers do not depend on the number of cores.
        """
        near, near_weights = self._last, self.tried[-1] if self._last else None

        def probe(weights: Floats) -> tuple[Solution | None, T]:
            solved = near if near_weights is not None and np.array_equal(weights, near_weights) else None
            solution = solved or self.criterion.solve(weights, near)
            return solution if self._remembers else None, look(solution)

        for weights, (solution, seen) in zip(
            probes, parallel_map(self.criterion.model, probe, probes), strict=True
        ):
            self._last = solution
            self.tried.append(weights)
            yield seen
