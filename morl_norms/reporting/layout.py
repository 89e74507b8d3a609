"""Numbers, paragraphs and tables for people, as plain text or as HTML."""

import io
import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from html import escape

from morl_norms.planning.accuracy import SAME, rounded_up

Cell = str | float | None


@dataclass(frozen=True)
class Table:
    """Rows under a header. Numbers are shown to six significant digits, and ``None`` as a dash."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @classmethod
    def by_norm(cls, columns: Mapping[str, Mapping[str, Cell] | None]) -> list[Table]:
        """A table of those columns that there are, with a row for each norm; or no table."""
        given = {title: column for title, column in columns.items() if column}
        rows = [
            [name, *(column[name] for column in given.values())] for name in next(iter(given.values()), ())
        ]
        return [cls(["norm", *given], rows)] if rows else []


Block = str | Table


def shown(cell: Cell, error: float | None = None) -> str:
    """A cell or a number as people read it. One with an ``error`` has only the digits that this supports."""
    if cell is None:
        return "-"
    if isinstance(cell, str | int):
        return str(cell)
    if math.isinf(cell):
        return "infinite"
    if error and math.isfinite(error) and error > SAME * abs(cell):
        # Two digits of the error, unless the first is large enough to stand alone.
        decimals = -math.floor(math.log10(error / 3))
        value, reach = (f"{round(each, decimals) + 0.0:.{max(decimals, 0)}f}" for each in (cell, error))
        return f"{value} ± {reach}"
    if 0 < abs(cell) < SAME:
        return "~0"
    # Adding 0.0 turns -0.0 into 0. A tiny number is easier to compare without an exponent.
    text = f"{cell + 0.0:.6g}"
    return format(Decimal(f"{cell:.3g}"), "f") if "e-" in text else text


def upper(bound: float) -> str:
    """A bound, to three digits, which holds as it is printed."""
    return shown(rounded_up(max(bound, SAME)) if bound else bound)


def each_shown(
    numbers: Mapping[str, float] | None, errors: Mapping[str, float] | None = None
) -> dict[str, str]:
    return {name: shown(number, (errors or {}).get(name)) for name, number in (numbers or {}).items()}


def as_text(blocks: Sequence[Block]) -> str:
    """Lay blocks out for a terminal. Users' text is never read as markup."""
    from rich import box, console, table, text

    buffer = io.StringIO()
    ruled = box.Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)  # any console can show it
    width = min(shutil.get_terminal_size((110, 24)).columns, 110)
    page = console.Console(file=buffer, width=width, color_system=None, force_jupyter=False)
    for block in blocks:
        if isinstance(block, Table):
            grid = table.Table(box=ruled, show_edge=False, pad_edge=False)
            for column, title in enumerate(block.header):
                words = any(_is_word(row[column]) for row in block.rows)
                grid.add_column(text.Text(title), justify="left" if words else "right", overflow="fold")
            for row in block.rows:
                grid.add_row(*(text.Text(shown(cell)) for cell in row))
            page.print(grid)
        else:
            page.print(text.Text(block))
        page.print()
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines()).rstrip()


def _is_word(cell: Cell) -> bool:
    return isinstance(cell, str) and cell != "infinite" and any(letter.isalpha() for letter in cell)


def as_html(blocks: Sequence[Block]) -> str:
    """Lay blocks out for a notebook or a page, with all text escaped."""

    def row(tag: str, cells: Sequence[Cell]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(shown(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(
        f"<table>{row('th', block.header)}{''.join(row('td', cells) for cells in block.rows)}</table>"
        if isinstance(block, Table)
        else f"<p>{escape(block)}</p>"
        for block in blocks
    )


def several(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
