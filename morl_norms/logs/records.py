"""A log's records, whether it is JSON lines, a JSON list, CSV, or already in memory."""

import ast
import csv
import io
import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from morl_norms.errors import InputError
from morl_norms.files import PathLike, read_within

Log = PathLike | Iterable[Mapping[str, Any]]
Record = tuple[str, Mapping[str, Any]]
"""Its place, such as ``line 3``, and its values."""

# Comments before the first record, and Excel's "sep=;". A column may be named "#".
_PREAMBLE = re.compile(r"\A(?:\s*+(?:#(?![,;\t])|//|sep=).*\n)+")
_WORDS = {"": None, "none": None, "null": None, "nan": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(\d{1,18}(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
# What Python and NumPy print around a value: frozenset({'a'}), np.int64(3), array([1.], dtype=float32).
_WRAPPING = re.compile(
    r"""('[^']*'|"[^"]*")|\b(?:frozenset|set|array|np\.\w+)(?=\()|, dtype=\w+|\bnp\.(True|False)_"""
)


def records(log: Log) -> list[Record]:
    if isinstance(log, str | os.PathLike):
        found = _parsed(read_within(Path(log).expanduser(), "log"))
    elif isinstance(log, Iterable) and not isinstance(log, Mapping | bytes):
        found = _numbered(log)
    else:
        raise InputError(f"a log is a file's path or a list of dictionaries, got {log!r:.80}")
    return [step for number, record in enumerate(found, 1) for step in _steps(number, *record)]


def _numbered(values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"record {number}", value) for number, value in enumerate(values, 1))


def _steps(number: int, place: str, value: Any) -> Iterator[Record]:
    """A record is one step, or a whole episode: a list of steps, bare or under ``steps``."""
    steps, about = (value.get("steps"), value) if isinstance(value, Mapping) else (value, {})
    whole = isinstance(steps, list | tuple)
    for index, step in enumerate(steps if isinstance(steps, list | tuple) else [value], 1):
        where = f"{place}, entry {index}" if whole else place
        if not isinstance(step, Mapping):
            raise InputError(f'{where}: expected a step such as {{"obs": 3, "action": 1}}, got {step!r:.80}')
        yield where, {"episode": about.get("episode", number), **step} if whole else step


def _parsed(text: str) -> Iterator[tuple[str, Any]]:
    text = _PREAMBLE.sub(lambda match: "\n" * match[0].count("\n"), text)
    if not text.lstrip().startswith(("{", "[")):
        return _csv(text)
    values = list(_json(text))
    return _numbered(values[0][1]) if len(values) == 1 and isinstance(values[0][1], list) else iter(values)


def _json(text: str) -> Iterator[tuple[str, Any]]:
    decoder, filled = json.JSONDecoder(object_pairs_hook=_unique), re.compile(r"\S")
    line, start, end = 1, 0, 0
    while match := filled.search(text, end):
        line, start = line + text.count("\n", start, match.start()), match.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {line}: {error}") from None
        yield f"line {line}", value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise InputError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return values


def _csv(text: str) -> Iterator[Record]:
    delimiter = max(",;\t|", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    always_filled: set[int] = set()
    empty = between_steps = 0  # the line of an empty row that could be a step, and of one that others follow
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells):
                empty = reader.line_num if header and max(1, len(cells)) == len(header) else empty
            elif not header:
                header, always_filled = cells, set(range(len(cells)))
                _unique([(name, None) for name in header if name])
            elif any(cells[len(header) :]) or any(header[len(cells) :]):
                names = delimiter.join(header)
                raise InputError(
                    f"it has {len(cells)} cells, but the header has {len(header)}: {names!r:.80}"
                )
            elif cells != header:  # which comes again where logs were joined
                between_steps = empty
                always_filled.intersection_update(index for index, cell in enumerate(cells) if cell)
                yield f"line {reader.line_num}", dict(zip(header, map(_cell, cells), strict=False))
    except (csv.Error, InputError) as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    if between_steps and (len(header) == 1 or not always_filled):
        raise InputError(
            f"line {between_steps} is empty, and may or may not be a step on which nothing holds; "
            "add a column 'step'"
        )


@lru_cache(maxsize=4096)
def _cell(text: str) -> Any:
    """What a cell spells as JSON or as Python prints it, and otherwise its text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if not text.endswith(("]", ")", "}")):
        return text
    bare = _WRAPPING.sub(lambda match: match[1] or match[2] or "", text)
    if not re.search(r"[,'\"]", bare):  # NumPy puts only blanks between numbers
        bare = re.sub(r"(?<=[\w.\]])\s+(?=[-\w.\[])", ",", bare)
    for parse, source in ((json.loads, text), (ast.literal_eval, bare)):
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse(source)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text
