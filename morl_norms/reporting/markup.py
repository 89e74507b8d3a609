"""Pieces of HTML. Text is escaped where it enters, so what these functions return can be nested freely."""

import math
import re
from collections.abc import Iterable
from html import escape

from morl_norms.reporting.layout import Block, Table, shown

_LONG_NAME = 22
"""A name of more letters than this may be wrapped between its words, as in snake_case or CamelCase."""
_JOINT = re.compile(r"(?<=_)(?=[^_])|(?<=[a-z])(?=[A-Z])")
_LETTER, _GUTTER = 0.56, 1.0
"""In rem, a generous width of a letter in a table, and the gap between its columns."""
_WIDTHS = range(12, 77)
"""In rem, the widths below which something can change to its narrow form."""


def text(tag: str, content: str, **attributes: object) -> str:
    return element(tag, "<wbr>".join(map(escape, _pieces(content))), **attributes)


def _pieces(content: str) -> list[str]:
    """The text, cut where a long name may be wrapped."""
    pieces = [""]
    for word in re.split(r"(\W+)", content):
        first, *rest = _JOINT.split(word) if len(word) > _LONG_NAME else [word]
        pieces[-1] += first
        pieces += rest
    return pieces


def element(tag: str, *markup: str, **attributes: object) -> str:
    """``class_`` stands for ``class``, and ``data_x`` for ``data-x``."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    return f"<{tag}{listed}>" + ("" if tag in ("img", "input", "meta") else f"{''.join(markup)}</{tag}>")


def fitted(rem: float, *markup: str) -> str:
    """A box whose content takes its narrow form where there is less room than ``rem``."""
    width = next((each for each in _WIDTHS if each >= rem), _WIDTHS[-1])
    return element("div", element("div", *markup, class_=f"needs-{width}"), class_="fit")


def narrow_forms() -> str:
    """The style rules that tell ``page.css`` when the content of ``fitted`` has too little room."""
    return "".join(
        f"@container (width < {width}rem) {{ .needs-{width} {{ --narrow: initial; --wide: ; }} }}\n"
        for width in _WIDTHS
    )


def blocks(parts: Iterable[Block]) -> str:
    return "\n".join(_table(part) if isinstance(part, Table) else text("p", part) for part in parts)


def _table(table: Table) -> str:
    """Where its columns do not fit, each row becomes a paragraph whose cells carry their titles."""
    rows = [list(map(shown, row)) for row in table.rows]
    letters = sum(_least_width(*column) for column in zip(table.header, *rows, strict=True))
    head = element("tr", *(text("th", title) for title in table.header))
    body = (
        element(
            "tr", *(text("td", cell, data_title=title) for title, cell in zip(table.header, row, strict=True))
        )
        for row in rows
    )
    whole = element("table", element("thead", head), element("tbody", *body))
    return fitted(_LETTER * letters + _GUTTER * (len(table.header) - 1), whole)


def _least_width(*cells: str) -> int:
    """The letters that a column needs to break no word, and to keep each cell to about four lines."""
    words = [word for cell in cells for piece in _pieces(cell) for word in piece.split()]
    return max([math.ceil(max(map(len, cells)) / 4), *map(len, words)])


def folded(title: str, *markup: str) -> str:
    return element("details", text("summary", title), *markup)


def side_by_side(*markup: str) -> str:
    return element("div", *(element("div", each) for each in markup), class_="columns")
