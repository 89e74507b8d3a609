"""Numbering and grouping rows, in plain arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def numbered[Key](keys: Sequence[Key]) -> tuple[list[Key], Array]:
    """The distinct keys, and each one's place among them."""
    distinct = list(dict.fromkeys(keys))
    if len(distinct) == len(keys):
        return distinct, np.arange(len(keys))
    places = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(places.__getitem__, keys), np.intp, len(keys))


def among(kept: Array) -> Array:
    """Each row's place among those that are kept, or -1."""
    return np.where(kept, np.cumsum(kept) - 1, -1)


def grouped(*codes: Array) -> tuple[Array, Array]:
    """Group the rows that agree in all of ``codes``: each group's first row, and each row's group."""
    key, size, rows = np.zeros(len(codes[0]), np.int64), 1, np.arange(len(codes[0]))
    for each in codes:
        width = int(each.max(initial=0)) + 1
        key, size = key * width + each, size * width
        if size > 4 * len(rows):
            distinct, key = np.unique(key, return_inverse=True)
            size = len(distinct)
    first = np.full(size, len(rows))
    np.minimum.at(first, key, rows)
    leads = first[key] == rows
    return rows[leads], (np.cumsum(leads) - 1)[first[key]]


def grown(array: Array, rows: int, fill: int = 0) -> Array:
    """``array``, with room for at least so many rows."""
    if rows <= len(array):
        return array
    larger = np.full((rows + rows // 4, *array.shape[1:]), fill, array.dtype)
    larger[: len(array)] = array
    return larger
