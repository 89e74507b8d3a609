"""CSV, whose cells may also be parted by semicolons, tabs or bars."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np

from morl_norms.errors import InputError
from morl_norms.limits import limit
from morl_norms.logs.formats import batch
from morl_norms.logs.formats.batch import Batch
from morl_norms.logs.formats.cells import column_of
from morl_norms.logs.formats.records import unique
from morl_norms.logs.places import Places

_QUOTED = re.compile(r'"[^"]*"?')
TITLE = "If the first line is a title, delete it or put # before it"


def from_csv(first: int, line: str, rest: Iterator[str], names: Collection[str]) -> Iterator[Batch]:
    """``line`` is the header, and ``first`` its number."""
    table, always_filled = _Table(first, line, rest), None
    for lines, cells in iter(table.read, ([], [])):
        texts = {key: cells[at :: len(table.keys)] for at, key in enumerate(table.keys)}
        filled = {key for key, column in texts.items() if "" not in column}
        always_filled = filled if always_filled is None else always_filled & filled
        columns = {key: column_of(column, names) for key, column in texts.items()}
        yield Batch(columns, Places.of("line", np.array(lines) + first - 1))
    if table.empty_between_steps and (len(table.keys) == 1 or not always_filled):
        raise InputError(
            f"line {table.empty_between_steps} is empty, and may or may not be a step on which nothing "
            "holds; add a column 'step'"
        )


class _Table:
    def __init__(self, first: int, line: str, rest: Iterator[str]) -> None:
        self._delimiter, self._first = max(",;\t|", key=_QUOTED.sub("", line).count), first
        self._reader = csv.reader(
            chain([line], rest), delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        self._header: list[str] = []
        self.keys: list[str] = []
        self._empty = self.empty_between_steps = 0
        """The line of an empty row that could be a step, and of one that steps follow."""

    @property
    def _line(self) -> int:
        return self._first + self._reader.line_num - 1

    def read(self) -> tuple[list[int], list[str]]:
        """The next rows' lines, counted from the header, and all their cells in one list."""
        before = csv.field_size_limit(limit("bytes in a log"))
        try:
            return self._rows()
        except csv.Error as error:
            hint = "; MORL_NORMS_MAX_LOG_BYTES raises that" if "field limit" in str(error) else ""
            raise InputError(f"line {self._line}: {error}{hint}") from None
        except InputError as error:
            raise InputError(f"line {self._line}: {error}") from None
        finally:
            csv.field_size_limit(before)

    def _rows(self) -> tuple[list[int], list[str]]:
        reader, lines, cells = self._reader, [], []
        while not any(self._header):
            if (header := next(reader, None)) is None:
                return [], []
            self._header = [cell.strip() for cell in header]
            self.keys = list(
                unique([(name or f"column {n}", None) for n, name in enumerate(self._header, 1)])
            )
        width, last_key = len(self._header), self._header[-1]
        most = min(batch.ROWS, max(1, 8 * batch.ROWS // width))
        for row in reader:
            is_usual = len(row) == width and row[-1].strip() != last_key and "".join(row).strip()
            if is_usual or (row := self._unusual(row)):
                self.empty_between_steps = self._empty
                cells += row
                lines.append(reader.line_num)
                if len(lines) == most:
                    break
        return lines, cells

    def _unusual(self, row: list[str]) -> list[str]:
        """A cell for each key, or none if the row is no step."""
        cells, header = [cell.strip() for cell in row], self._header
        if not any(cells):
            if max(1, len(cells)) == len(header):
                self._empty = self._line
            return []
        if any(cells[len(header) :]) or any(header[len(cells) :]):
            names = self._delimiter.join(header)
            raise InputError(
                f"it has {len(cells)} cells, but the header has {len(header)}: {names!r:.80}. {TITLE}"
            )
        # The header comes again where logs were joined.
        return [] if cells == header else [*cells, *[""] * len(header)][: len(header)]
