"""Compiled pieces of policy evaluation. See ``chain`` for the mathematics."""

import numpy as np
from numpy import ndarray, uint64

from morl_norms_envs.compiling import kernel, subroutine

LARGEST_DENSE = 160
_WORK, _ROOM = 1500, 4_000_000
"""A larger component is eliminated if its band is so narrow that this takes at most so many operations for
each of its entries, which is about the cost of sweeps, and so many numbers of memory."""
TINY = float(np.finfo(np.float64).tiny)


@kernel()
def reached_upwards(first_outcome: ndarray, successor: ndarray, policy: ndarray, reached: ndarray) -> bool:
    """Mark what the policy leads to from the states ``reached``, giving up at a step that goes back."""
    for state in range(len(policy)):
        if reached[state]:
            for outcome in range(first_outcome[policy[state]], first_outcome[policy[state] + 1]):
                if 0 <= successor[outcome] <= state:
                    return False
                reached[successor[outcome]] = True
    return True


@kernel()
def number_rows(
    order: ndarray, first_outcome: ndarray, policy: ndarray, row_of: ndarray, first: ndarray
) -> None:
    """Give each state in ``order`` its row, and each row its place among the entries."""
    for row in range(len(order)):
        choice, row_of[order[row]] = policy[order[row]], row
        first[row + 1] = first[row] + first_outcome[choice + 1] - first_outcome[choice]


@kernel()
def compact(
    order: ndarray,
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    policy: ndarray,
    discount: float,
    row_of: ndarray,
    first: ndarray,
    column: ndarray,
    weight: ndarray,
) -> None:
    """Fill in the discounted matrix over the states in ``order``."""
    for row in range(len(order)):
        shift = first_outcome[policy[order[row]]] - first[row]
        for entry in range(first[row], first[row + 1]):
            column[entry] = row_of[successor[entry + shift]]
            weight[entry] = discount * probability[entry + shift]


@kernel(error_model="numpy")
def solve_components(
    first: ndarray,
    column: ndarray,
    weight: ndarray,
    bounds: ndarray,
    cyclic: ndarray,
    discount: float,
    reward: ndarray,
    leak: ndarray,
    total: ndarray,
    begin: int,
) -> int:
    """Solve components from ``begin`` on, and stop at the first that is too wide to eliminate.

    For that one, ``reward`` then includes what flows in from the solved ones, and ``leak`` is each row's
    chance of leaving it.
    """
    width = total.shape[1]
    for component in range(begin, len(cyclic)):
        low, high = bounds[component], bounds[component + 1]
        closed, below, above = True, np.int64(0), np.int64(0)
        for row in range(low, high):
            leak[row] = 1.0 - discount
            for entry in range(first[row], first[row + 1]):
                if column[entry] < low:
                    leak[row] += weight[entry]
                    if column[entry] >= 0:
                        for k in range(width):
                            reward[row, k] += weight[entry] * total[column[entry], k]
                else:
                    below, above = max(below, row - column[entry]), max(above, column[entry] - row)
            closed &= leak[row] == 0.0
        size, room = high - low, (high - low) * (below + above + 1)
        if not cyclic[component]:
            for k in range(width):
                total[low, k] = reward[low, k]
            continue
        if not closed:
            dear = room > _ROOM or size * below * above > _WORK * np.int64(first[high] - first[low])
            if size > LARGEST_DENSE and dear:
                return component
            entries = first[low:high], first[low + 1 : high + 1], column, weight
            eliminate(*entries, 1.0, np.int64(low), above, leak[low:], reward[low:high], total[low:])
        # An infinity spreads through a component, however small the chances on its way.
        for k in range(width):
            earned = 0.0
            for row in range(low, high):
                earned += reward[row, k]
            if closed or earned == np.inf:
                for row in range(low, high):
                    total[row, k] = np.inf if earned > 0.0 else 0.0
    return len(cyclic)


@subroutine(error_model="numpy", fastmath={"reassoc"})
def eliminate(
    begin: ndarray,
    end: ndarray,
    column: ndarray,
    weight: ndarray,
    factor: float,
    low: int,
    above: int,
    leak: ndarray,
    reward: ndarray,
    total: ndarray,
) -> float:
    """Gaussian elimination with no subtraction (Grassmann, Taksar and Heyman). Returns the least pivot.

    Row ``i`` has ``factor`` times the entries ``begin[i]:end[i]``. Their columns count from ``low``, those
    before it being part of the ``leak``, and none is more than ``above`` right of the diagonal. Rows are
    reduced one at a time, so that only their parts right of the diagonal are kept.
    """
    (size, width), least = reward.shape, np.inf
    upper, kept = np.empty(size * above, np.float64), np.empty(size + 1, np.int64)
    row, away = np.empty(size, np.float64), np.empty(size, np.float64)
    for j in range(size):
        row[j] = 0.0
    kept[0] = 0
    for i in range(size):
        start, stop = i, i + 1
        for entry in range(begin[i], end[i]):
            j = column[entry] - low
            if j >= 0:
                row[j] += factor * weight[entry]
                start, stop = min(start, j), max(stop, j + 1)
        # Unsigned indices let the loops be vectorised.
        for pivot in range(start, i):
            if row[uint64(pivot)] > 0.0:
                share, row[pivot] = row[pivot] / away[pivot], 0.0
                length, source, target = kept[pivot + 1] - kept[pivot], uint64(kept[pivot]), uint64(pivot + 1)
                leak[i] += share * leak[pivot]
                stop = max(stop, pivot + 1 + length)
                for step in range(uint64(length)):
                    row[target + uint64(step)] += share * upper[source + uint64(step)]
                for k in range(width):
                    reward[i, k] += share * reward[pivot, k]
        leaving, source, target = leak[i], uint64(i + 1), uint64(kept[i])
        for step in range(uint64(stop - i - 1)):
            chance, row[source + uint64(step)] = row[source + uint64(step)], 0.0
            upper[target + uint64(step)] = chance
            leaving += chance
        row[i], away[i], kept[i + 1] = 0.0, max(leaving, TINY), kept[i] + stop - i - 1
        least = min(least, away[i])
    for i in range(size - 1, -1, -1):
        for k in range(width):
            earned = reward[i, k]
            for step in range(uint64(kept[i + 1] - kept[i])):
                chance = upper[uint64(kept[i]) + uint64(step)]
                earned += chance * total[uint64(i + 1) + uint64(step), uint64(k)] if chance > 0.0 else 0.0
            total[i, k] = earned / away[i]
    return least


@kernel()
def advance(
    first: ndarray, source: ndarray, chance: ndarray, mass: ndarray, steps: int
) -> tuple[ndarray, float]:
    """A distribution after some steps, and how much has left by the last row. A row lists its inflows."""
    mass, after, gone = mass.copy(), np.empty_like(mass), 0.0
    for _ in range(steps):
        for row in range(len(mass)):
            inflow = 0.0
            for entry in range(uint64(first[row]), uint64(first[row + 1])):
                inflow += chance[uint64(entry)] * mass[uint64(source[uint64(entry)])]
            after[row] = inflow
        gone += after[-1]
        after[-1] = 0.0
        mass, after = after, mass
    return mass, gone
