"""Finding the environment's state among those that a table knows."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np


class UnknownState(LookupError):
    """A policy or a shield was asked about a state that it does not know."""


class StateNumbers:
    """A state is a key with its labels and allowed actions, since a key can be seen with several."""

    def __init__(
        self, keys: Iterable[Hashable], labels: Mapping[str, Any], allowed: Any, read: Iterable[str]
    ) -> None:
        """``labels`` has a flag for each state, and ``read`` names the atoms that the norms read."""
        self.by_key: dict[Hashable, tuple[int, ...]] = {}
        for number, key in enumerate(keys):
            self.by_key[key] = (*self.by_key[key], number) if key in self.by_key else (number,)
        self._flags, self._allowed, self._read = labels, allowed, frozenset(read)
        self._labels: dict[int, frozenset[str]] = {}

    def labels(self, number: int) -> frozenset[str]:
        if (names := self._labels.get(number)) is None:
            names = self._labels[number] = frozenset(name for name, at in self._flags.items() if at[number])
        return names

    def distance(self, number: int, labels: frozenset[str], mask: Any) -> tuple[bool, int]:
        """Whether a state has another mask, and in how many labels it differs."""
        other_mask = mask is not None and not np.array_equal(self._allowed[number], mask)
        return other_mask, len(self.labels(number) ^ labels)

    def like(self, key: Hashable, labels: frozenset[str], mask: Any) -> list[int]:
        """The states that this could be, nearest first. Where the norms read other labels, it is none."""
        numbers = [n for n in self.by_key.get(key, ()) if self._read.isdisjoint(self.labels(n) ^ labels)]
        if len(numbers) > 1:
            numbers.sort(key=lambda number: self.distance(number, labels, mask))
        return numbers


class Rows:
    """The rows of a table. Each has a state's number, a step number and the monitors' states."""

    def __init__(self, rows: Any) -> None:
        self._rows, self._order = rows, np.argsort(rows[:, 0], kind="stable")
        self._first = np.append(0, np.bincount(rows[:, 0]).cumsum())

    def at(self, number: int, step: int, monitors: Iterable[int]) -> Any:
        if number + 1 >= len(self._first):
            return self._order[:0]
        own = self._order[self._first[number] : self._first[number + 1]]
        return own[(self._rows[own, 1:] == (step, *monitors)).all(axis=1)]
