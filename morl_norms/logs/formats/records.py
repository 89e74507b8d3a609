"""Logs with a dictionary for each step: JSON, JSON lines, and lists in Python."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import batched, chain
from typing import Any

from morl_norms.errors import InputError
from morl_norms.logs.columns import Cells
from morl_norms.logs.formats import batch
from morl_norms.logs.formats.batch import Batch
from morl_norms.logs.places import Places

Records = tuple[Sequence[int], Sequence[Any]]
"""Their numbers, such as those of their lines, and their values."""


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise InputError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return values


_DECODER = json.JSONDecoder(object_pairs_hook=unique)


def from_list(records: Sequence[Any]) -> Iterator[Batch]:
    return _batches("record", _in_pieces(range(1, len(records) + 1), records))


def from_json(text: str) -> Iterator[Batch]:
    """One list of records, or one record after another."""
    lines, values = _decoded(text, 1)
    if len(values) == 1 and isinstance(values[0], list):
        return from_list(values[0])
    return _batches("line", _in_pieces(lines, values))


def is_json_line(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError, RecursionError:
        return False


def from_json_lines(pieces: Iterable[tuple[int, list[str]]]) -> Iterator[Batch]:
    """``pieces`` are runs of lines, each with the number of its first."""
    return _batches("line", (_of_lines(*piece) for piece in pieces))


def _of_lines(first: int, lines: list[str]) -> Records:
    # One call for all the lines is twice as fast, but cannot name a line that is blank or wrong.
    with suppress(ValueError, RecursionError):
        if len(values := _DECODER.decode(f"[{','.join(lines)}]")) == len(lines):
            return range(first, first + len(lines)), values
    return _decoded("".join(lines), first)


def _decoded(text: str, first: int) -> Records:
    lines, values, filled = [], [], re.compile(r"\S")
    line, start, end = first, 0, 0
    while match := filled.search(text, end):
        line, start = line + text.count("\n", start, match.start()), match.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {first + error.lineno - 1}, column {error.colno}: not valid JSON: {error.msg}"
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {line}: {error}") from None
        lines.append(line)
        values.append(value)
    return lines, values


def _in_pieces(numbers: Sequence[int], values: Sequence[Any]) -> Iterator[Records]:
    for start in range(0, len(values), batch.ROWS):
        yield numbers[start : start + batch.ROWS], values[start : start + batch.ROWS]


def _batches(unit: str, pieces: Iterable[Records]) -> Iterator[Batch]:
    before = 0
    for numbers, values in pieces:
        if set(map(type, values)) == {dict} and "steps" not in (keys := _keys(values)):
            yield _batch(values, keys, Places.of(unit, numbers))
        else:
            steps = (
                (number, entry, step)
                for position, (number, value) in enumerate(zip(numbers, values, strict=True), before + 1)
                for entry, step in _steps(position, f"{unit} {number}", value)
            )
            for piece in batched(steps, batch.ROWS, strict=False):
                lines, entries, rows = zip(*piece, strict=True)
                yield _batch(rows, _keys(rows), Places.of(unit, lines, entries))
        before += len(values)


def _keys(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, None]:
    return dict.fromkeys(chain.from_iterable(rows))


def _batch(rows: Sequence[Mapping[Any, Any]], keys: Iterable[Any], places: Places) -> Batch:
    return Batch({key: Cells.of([row.get(key) for row in rows]) for key in keys}, places)


def _steps(position: int, place: str, value: Any) -> Iterator[tuple[int, Mapping[Any, Any]]]:
    """A record is one step, or a whole episode: a list of steps, bare or under ``steps``."""
    steps, about = (value.get("steps"), value) if isinstance(value, Mapping) else (value, {})
    if not isinstance(steps, list | tuple):
        yield 0, _step(place, value)
        return
    for entry, given in enumerate(steps, 1):
        step = {"episode": about.get("episode", position), **_step(f"{place}, entry {entry}", given)}
        if entry == len(steps):  # what is said of the episode may be how it ended
            step = {f"episode.{key}": about[key] for key in about if key not in ("episode", "steps")} | step
        yield entry, step


def _step(place: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f'{place}: expected a step such as {{"obs": 3, "action": 1}}, got {value!r:.80}')
    return value
