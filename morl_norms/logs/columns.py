"""A log's values, a column at a time. Python code runs once for each distinct value, not for each row."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from morl_norms.environment.comparisons import entry_of
from morl_norms.errors import InputError
from morl_norms.logs.grouping import Array, among, grouped, numbered

_NO_ENTRY = InputError
"""Stands for an entry that a value lacks, where another value has ``None`` there."""


class Column(ABC):
    """A value, or nothing, for each row."""

    @property
    @abstractmethod
    def filled(self) -> Array:
        """Which rows have a value."""

    @abstractmethod
    def at(self, row: int) -> Any:
        """A row's value, or ``None``."""

    @abstractmethod
    def take(self, rows: Array) -> Column:
        """These rows, with an empty one for -1."""

    @abstractmethod
    def codes(self) -> Array:
        """Whole numbers from 0. Rows with the same one have the same value."""

    @abstractmethod
    def array(self) -> Array | None:
        """The rows as one array, if all values are numbers in one shape. Empty rows may hold anything."""

    @abstractmethod
    def entry(self, key: str | int) -> Column | None:
        """``value[key]`` for each row, unless that cannot be told without the whole value."""

    def only(self, kept: Array) -> Column:
        """With the other rows emptied."""
        return self if kept.all() else self.take(np.where(kept, np.arange(len(kept)), -1))


@dataclass(frozen=True)
class Cells(Column):
    values: Array
    """Python objects, or numbers with any further axes."""
    index: Array
    """Each row's place in ``values``, or -1."""

    @classmethod
    def of(cls, values: Sequence[Any] | Array) -> Cells:
        """A row for each value. ``None`` is an empty one."""
        if isinstance(values, np.ndarray):
            if values.dtype.kind in "biuf":
                return cls(values, np.arange(len(values)))
            values = (np.strings.decode(values) if values.dtype.kind == "S" else values).tolist()
        kinds, index = set(map(type, values)), np.arange(len(values))
        if type(None) in kinds:
            index = among(np.array([value is not None for value in values]))
            values, kinds = [value for value in values if value is not None], kinds - {type(None)}
        if kinds == {str}:
            values, among_texts = numbered(values)
            index = np.append(among_texts, -1)[index]
        elif kinds in ({int}, {float}, {bool}):
            with suppress(OverflowError):
                return cls(np.array(values, kinds.pop()), index)
        return cls(np.fromiter(values, object, len(values)), index)

    @classmethod
    def empty(cls, rows: int) -> Cells:
        return cls(np.empty(0), np.full(rows, -1))

    @property
    def filled(self) -> Array:
        return self.index >= 0

    def at(self, row: int) -> Any:
        if self.index[row] < 0:
            return None
        value = self.values[self.index[row]]
        # A single-precision 0.1 stays one, since it then equals the written 0.1.
        is_plain = self.values.ndim == 1 and self.values.dtype.char not in "Oef"
        return value.item() if is_plain else value

    def take(self, rows: Array) -> Cells:
        index = np.append(self.index, -1)[rows]
        if 2 * len(index) >= len(self.values):
            return Cells(self.values, index)
        return Cells(self.values[index[index >= 0]], among(index >= 0))  # which frees the rest

    def codes(self) -> Array:
        return np.append(_codes(self.values) + 1, 0)[self.index]

    def array(self) -> Array | None:
        values = self.values
        if values.dtype == object:
            if str in map(type, values):  # of which NumPy would pad each to the longest
                return None
            try:
                values = np.array(values.tolist())
            except ValueError, TypeError:
                return None
        if values.dtype.kind not in "biuf":
            return None
        return values[self.index] if len(values) else np.zeros(len(self.index))

    def entry(self, key: str | int) -> Column | None:
        if self.values.dtype != object:
            if not len(self.values):
                return self
            entries = self.values.shape[1] if self.values.ndim > 1 else 0
            if isinstance(key, int) and -entries <= key < entries:
                return Cells(self.values[:, key], self.index)
            return None
        found = [*(_entry_or_none(value, key) for value in self.values), _NO_ENTRY]
        if not any(value is None for value in found):
            found = [None if value is _NO_ENTRY else value for value in found]
        cells = Cells.of(found)
        return Cells(cells.values, cells.index[self.index])


