"""Parquet files and data frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.logs.columns import Cells, Column
from morl_norms.logs.formats import batch
from morl_norms.logs.formats.arrays import from_arrays
from morl_norms.logs.formats.batch import Batch, Source, library, reading, rows_within
from morl_norms.logs.formats.records import unique
from morl_norms.logs.grouping import Array, among
from morl_norms.logs.places import Places


def from_pandas(frame: Any) -> Iterator[Batch]:
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    return from_arrays(unique([(key, _Series(series)) for key, series in frame.items()]))


class _Series:
    def __init__(self, series: Any) -> None:
        self._series = series

    def __len__(self) -> int:
        return len(self._series)

    def __getitem__(self, rows: slice) -> Any:
        piece = self._series.iloc[rows]
        kind = getattr(piece.dtype, "numpy_dtype", piece.dtype)
        is_number = isinstance(kind, np.dtype) and kind.kind in "biuf"
        values = piece.to_numpy(kind, na_value=kind.type(0)) if is_number else piece.to_numpy(object)
        return np.ma.MaskedArray(values, piece.isna().to_numpy())


def from_parquet(path: Path) -> Iterator[Batch]:
    arrow, parquet = library("pyarrow", "parquet"), library("pyarrow.parquet", "parquet")
    with (
        reading("Parquet", arrow.ArrowException),
        parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file,
    ):
        about = file.metadata
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        rows = rows_within(size / max(1, about.num_rows))
        yield from _batches(file.iter_batches(rows, use_threads=False))


def arrow_source(frame: Any) -> Source:
    """Any table with Arrow's interface, such as those of Polars."""
    table = library("pyarrow", "parquet").table(frame)
    return lambda: _batches(table.to_batches(batch.ROWS))


def _batches(pieces: Any) -> Iterator[Batch]:
    start = 0
    for piece in filter(len, pieces):
        columns = unique(list(_columns("", piece.schema, piece.columns)))
        yield Batch(columns, Places.of("index", np.arange(start, start + len(piece))))
        start += len(piece)


def _columns(prefix: str, fields: Any, arrays: Any) -> Iterator[tuple[str, Column]]:
    from pyarrow import types

    for field, array in zip(fields, arrays, strict=True):
        if types.is_struct(array.type):
            yield from _columns(f"{prefix}{field.name}.", array.type, array.flatten())
        elif array.null_count:
            filled = _plain(array.is_valid())
            yield prefix + field.name, _cells(array.drop_null()).take(among(filled))
        else:
            yield prefix + field.name, _cells(array)


def _cells(array: Any) -> Cells:
    from pyarrow import types

    if (numbers := _numbers(array)) is not None:
        return Cells.of(numbers)
    if types.is_string(array.type) or types.is_large_string(array.type):
        coded = array.dictionary_encode()
        return Cells.of(coded.dictionary.to_pylist()).take(_plain(coded.indices))
    if types.is_temporal(array.type):
        return Cells.of(array.to_numpy(zero_copy_only=False))
    return Cells.of(array.to_pylist(maps_as_pydicts="strict"))


def _plain(array: Any) -> Array:
    """Numbers or flags with no nulls. ``to_numpy`` would import pandas, at a cost of 60 MB."""
    if array.type == "bool":
        return np.from_dlpack(array.cast("uint8")).view(bool)
    return np.from_dlpack(array)


def _numbers(array: Any) -> Array | None:
    """Numbers, or lists of them that all have one shape."""
    from pyarrow import types

    kind = array.type
    if array.null_count or not len(array):
        return None
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return _plain(array)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        lengths = _plain(array.value_lengths())
        if (lengths == lengths[0]).all() and (inner := _numbers(array.flatten())) is not None:
            return inner.reshape(len(array), lengths[0], *inner.shape[1:])
    return None
