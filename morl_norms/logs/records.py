"""A log's records, whether it is JSON lines, a JSON list, CSV, or already in memory."""

import ast
import csv
import io
import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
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
_WORDS = {"": None, "none": None, "null": None, "nan": math.nan, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(\d{1,18}(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
# A spreadsheet's minus 100 is (100.00), which Python would read as plus 100, and (1,000.00) as a pair.
_ACCOUNTING = re.compile(r"-?\(\s*([^,\s]*|\d{1,3}([, ]\d{3})+\.\d+)\s*\)(?<!\(\))")
# What Python and NumPy print around a value: frozenset({'a'}), np.int64(3), array([1.], dtype=float32).
_WRAPPING = re.compile(
    r"""('[^']*'|"[^"]*")|\b(?:frozenset|set|array|np\.\w+)(?=\()|, dtype=\w+|\bnp\.(True|False)_"""
)


class Decimal(float):
    """A number that keeps its spelling, since as names of episodes 1.1 and 1.10 differ."""

    def __init__(self, text: str) -> None:
        self.text = text


def records(log: Log, names: Collection[str]) -> list[Record]:
    """``names`` are the problem's atoms and actions, so that one called "none" is not read as nothing."""
    if isinstance(log, str | os.PathLike):
        found = _parsed(read_within(Path(log).expanduser(), "log"), names)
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
    listed = steps if isinstance(steps, list | tuple) else [value]
    for index, step in enumerate(listed, 1):
        where = f"{place}, entry {index}" if whole else place
        if not isinstance(step, Mapping):
            raise InputError(f'{where}: expected a step such as {{"obs": 3, "action": 1}}, got {step!r:.80}')
        if whole and index == len(listed):  # what is said of the episode may be how it ended
            step = {f"episode.{key}": about[key] for key in about if key not in ("episode", "steps")} | {
                **step
            }
        yield where, {"episode": about.get("episode", number), **step} if whole else step


def _parsed(text: str, names: Collection[str]) -> Iterator[tuple[str, Any]]:
    text = _PREAMBLE.sub(lambda match: "\n" * match[0].count("\n"), text)
    if not text.lstrip().startswith(("{", "[")):
        return _csv(text, {name for name in names if name.lower() in _WORDS})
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


def _csv(text: str, verbatim: Collection[str]) -> Iterator[Record]:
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
                keys = _unique([(name or f"column {n}", None) for n, name in enumerate(header, 1)])
            elif any(cells[len(header) :]) or any(header[len(cells) :]):
                names = delimiter.join(header)
                raise InputError(
                    f"it has {len(cells)} cells, but the header has {len(header)}: {names!r:.80}"
                )
            elif cells != header:  # which comes again where logs were joined
                between_steps = empty
                always_filled.intersection_update(index for index, cell in enumerate(cells) if cell)
                values = (cell if cell in verbatim else _cell(cell) for cell in cells)
                yield f"line {reader.line_num}", dict(zip(keys, values, strict=False))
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
        return int(text) if text.lstrip("+-").isdecimal() else Decimal(text)
    if not text.endswith(("]", ")", "}")) or _ACCOUNTING.fullmatch(text):
        return text
    bare = _WRAPPING.sub(lambda match: match[1] or match[2] or "", text)
    if not re.search(r"[,'\"]", bare):  # NumPy puts only blanks between numbers
        bare = re.sub(r"(?<=[\w.\]])\s+(?=[-\w.\[])", ",", bare)
    for parse, source in ((json.loads, text), (ast.literal_eval, bare)):
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse(source)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
    return text