@dataclass(frozen=True)
class Parts(Column):
    """Lists or dictionaries that are spread over a column for each entry."""

    parts: Mapping[Any, Column]
    """By name, or by position from 0."""

    @property
    def _is_list(self) -> bool:
        return 0 in self.parts

    @property
    def filled(self) -> Array:
        return np.asarray(np.any([part.filled for part in self.parts.values()], axis=0))

    def at(self, row: int) -> Any:
        values = {key: part.at(row) for key, part in self.parts.items()}
        if not (given := {key: value for key, value in values.items() if value is not None}):
            return None
        return list(values.values()) if self._is_list else given

    def take(self, rows: Array) -> Parts:
        return Parts({key: part.take(rows) for key, part in self.parts.items()})

    def codes(self) -> Array:
        return grouped(*(part.codes() for part in self.parts.values()))[1]

    def array(self) -> Array | None:
        filled, arrays = self.filled, []
        for part in self.parts.values():
            if not self._is_list or (array := part.array()) is None or (part.filled != filled).any():
                return None
            arrays.append(array)
        return np.stack(arrays, axis=1) if len({array.shape for array in arrays}) == 1 else None

    def entry(self, key: str | int) -> Column | None:
        if not self._is_list:
            return self.parts.get(key) or Cells.empty(len(self.filled))
        return self.parts.get(key + len(self.parts) if isinstance(key, int) and key < 0 else key)


def _entry_or_none(value: Any, key: str | int) -> Any:
    if isinstance(value, dict):
        return value.get(key, _NO_ENTRY)
    try:
        return entry_of(value, key)
    except TypeError, LookupError, InputError:
        return _NO_ENTRY


def _codes(values: Array) -> Array:
    if not values.size:
        return np.zeros(len(values), np.intp)
    if values.dtype == object:
        keys = values.tolist()
        if set(map(type, keys)) != {str}:
            keys = list(map(_exactly, keys))
        return numbered(keys)[1]
    if values.ndim > 1:
        rows = np.ascontiguousarray(values).reshape(len(values), -1)
        values = rows.view(f"V{rows[0].nbytes}").ravel()
    elif -1 <= values.min() <= values.max() < 2**20 and (values == (whole := values.astype(np.intp))).all():
        return whole + 1
    return np.unique(values, return_inverse=True)[1]


def _exactly(value: Any) -> bytes | int:
    """A key for any value. Unlike ``==``, it tells 1 from ``True``, and unlike ``repr`` it never rounds."""
    try:
        return pickle.dumps(value)
    except pickle.PicklingError, TypeError, AttributeError, RecursionError:
        return id(value)


def joined(columns: Sequence[Column]) -> Column:
    """The rows of one column after those of another."""
    used = [column for column in columns if column.filled.any()]
    spread = [column for column in used if isinstance(column, Parts)]
    if used and len(spread) == len(used) and len({tuple(each.parts) for each in spread}) == 1:
        return Parts({key: joined([_part(column, key) for column in columns]) for key in spread[0].parts})
    cells = list(map(_as_cells, columns))
    values = [each.values for each in cells if len(each.values)] or [np.empty(0)]
    if len({(each.dtype, each.shape[1:]) for each in values}) > 1:
        values = [_as_objects(each) for each in values]
    offsets = np.cumsum([0, *(len(each.values) for each in cells)])
    index = [np.where(each.filled, each.index + at, -1) for each, at in zip(cells, offsets, strict=False)]
    return Cells(np.concatenate(values), np.concatenate(index))


def _part(column: Column, key: Any) -> Column:
    has = isinstance(column, Parts) and key in column.parts
    return column.parts[key] if has else Cells.empty(len(column.filled))  # type: ignore[attr-defined]


def _as_cells(column: Column) -> Cells:
    if not (filled := column.filled).any():
        return Cells.empty(len(filled))
    return column if isinstance(column, Cells) else Cells.of(list(map(column.at, range(len(filled)))))


def _as_objects(values: Array) -> Array:
    if values.ndim == 1 and values.dtype.char not in "ef":
        return values.astype(object)
    return np.fromiter(values, object, len(values))


def otherwise(column: Column, other: Column) -> Column:
    """``column``, with ``other`` in its empty rows."""
    wanted = ~column.filled & other.filled
    if not wanted.any():
        return column
    rows = np.arange(len(wanted))
    return joined([column, other.take(rows[wanted])]).take(np.where(wanted, len(rows) + among(wanted), rows))


def without_nan(column: Column) -> Column:
    """NaN is how pandas and NumPy leave a cell empty."""
    if not isinstance(column, Cells) or column.values.ndim > 1 or column.values.dtype.kind in "biu":
        return column
    if column.values.dtype == object:
        is_nan = np.array([isinstance(value, float) and value != value for value in column.values], bool)
    else:
        is_nan = np.isnan(column.values)
    return column.only(~np.append(is_nan, False)[column.index])
