"""Logs with an array for each key, as D4RL has them: in Python, in HDF5 and in npz."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from morl_norms.errors import InputError
from morl_norms.logs.columns import Cells, Column
from morl_norms.logs.formats.batch import Batch, library, reading, rows_within
from morl_norms.logs.grouping import Array, among
from morl_norms.logs.places import Places


def flattened(arrays: Mapping[Any, Any], prefix: str = "") -> dict[Any, Any]:
    """The arrays of nested dictionaries, under keys such as ``infos.gap``."""
    flat: dict[Any, Any] = {}
    for key, value in arrays.items():
        if isinstance(value, Mapping):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}" if prefix else key] = value
    return flat


def from_arrays(given: Mapping[Any, Any]) -> Iterator[Batch]:
    """Each array needs a length, and to be sliced from its start to its end."""
    arrays = {
        key: array
        for key, array in flattened(given).items()
        # D4RL keeps its policy's weights there. A single value is a setting.
        if not str(key).startswith(("metadata.", "metadata/")) and getattr(array, "shape", None) != ()
    }
    for key, array in arrays.items():
        if isinstance(array, str | bytes) or not hasattr(array, "__getitem__"):
            raise InputError(
                f"{key!r} must be an array with an entry for each step, got {array!r:.80}; "
                "or give a list of dictionaries"
            )
    lengths = {len(array): key for key, array in arrays.items()}
    if len(lengths) > 1:
        raise InputError(
            "each array needs one entry for each step, but "
            + " and ".join(f"{key!r} has {length:,}" for length, key in lengths.items())
        )
    length = max(lengths, default=0)
    size = rows_within(sum(8 * math.prod(getattr(array, "shape", ())[1:]) for array in arrays.values()))
    for start in range(0, length, size):
        stop = min(start + size, length)
        columns = {key: _cells(array[start:stop]) for key, array in arrays.items()}
        yield Batch(columns, Places.of("index", np.arange(start, stop)))


def _cells(piece: Any) -> Column:
    if isinstance(piece, np.ma.MaskedArray):
        is_masked = np.ma.getmaskarray(piece).reshape(len(piece), -1).any(axis=1)
        return Cells.of(piece.data[~is_masked]).take(among(~is_masked))
    return Cells.of(piece if isinstance(piece, list | tuple) else np.asarray(piece))


def from_hdf5(path: Path) -> Iterator[Batch]:
    h5py = library("h5py", "hdf5")
    with reading("HDF5", KeyError), h5py.File(path, "r") as file:
        if "episode_0" in file:
            raise InputError("it has a group for each episode; if it is Minari's, give the dataset's folder")
        yield from from_arrays(
            {
                key: array.asstr() if h5py.check_string_dtype(array.dtype) else array
                for key, array in flattened(file).items()
                if array.shape
            }
        )


def from_npz(path: Path) -> Iterator[Batch]:
    with reading("npz", zipfile.BadZipFile, zlib.error, EOFError), ExitStack() as files:
        archive = files.enter_context(zipfile.ZipFile(path))
        yield from from_arrays(
            {
                name.removesuffix(".npy"): _in_archive(name, files.enter_context(archive.open(name)))
                for name in archive.namelist()
            }
        )


def _in_archive(name: str, file: IO[bytes]) -> Any:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled objects, which could run code. If you trust the file, give "
            "dict(numpy.load(path, allow_pickle=True)) in Python"
        )
    if by_columns:
        file.seek(0)
        return npy.read_array(file)
    return _Unzipped(file, shape, dtype)


class _Unzipped:
    """An array that is read a slice at a time, where ``numpy.load`` would read all of it."""

    def __init__(self, file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._file, self.shape, self._dtype = file, shape, dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, following: slice) -> Array:
        shape = (following.stop - following.start, *self.shape[1:])
        data = self._file.read(math.prod(shape) * self._dtype.itemsize)
        return np.frombuffer(data, self._dtype).reshape(shape)
