"""The totals in a component of a chain that is too wide to eliminate.

Sweeps come first. Where they are slow, a sparse LU factorisation takes over on a thin graph, and a Krylov
method on any other. A solution stands once each residual is about 10⁻¹⁵ of its entry. With a discount, an
entry below all those that are wanted is held only to the least of them, since it adds no more to their error.
"""

from functools import cached_property
from itertools import repeat

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from morl_norms.planning.accuracy import DRIFT, SETTLED, UNDERFLOW, Undecided
from morl_norms.planning.model import Floats, Mask
from morl_norms.planning.relaxation import Relaxation, is_thin

_LARGEST_FILLED = 10_000
"""The largest component whose factors may fill in completely."""


class Component:
    """The system ``x = reward / diagonal + matrix·x``. Arrays have a row for each of its right-hand sides."""

    def __init__(self, matrix: sparse.csr_array, leak: Floats, wanted: Mask, discounted: bool) -> None:
        self._share = 0.0
        self._diagonal = leak + matrix @ np.ones(len(leak))
        matrix.data /= np.repeat(self._diagonal, np.diff(matrix.indptr))
        self._matrix, self._wanted, self._discounted = matrix, wanted, discounted
        steps = matrix.indices - np.repeat(np.arange(len(leak)), np.diff(matrix.indptr))
        ascends, self._thin = (
            bool((np.sign(steps) * matrix.data).sum() > 0),
            is_thin(matrix.indptr, matrix.indices),
        )
        self._relaxation = Relaxation(matrix.indptr, matrix.indices, matrix.data, ascends, self._thin)

    def solve(self, rewards: Floats, guesses: Floats, share: float) -> Floats:
        """The totals of these rewards, each accurate relative to itself, or to a ``share`` of their sum."""
        self._share = share
        most = rewards.max(axis=1)
        totals = np.repeat(most[:, None], rewards.shape[1], axis=1)  # right where they are 0 or infinite
        if (open_ := (most > 0) & (most < np.inf)).any():
            guesses = np.nan_to_num(guesses[open_], posinf=0.0)
            totals[open_] = self._solved(
                *map(np.ascontiguousarray, (rewards[open_] / self._diagonal, guesses))
            )
        return totals

    def _solved(self, rewards: Floats, totals: Floats) -> Floats:
        if "_factors" not in vars(self):
            if self._swept(rewards, totals) or (not self._thin and self._corrected(rewards, totals)):
                return totals
            if not self._thin and len(self._diagonal) > _LARGEST_FILLED:
                raise Undecided("too_long")
        totals = self._factors.solve(rewards.T).T
        return np.maximum(totals + self._factors.solve(self._residuals(rewards, totals).T).T, 0.0)

    def _size(self, totals: Floats) -> Floats:
        size = np.maximum(totals, self._share * totals.sum(axis=0))
        return np.maximum(size, size[:, self._wanted].min(axis=1)[:, None]) if self._discounted else size

    def _residuals(self, rewards: Floats, totals: Floats) -> Floats:
        return rewards + np.array([self._matrix @ total for total in totals]) - totals

    def _settled(self, rewards: Floats, totals: Floats) -> bool:
        return bool(
            (np.abs(self._residuals(rewards, totals)) <= SETTLED * self._size(totals) + UNDERFLOW).all()
        )

    def _swept(self, rewards: Floats, totals: Floats) -> bool:
        """Sweep for as long as a factorisation would take, or until that is sure not to be enough."""
        steps = [np.inf] * 4
        for left in range(40, 0, -1):
            step = max(map(self._relaxation.approach, rewards, totals, self._size(totals), repeat(SETTLED)))
            steps.append(step)
            np.maximum(totals, 0.0, out=totals)
            if step <= 100 * SETTLED and self._settled(rewards, totals):
                return True
            # With a discount, large steps only mean that the totals are still spreading.
            spreading = self._discounted and step > 0.5
            hopeless = (
                not spreading
                and step * min(step / (steps[-5] + UNDERFLOW), 1.0) ** (left / 4) > 100 * SETTLED
            )
            # A Krylov method needs each entry's rough size, so its sweeps go on until none is zero.
            if hopeless and (self._thin or self._size(totals).all()):
                break
        return False

    def _corrected(self, rewards: Floats, totals: Floats) -> bool:
        for _ in range(6):
            columns = rewards, totals, self._residuals(rewards, totals), self._size(totals)
            for reward, total, residual, size in zip(*columns, strict=True):
                if not self._correct(total, residual, size + np.abs(residual) + UNDERFLOW):
                    return False
                self._relaxation.sweep(reward, total, 4)
            if self._settled(rewards, totals):
                break
        return True

    def _correct(self, total: Floats, residual: Floats, unit: Floats) -> bool:
        """Add a Krylov method's correction, in units of each entry so that the small ones count as much."""
        matrix, length = self._matrix, np.linalg.norm(residual / unit) + UNDERFLOW
        scaled = linalg.LinearOperator(matrix.shape, lambda x: x - matrix @ (unit * x) / unit, dtype=float)
        # BiCGSTAB is the quicker, but can break down.
        for method, rounds in ((linalg.bicgstab, 150), (linalg.lgmres, 60)):
            with np.errstate(all="ignore"):
                step, failed = method(scaled, residual / unit / length, rtol=DRIFT, maxiter=rounds)
            if not failed and np.isfinite(step).all():
                np.maximum(total + unit * step * length, 0.0, out=total)
                return True
        return False

    @cached_property
    def _factors(self) -> linalg.SuperLU:
        system = (sparse.eye_array(len(self._diagonal)) - self._matrix).tocsc()
        try:
            # Pivots on the diagonal keep the signs of an M-matrix, and with them the small entries.
            return linalg.splu(system, diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise Undecided("too_long") from error
