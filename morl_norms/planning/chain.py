"""Totals along one policy: the least solution of ``x = income + discount·P x``, for incomes that are ≥ 0.

With one sign nothing cancels, so each entry is accurate relative to itself, however small, and zeros and
infinities are exact. Components are solved with successors first: small ones by elimination, large ones by
Gauss-Seidel sweeps and, where those are slow, by a sparse LU factorisation if the graph is thin and by a
Krylov method if it is not.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from morl_norms.planning import chain_kernels, graph_kernels
from morl_norms.planning.accuracy import SETTLED, UNDERFLOW, Undecided
from morl_norms.planning.model import Floats, Indices, Model

_LARGEST_FILLED = 10_000
"""The largest component whose factors may fill in completely."""
_TOO_LONG = "episodes last too long for their totals to be computed"


def is_thin(first: Indices, successor: Indices) -> bool:
    """Whether steps stay near each other in the numbering, as on a grid, so that factors stay sparse."""
    sample = np.arange(0, len(successor), 1 + len(successor) // 2000, dtype=np.int32)
    spans = np.abs(successor[sample] - np.searchsorted(first, sample, side="right"))
    return float(np.quantile(spans * (successor[sample] >= 0), 0.6)) ** 3 < 3000 * len(successor)


class Chain:
    """The Markov chain of a policy, over the states that it reaches from ``roots``."""

    def __init__(self, model: Model, policy: Indices, discount: float, roots: Indices) -> None:
        low, high = model.first_outcome[policy], model.first_outcome[1:][policy]
        self.discount = float(discount)
        self.states, self._bounds, self._cyclic = graph_kernels.components(low, high, model.successor, roots)
        self.row, self._first, self._column, self._weight = chain_kernels.compact(
            self.states, low, high, model.successor, model.probability, self.discount
        )

    def totals(self, income: Floats, guess: Floats | None = None) -> Floats:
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
                total[rows, k] = system.solve(income[rows, k].copy(), total[rows, k].copy())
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
    """The system ``x = income / diagonal + matrix·x`` of a component too large to eliminate densely."""

    def __init__(self, matrix: sparse.csr_array, leak: Floats) -> None:
        self.diagonal = leak + matrix @ np.ones(len(leak))
        matrix.data /= np.repeat(self.diagonal, np.diff(matrix.indptr))
        self.matrix = matrix
        steps = matrix.indices - np.repeat(np.arange(len(leak)), np.diff(matrix.indptr))
        self._ascends = bool(np.sign(steps) @ matrix.data > 0)
        self._thin = is_thin(matrix.indptr, matrix.indices)
        self._slow = False

    def solve(self, income: Floats, total: Floats) -> Floats:
        if (most := income.max()) in (0.0, np.inf):
            return np.full(len(income), most)
        income = income / self.diagonal
        total[~np.isfinite(total)] = 0.0
        # Factorising a thin graph costs about as much as a thousand sweeps.
        for _ in range(32):
            if self._settles(income, total, 32 if self._thin else 12):
                return total
            # A Krylov method needs each entry's rough size, so its sweeps go on until none is zero.
            if self._slow if self._thin else total.all():
                break
        self._slow = True
        for attempt in range(6):
            if self._thin or not self._correct(income, total):
                break
            if self._settles(income, total, 4) or attempt == 5:
                return total
        if not self._thin and len(total) > _LARGEST_FILLED:
            raise Undecided(_TOO_LONG)
        total = self._factors.solve(income)
        return np.maximum(total + self._factors.solve(self._residual(income, total)), 0.0)

    def _settles(self, income: Floats, total: Floats, sweeps: int) -> bool:
        rows = self.matrix.indptr, self.matrix.indices, self.matrix.data
        chain_kernels.gauss_seidel(*rows, self._ascends, income, total, sweeps)
        return bool((np.abs(self._residual(income, total)) <= SETTLED * total + UNDERFLOW).all())

    def _residual(self, income: Floats, total: Floats) -> Floats:
        return income + self.matrix @ total - total

    def _correct(self, income: Floats, total: Floats) -> bool:
        """Add a Krylov method's correction, in units of each entry so that the small ones count as much."""
        residual = self._residual(income, total)
        unit = total + np.abs(residual) + UNDERFLOW
        scaled = linalg.LinearOperator(
            self.matrix.shape, lambda x: x - self.matrix @ (unit * x) / unit, dtype=float
        )
        length = np.linalg.norm(residual / unit) + UNDERFLOW
        # BiCGSTAB is the quicker, but can break down.
        for method, rounds in ((linalg.bicgstab, 150), (linalg.lgmres, 60)):
            with np.errstate(all="ignore"):
                step, failed = method(scaled, residual / unit / length, rtol=1e-7, maxiter=rounds)
            if not failed and np.isfinite(step).all():
                np.maximum(total + unit * step * length, 0.0, out=total)
                return True
        return False

    @cached_property
    def _factors(self) -> linalg.SuperLU:
        system = (sparse.eye_array(len(self.diagonal)) - self.matrix).tocsc()
        try:
            # Pivots on the diagonal keep the signs of an M-matrix, and with them the small entries.
            return linalg.splu(system, diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise Undecided(_TOO_LONG) from error
