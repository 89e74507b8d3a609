"""A text file, or a pipe, which is JSON if it opens with a bracket and otherwise CSV."""

import io
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

from morl_norms.errors import InputError
from morl_norms.files import read_within
from morl_norms.logs.formats import batch
from morl_norms.logs.formats.batch import Batch, Source
from morl_norms.logs.formats.delimited import from_csv
from morl_norms.logs.formats.records import from_json, from_json_lines, is_json_line

# Blank lines and comments before the first record, and Excel's "sep=;". A column may be named "#".
_PREAMBLE = re.compile(r"\s*+(?:$|#(?![,;\t])|//|sep=)")


def text_source(path: Path, names: Collection[str]) -> Source:
    if path.is_file():
        return partial(_from_file, path, names)
    text = read_within(path, "log")  # a pipe can be read only once
    return lambda: _from_text(io.StringIO(text), None, names)


def _from_file(path: Path, names: Collection[str]) -> Iterator[Batch]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from _from_text(file, path, names)
    except OSError as error:
        raise InputError(f"cannot read the log: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(
            "the log is not UTF-8 text; save it as UTF-8 or, if it is HDF5, npz or Parquet, "
            "give it that suffix"
        ) from None


def _from_text(file: TextIO, path: Path | None, names: Collection[str]) -> Iterator[Batch]:
    first, line = next(((n, line) for n, line in enumerate(file, 1) if not _PREAMBLE.match(line)), (1, ""))
    if not line.lstrip().startswith(("{", "[")):
        return from_csv(first, line, file, names)
    if line.lstrip().startswith("{") and is_json_line(line):
        return from_json_lines(_pieces(first, line, file))
    text = line + file.read() if path is None else read_within(path, "log").split("\n", first - 1)[-1]
    return from_json("\n" * (first - 1) + text)


def _pieces(first: int, line: str, file: TextIO) -> Iterator[tuple[int, list[str]]]:
    size = 64 * batch.ROWS
    lines = [line, *file.readlines(size)]
    while lines:
        yield first, lines
        first, lines = first + len(lines), file.readlines(size)
