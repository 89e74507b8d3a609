"""Numbering distinct rows of integers in order of appearance, in compiled code, with an open hash table."""

from typing import NamedTuple

import numpy as np

from morl_norms.planning.model import Indices
from morl_norms_envs.compiling import kernel, subroutine


class Numbering(NamedTuple):
    rows: Indices
    """The first ``length[0]`` rows are in use. Kernels never grow it: see ``with_room``."""
    slots: Indices
    """Row numbers by hash, or -1. At most half are in use."""
    length: Indices

    @property
    def used(self) -> Indices:
        return self.rows[: self.length[0]]


@subroutine()
def number(rows: Indices, slots: Indices, length: Indices, key: Indices) -> int:
    """The number of the row ``key``, which is added if it is new."""
    mixed = np.uint64(0)
    for value in key:
        mixed = (mixed + np.uint64(np.uint32(value))) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    slot = np.int64(mixed >> np.uint64(1)) & (len(slots) - 1)
    while slots[slot] >= 0:
        row, column = slots[slot], 0
        while column < len(key) and rows[row, column] == key[column]:
            column += 1
        if column == len(key):
            return row
        slot = (slot + 1) & (len(slots) - 1)
    row = slots[slot] = length[0]
    for column in range(len(key)):
        rows[row, column] = key[column]
    length[0] += 1
    return row


@kernel()
def _number_all(rows: Indices, slots: Indices, length: Indices, keys: Indices) -> None:
    for index in range(len(keys)):
        number(rows, slots, length, keys[index])


def numbering(keys: Indices, room: int = 0) -> Numbering:
    """Number distinct ``keys`` as they stand, leaving room for at least ``room`` more."""
    size = 1 << max(10, (len(keys) + room).bit_length())
    made = Numbering(
        np.empty((size, keys.shape[1]), np.int32), np.full(2 * size, -1, np.int32), np.zeros(1, np.int32)
    )
    _number_all(*made, np.ascontiguousarray(keys, np.int32))
    return made


def with_room(numbers: Numbering, room: int) -> Numbering:
    """The same numbering, moved to larger arrays if it cannot take ``room`` more rows."""
    return numbers if numbers.length[0] + room <= len(numbers.rows) else numbering(numbers.used, room)
