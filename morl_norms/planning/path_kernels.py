"""Compiled dominance tests between value vectors, one a row. See ``paths`` for their use."""

import numpy as np
from numpy import ndarray

from morl_norms_envs.compiling import kernel


@kernel(inline="always")
def _covers(values: ndarray, row: int, others: ndarray, other: int, slack: float) -> bool:
    k = 0
    while k < values.shape[1] and others[other, k] <= values[row, k] + slack:
        k += 1
    return k == values.shape[1]


@kernel()
def thin(group: ndarray, value: ndarray, apex: ndarray, slack: float, most: int) -> tuple[ndarray, bool]:
    """Merge each row into an earlier cover in its group. Gives up if a group keeps over ``most``."""
    kept = np.zeros(len(group), np.bool_)
    members = np.empty(min(most, len(group)), np.int64)
    size = 0
    for row in range(len(group)):
        if row and group[row] != group[row - 1]:
            size = 0
        place = size - 1
        while place >= 0 and not _covers(value, members[place], value, row, slack):
            place -= 1
        if place >= 0:
            for k in range(value.shape[1]):
                apex[members[place], k] = max(apex[members[place], k], apex[row, k])
        elif size == most:
            return kept, False
        else:
            kept[row], members[size] = True, row
            size += 1
    return kept, True


@kernel()
def beyond(value: ndarray, apex: ndarray, known: ndarray, known_apex: ndarray, slack: float) -> ndarray:
    """The rows that no known one covers. Any other joins the apex of the cover that it exceeds least."""
    fresh = np.ones(len(value), np.bool_)
    for row in range(len(value)):
        least, cover = np.inf, -1
        for other in range(len(known)):
            if _covers(known, other, value, row, slack):
                excess = -np.inf
                for k in range(value.shape[1]):
                    excess = max(excess, apex[row, k] - known[other, k])
                if excess < least:
                    least, cover = excess, other
                if excess <= 0.0:
                    break
        if cover >= 0:
            fresh[row] = False
            for k in range(value.shape[1]):
                known_apex[cover, k] = max(known_apex[cover, k], apex[row, k])
    return fresh
