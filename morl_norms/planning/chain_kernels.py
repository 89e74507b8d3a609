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
    band, stop = np.empty(0, np.float64), np.empty(len(leak), np.int64)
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
            if len(band) < room:
                band = np.empty(room, np.float64)
            for place in range(room):
                band[place] = 0.0
            for i in range(size):
                stop[i] = i + 1
                for entry in range(first[low + i], first[low + i + 1]):
                    j = column[entry] - low
                    if j >= 0:
                        band[below + i * (below + above) + j] += weight[entry]
                        stop[i] = max(stop[i], j + 1)
            eliminate(band, below, above, stop, leak[low:], reward[low:high], total[low:])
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
    band: ndarray, below: int, above: int, stop: ndarray, leak: ndarray, reward: ndarray, total: ndarray
) -> float:
    """Gaussian elimination with no subtraction (Grassmann, Taksar and Heyman). Returns the least pivot.

    Entry ``(i, j)`` is ``band[below + i * (below + above) + j]``, and row ``i`` ends before ``stop[i]``.
    """
    (size, width), stride, least = reward.shape, below + above, np.inf
    for pivot in range(size):
        # Unsigned indices let the loops be vectorised.
        source, length = uint64(below + pivot * stride + pivot + 1), uint64(stop[pivot] - pivot - 1)
        away = leak[pivot]
        for step in range(length):
            away += band[source + uint64(step)]
        band[below + pivot * stride + pivot] = away = max(away, TINY)
        least = min(least, away)
        for i in range(pivot + 1, min(pivot + below + 1, size)):
            if band[below + i * stride + pivot] > 0.0:
                share, target = (
                    band[below + i * stride + pivot] / away,
                    uint64(below + i * stride + pivot + 1),
                )
                leak[i] += share * leak[pivot]
                stop[i] = max(stop[i], stop[pivot])
                for step in range(length):
                    band[target + uint64(step)] += share * band[source + uint64(step)]
                for k in range(width):
                    reward[i, k] += share * reward[pivot, k]
    for i in range(size - 1, -1, -1):
        row = below + i * stride
        for k in range(width):
            earned = reward[i, k]
            for j in range(uint64(i + 1), uint64(stop[i])):
                chance = band[uint64(row) + uint64(j)]
                earned += chance * total[uint64(j), uint64(k)] if chance > 0.0 else 0.0
            total[i, k] = earned / band[row + i]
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
