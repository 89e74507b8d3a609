"""Which format a log has: a file's by its suffix, and an object's by its type."""

import os
import sys
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from morl_norms import files
from morl_norms.errors import InputError
from morl_norms.logs.formats import arrays, minari, records, tables
from morl_norms.logs.formats.batch import Source
from morl_norms.logs.formats.text import text_source

Log = files.PathLike | Iterable[Any]
"""A path, a list of dictionaries, a dictionary of arrays, a data frame or a Minari dataset."""

_BY_SUFFIX = {
    ".h5": arrays.from_hdf5,
    ".hdf5": arrays.from_hdf5,
    ".npz": arrays.from_npz,
    ".parquet": tables.from_parquet,
    ".pq": tables.from_parquet,
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def source_of(log: Any, names: Collection[str]) -> Source:
    """``names`` are the problem's atoms and actions."""
    if isinstance(log, str | os.PathLike):
        return _of_path(Path(log).expanduser(), names)
    if "pandas" in sys.modules and isinstance(log, sys.modules["pandas"].DataFrame):
        return partial(tables.from_pandas, log)
    if hasattr(log, "__arrow_c_stream__"):
        return tables.arrow_source(log)
    if hasattr(log, "iterate_episodes"):
        return partial(minari.from_dataset, log)
    if isinstance(log, Mapping):
        return partial(arrays.from_arrays, log)
    if isinstance(log, Iterable) and not isinstance(log, bytes):
        return partial(records.from_list, list(log))
    raise InputError(
        "a log is a path, a list of dictionaries, a dictionary of arrays, a data frame or a Minari dataset, "
        f"got {log!r:.80}"
    )


def _of_path(path: Path, names: Collection[str]) -> Source:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        raise InputError(f"it is a spreadsheet's workbook ({suffix}); save the sheet as CSV, in UTF-8")
    if folder := minari.data_folder(path):
        return partial(minari.from_folder, folder)
    if path.is_dir():
        raise InputError("it is a folder, and no Minari dataset, which has data/metadata.json")
    files.protect(path, "log")
    if suffix in _BY_SUFFIX and path.is_file():
        return partial(_BY_SUFFIX[suffix], path)
    return text_source(path, names)
