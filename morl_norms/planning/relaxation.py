"""Approaching the solution of ``x = reward + matrix·x`` by Gauss-Seidel sweeps.

The errors that sweeps remove slowest are extrapolated away (reduced rank extrapolation, after Eddy and
Mešina). Steps are measured relative to each entry's size, so that small entries count as much as large ones.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from morl_norms.planning import relaxation_kernels as kernels
from morl_norms.planning.accuracy import MANY_ROUNDINGS
from morl_norms.planning.model import Floats, Indices
from morl_norms.planning.parallel import in_halves

_BATCHES = 6
_CACHED = 140_000
_NEAR = 0.05
"""Extrapolation waits until steps are this small, as sizes are only guesses before."""


def is_thin(first: Indices, successor: Indices) -> bool:
    """Whether steps stay near each other in the numbering, as on a grid, so that factors stay sparse."""
    sample = np.arange(0, len(successor), 1 + len(successor) // 2000, dtype=np.int32)
    spans = np.abs(successor[sample] - np.searchsorted(first, sample, side="right"))
    return float(np.quantile(spans * (successor[sample] >= 0), 0.6)) ** 3 < 3000 * len(successor)


@dataclass(frozen=True, eq=False)
class Relaxation:
    """A matrix as compressed rows, with nothing on its diagonal."""

    first: Indices
    column: Indices
    weight: Floats
    ascends: bool
    """Whether most steps lead to a higher row."""
    thin: bool

    def sweep(self, reward: Floats, total: Floats, sweeps: int) -> None:
        """Sweep ``total`` in place, all but one time in twelve against the way that most steps go."""
        # The halves of a thin graph hardly touch, so they seldom need to hear from each other.
        apart = sweeps if self.thin or len(reward) < 10_000 else 1
        for turn in range(0, sweeps, apart):
            in_halves(partial(self._sweep, reward, turn, turn + apart), len(reward), apart, total)

    def _sweep(self, reward: Floats, begin: int, end: int, low: int, high: int, total: Floats) -> None:
        """Several sweeps go over one stretch of rows while it is in the cache, and then over the next."""
        system = self.first, self.column, self.weight, self.ascends, reward
        overlap = _CACHED // 10 * (end - begin > 1)
        for first in range(low, high, _CACHED)[:: -1 if self.ascends else 1]:
            kernels.gauss_seidel(*system, begin, end, first, min(first + _CACHED + overlap, high), total)

    def approach(
        self, reward: Floats, total: Floats, size: Floats, enough: float, bold: bool = True
    ) -> float:
        """Make some dozens of sweeps, and return the last batch's largest step, relative to ``size``.

        It stops early at a step of ``enough``. If it may be ``bold``, it goes on to the mix of the iterates
        whose step is least.
        """
        batches, step = 0, np.inf
        while batches < _BATCHES and step > enough:
            self._iterates[batches] = total[: len(reward)]
            self.sweep(reward, total, 12 if self.thin else 4)
            step = kernels.largest_step(self._iterates[batches], total, size)
            batches += 1
        if bold and step < _NEAR and batches > 2:
            iterates = self._iterates[:batches]
            gram = kernels.gram_of_steps(iterates, total, size)
            if 0 < (length := np.trace(gram)) < np.inf:
                mix = np.linalg.solve(gram / length + MANY_ROUNDINGS * np.eye(len(gram)), np.ones(len(gram)))
                kernels.mix_in(iterates, total, mix / mix.sum())
        return step

    @cached_property
    def _iterates(self) -> Floats:
        return np.empty((_BATCHES, len(self.first) - 1))
