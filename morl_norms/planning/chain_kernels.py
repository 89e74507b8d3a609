"""Compiled pieces of policy evaluation. See ``chain`` for the mathematics."""

import numpy as np
from numpy import ndarray

from morl_norms_envs.compiling import kernel

LARGEST_DENSE = 160


@kernel()
def compact(
    order: ndarray, low: ndarray, high: ndarray, successor: ndarray, probability: ndarray, discount: float
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The discounted matrix over the states in ``order``, and each state's row. The end is row -1."""
    row_of = np.empty(len(low) + 1, np.int32)
    row_of[:] = -1
    first = np.zeros(len(order) + 1, np.int32)
    for row in range(len(order)):
        row_of[order[row]] = row
        first[row + 1] = first[row] + high[order[row]] - low[order[row]]
    column = np.empty(first[-1], np.int32)
    weight = np.empty(first[-1], np.float64)
    for row in range(len(order)):
        shift = low[order[row]] - first[row]
        for entry in range(first[row], first[row + 1]):
            column[entry] = row_of[successor[entry + shift]]
            weight[entry] = discount * probability[entry + shift]
    return row_of, first, column, weight


@kernel(error_model="numpy")
def solve_components(
    first: ndarray,
    column: ndarray,
    weight: ndarray,
    bounds: ndarray,
    cyclic: ndarray,
    discount: float,
    income: ndarray,
    leak: ndarray,
    total: ndarray,
    begin: int,
) -> int:
    """Solve components from ``begin`` on, and stop at the first that is too large to eliminate densely.

    For that one, ``income`` then includes what flows in from the solved ones, and ``leak`` is each row's
    chance of leaving it.
    """
    width = total.shape[1]
    matrix = np.empty((LARGEST_DENSE, LARGEST_DENSE))
    for component in range(begin, len(cyclic)):
        low, high = bounds[component], bounds[component + 1]
        closed = True
        for row in range(low, high):
            leak[row] = 1.0 - discount
            for entry in range(first[row], first[row + 1]):
                if column[entry] < low:
                    leak[row] += weight[entry]
                    if column[entry] >= 0:
                        for k in range(width):
                            income[row, k] += weight[entry] * total[column[entry], k]
            closed &= leak[row] == 0.0
        size = high - low
        if not cyclic[component]:
            for k in range(width):
                total[low, k] = income[low, k]
        elif closed:
            for k in range(width):
                earned = 0.0
                for row in range(low, high):
                    earned += income[row, k]
                for row in range(low, high):
                    total[row, k] = np.inf if earned > 0.0 else 0.0
        elif size > LARGEST_DENSE:
            return component
        else:
            for i in range(size):
                for j in range(size):
                    matrix[i, j] = 0.0
                for entry in range(first[low + i], first[low + i + 1]):
                    if column[entry] >= low:
                        matrix[i, column[entry] - low] += weight[entry]
            _eliminate(matrix, leak[low:high], income[low:high], total[low:high])
    return len(cyclic)


@kernel(error_model="numpy")
def _eliminate(matrix: ndarray, leak: ndarray, income: ndarray, total: ndarray) -> None:
    """Gaussian elimination with no subtraction (Grassmann, Taksar and Heyman), so nothing cancels."""
    size, width = income.shape
    for pivot in range(size):
        away = leak[pivot]
        for j in range(pivot + 1, size):
            away += matrix[pivot, j]
        matrix[pivot, pivot] = away
        for i in range(pivot + 1, size):
            if matrix[i, pivot] > 0.0:
                share = matrix[i, pivot] / away
                leak[i] += share * leak[pivot]
                for j in range(pivot + 1, size):
                    matrix[i, j] += share * matrix[pivot, j]
                for k in range(width):
                    income[i, k] += share * income[pivot, k]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            if matrix[i, j] > 0.0:
                for k in range(width):
                    income[i, k] += matrix[i, j] * total[j, k]
        for k in range(width):
            total[i, k] = income[i, k] / matrix[i, i]
