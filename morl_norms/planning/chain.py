"""Totals along one policy: the least solution of ``x = income + discount·P x``, for incomes that are ≥ 0.

With one sign nothing cancels, so each entry is accurate relative to itself, however small, and zeros and
infinities are exact. Components are solved with successors first: small ones by elimination, large ones by
Gauss-Seidel sweeps and, where those are slow, by a sparse LU factorisation or BiCGSTAB.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from morl_norms.planning import chain_kernels, graph_kernels
from morl_norms.planning.accuracy import SETTLED, UNDERFLOW, Undecided
from morl_norms.planning.model import Floats, Indices, Model


class Chain:
    """The Markov chain of a policy, over the states that it reaches from ``roots``."""

    def __init__(self, model: Model, policy: Indices, discount: float, roots: Indices) -> None:
        low, high = model.first_outcome[policy], model.first_outcome[1:][policy]
        self.discount = float(discount)
        self.states, self._bounds, self._cyclic = graph_kernels.components(low, high, model.successor, roots)
        self.row, self._first, self._column, self._weight = chain_kernels.compact(
            self.states, low, high, model.successor, model.probability, self.discount
        )

    def totals(self, income: Floats, guess: Floats | None = None, tolerance: float = SETTLED) -> Floats:
        """Solve for each column of ``income``, which has a row for each of ``states``."""
        income = np.array(income, order="C")
        total = np.zeros_like(income) if guess is None else np.array(guess, order="C")
        leak = np.empty(len(income))
        structure = self._first, self._column, self._weight, self._bounds, self._cyclic, self.discount
        component = chain_kernels.solve_components(*structure, income, leak, total, 0)
        while component < len(self._cyclic):
            rows = slice(*self._bounds[component : component + 2])
            system = _LargeComponent(self._inside(rows), leak[rows])
            for k in range(income.shape[1]):
                total[rows, k] = system.solve(income[rows, k].copy(), total[rows, k].copy(), tolerance)
            component = chain_kernels.solve_components(*structure, income, leak, total, component + 1)
        return total

    def _inside(self, rows: slice) -> sparse.csr_array:
        """The steps between different states of one component."""
        first = self._first[rows.start : rows.stop + 1]
        size, entries = len(first) - 1, slice(first[0], first[-1])
        column = self._column[entries] - rows.start
        kept = (column >= 0) & (column != np.repeat(np.arange(size, dtype=np.int32), np.diff(first)))
        first = np.append(0, np.cumsum(kept))[first - first[0]].astype(np.int32)
        return sparse.csr_array((self._weight[entries][kept], column[kept], first), shape=(size, size))


class _LargeComponent:
    def __init__(self, matrix: sparse.csr_array, leak: Floats) -> None:
        self.matrix = matrix
        self.diagonal = leak + matrix @ np.ones(len(leak))
        self.slow = False

    def solve(self, income: Floats, total: Floats, tolerance: float) -> Floats:
        if (most := income.max()) in (0.0, np.inf):
            return np.full(len(income), most)
        total[~np.isfinite(total)] = 0.0
        if not self.slow:
            if self._sweep(income, total, tolerance, 16):
                return total
            # A factorisation of a thin graph costs about as much as this many sweeps.
            if self._thin and self._sweep(income, total, tolerance, 400):
                return total
            self.slow = True
        if not self._thin:
            for _ in range(6):
                if self._sweep(income, total, tolerance, 4):
                    return total
                if not self._correct(income, total):
                    break
            else:
                return total
        total = self._factors.solve(income)
        return np.maximum(total + self._factors.solve(self._residual(income, total)), 0.0)

    def _sweep(self, income: Floats, total: Floats, tolerance: float, sweeps: int) -> bool:
        rows = self.matrix.indptr, self.matrix.indices, self.matrix.data
        return chain_kernels.gauss_seidel(*rows, self.diagonal, income, total, tolerance, sweeps)

    def _residual(self, income: Floats, total: Floats) -> Floats:
        return income + self.matrix @ total - self.diagonal * total

    def _correct(self, income: Floats, total: Floats) -> bool:
        """Add BiCGSTAB's correction, in units of each entry so that the small ones count as much."""
        unit = total + UNDERFLOW
        scaled = linalg.LinearOperator(
            self.matrix.shape, lambda x: self.diagonal * x - self.matrix @ (unit * x) / unit, dtype=float
        )
        with np.errstate(all="ignore"):
            residual = self._residual(income, total) / unit
            length = np.linalg.norm(residual) + UNDERFLOW
            step, failed = linalg.bicgstab(scaled, residual / length, rtol=1e-7, maxiter=500)
        if failed or not np.isfinite(step).all():
            return False
        np.maximum(total + unit * step * length, 0.0, out=total)
        return True

    @cached_property
    def _thin(self) -> bool:
        """Whether steps stay near each other in the numbering, as on a grid, so that factors stay sparse."""
        row = np.repeat(np.arange(len(self.diagonal)), np.diff(self.matrix.indptr))
        return float(np.quantile(np.abs(self.matrix.indices - row), 0.6)) ** 3 < 3000 * self.matrix.nnz

    @cached_property
    def _factors(self) -> linalg.SuperLU:
        system = (sparse.diags_array(self.diagonal) - self.matrix).tocsc()
        try:
            # Pivots on the diagonal keep the signs of an M-matrix, and with them the small entries.
            return linalg.splu(system, diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise Undecided("episodes last too long for their totals to be computed") from error
