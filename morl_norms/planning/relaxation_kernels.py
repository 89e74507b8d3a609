"""Compiled sweeps over a policy's chain, and their extrapolation. See ``relaxation``."""

import numpy as np
from numpy import ndarray

from morl_norms.planning.accuracy import UNDERFLOW
from morl_norms_envs.compiling import kernel

_STRIP = 512


@kernel(error_model="numpy")
def unloop(
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    policy: ndarray,
    discount: float,
    first: ndarray,
    column: ndarray,
    weight: ndarray,
    factor: ndarray,
) -> bool:
    """Write the discounted matrix of a policy as compressed rows, with steps that stay put solved away.

    Each row's reward grows by its ``factor``. Returns whether most steps ascend.
    """
    entry, rise = 0, 0.0
    first[0] = 0
    for row in range(len(policy)):
        low, high, stays = (
            np.uint32(first_outcome[policy[row]]),
            np.uint32(first_outcome[policy[row] + 1]),
            0.0,
        )
        for outcome in range(low, high):
            stays += discount * probability[outcome] * (successor[outcome] == row)
        factor[row] = 1.0 / (1.0 - stays) if stays < 1.0 else 1.0
        for outcome in range(low, high):
            if successor[outcome] >= 0 and (successor[outcome] != row or stays >= 1.0):
                column[entry] = successor[outcome]
                weight[entry] = discount * probability[outcome] * factor[row]
                rise += weight[entry] if successor[outcome] > row else -weight[entry]
                entry += 1
        first[row + 1] = entry
    return rise > 0.0


@kernel()
def gauss_seidel(
    first: ndarray,
    column: ndarray,
    weight: ndarray,
    ascends: bool,
    reward: ndarray,
    begin: int,
    end: int,
    low: int,
    high: int,
    total: ndarray,
) -> None:
    """The sweeps ``begin:end`` over the rows ``low:high`` of ``x = reward + matrix·x``."""
    for sweep in range(begin, end):
        downwards = ascends != (sweep % 12 == 11)
        for step in range(low, high):
            row = np.uint32(low + high - 1 - step if downwards else step)
            new = reward[row]
            for entry in range(np.uint32(first[row]), np.uint32(first[row + np.uint32(1)])):
                new += weight[entry] * total[np.uint32(column[entry])]
            total[row] = new


@kernel(error_model="numpy")
def largest_step(before: ndarray, total: ndarray, size: ndarray) -> float:
    largest = 0.0
    for row in range(len(before)):
        step, unit = abs(total[row] - before[row]), max(size[row], abs(total[row])) + UNDERFLOW
        if step > largest * unit + UNDERFLOW:
            largest = step / unit
    return largest


@kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def gram_of_steps(iterates: ndarray, total: ndarray, size: ndarray) -> ndarray:
    """Inner products of relative steps from each iterate to the next, and from the last to ``total``."""
    n, rows = iterates.shape
    gram, steps, scale = np.zeros((n, n)), np.empty((n, _STRIP)), np.empty(_STRIP)
    for low in range(0, rows, _STRIP):
        width = min(_STRIP, rows - low)
        last, sizes = total[low:], size[low:]
        for k in range(width):
            scale[k] = 1.0 / (max(sizes[k], abs(last[k])) + UNDERFLOW)
        for i in range(n):
            before, after = iterates[i, low:], iterates[i + 1, low:] if i + 1 < n else last
            for k in range(width):
                steps[i, k] = (after[k] - before[k]) * scale[k]
            for j in range(i + 1):
                inner = gram[i, j]
                for k in range(width):
                    inner += steps[i, k] * steps[j, k]
                gram[i, j] = gram[j, i] = inner
    return gram


@kernel()
def mix_in(iterates: ndarray, total: ndarray, mix: ndarray) -> None:
    """Replace ``total`` by a mix of the iterates after the first, of which it is the last."""
    for row in range(iterates.shape[1]):
        shift = 0.0
        for i in range(1, len(mix)):
            shift += mix[i - 1] * (iterates[i, row] - total[row])
        total[row] += shift
