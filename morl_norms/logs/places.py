"""Where rows are in their log, so that an error or a finding can name one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.logs.columns import Cells, Column
from morl_norms.logs.grouping import Array, grouped


@dataclass(frozen=True)
class Places:
    """Where rows are in their log."""

    unit: str
    """Such as ``line``."""
    numbers: Array
    """[row, 2]: its number and, in a record that is a whole episode, its entry from 1."""

    @classmethod
    def of(cls, unit: str, numbers: Any, entries: Any = 0) -> Places:
        return cls(unit, np.column_stack(np.broadcast_arrays(numbers, entries)).astype(np.uint32))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, row: int) -> str:
        number, entry = self.numbers[row]
        return f"{self.unit} {number}, entry {entry}" if entry else f"{self.unit} {number}"

    def take(self, rows: Array) -> Places:
        return Places(self.unit, self.numbers[rows])

    def refuse(self, rows: Array, cause: str) -> None:
        """Raise an error at the first of the ``rows`` that is true, if any is."""
        if rows.any():
            raise InputError(f"{self[int(rows.argmax())]}: {cause}")

    def by_group(self, function: Callable[[int], Any], *codes: Array) -> tuple[list[Any], Array]:
        """What ``function`` gives for one row of each group, and each row's group. Errors name the row."""
        first, group = grouped(*codes)
        results = []
        for row in first.tolist():
            try:
                results.append(function(row))
            except InputError as error:
                raise InputError(f"{self[row]}: {error}") from error.__cause__
        return results, group

    def by_value(self, function: Callable[[Any], Any], column: Column) -> tuple[list[Any], Array]:
        return self.by_group(lambda row: function(column.at(row)), column.codes())

    def mapped(self, function: Callable[[Any], Any], column: Column) -> Column:
        """``function`` of each value. Empty rows stay so."""
        results, group = self.by_value(lambda value: None if value is None else function(value), column)
        return Cells.of(results).take(group)
