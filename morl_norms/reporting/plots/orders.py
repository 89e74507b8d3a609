"""Who gives way under which priority orders."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle

from morl_norms.errors import InputError
from morl_norms.reporting.plots.canvas import (
    ESTIMATED,
    NARROW_WIDTH,
    SMALLEST,
    axes,
    axis_title,
    by_width,
    grow,
    is_narrow,
    key,
)
from morl_norms.reporting.plots.colours import (
    BACKGROUND,
    GREY,
    SKY,
    TEXT,
    VERMILION,
)
from morl_norms.reporting.plots.lettering import literal
from morl_norms.tradeoffs.conflicts.result import Conflicts

_KEPT, _GIVES_WAY = f"{SKY}38", f"{VERMILION}80"
_MOST_GROUPS = 12
_ABREAST = 4


def plot_orders(conflicts: Conflicts, ax: Axes | None = None) -> Axes:
    """Each norm's violations in each outcome of the priority orders, numbered as in their table."""
    if not (groups := conflicts.groups[:_MOST_GROUPS]):
        raise InputError(f"there are no outcomes to draw: the status is {conflicts.status!r}")
    names = list(conflicts.alone)
    titles = [
        (f"{number} (own)" if group.current else str(number))
        + ("" if group.task is None else f"\ntask ≤ {group.task:.3g}")
        for number, group in enumerate(groups, 1)
    ]
    cut = f" ({len(groups)} of {len(conflicts.groups)})" if len(groups) < len(conflicts.groups) else ""
    yields = np.array([[name in group.gives_way for group in groups] for name in names])
    counts = np.array([[group.violations[name] for group in groups] for name in names])
    if is_narrow():
        ax = axes(ax, height=0.3)
        _draw_in_blocks(ax, names, titles, counts, yields)
    else:
        ax = axes(ax, max(5.2, 2.6 + 0.95 * len(groups)), 1.9 + 0.42 * len(names))
        for (row, column), count in np.ndenumerate(counts):
            _draw_cell(ax, (column, row), 1.0, count, gives_way=bool(yields[row, column]))
        ax.set_xticks(np.arange(len(groups)) + 0.5, titles, fontsize=8.5)
        ax.set_yticks(np.arange(len(names)) + 0.5, [literal(name, 26, 2) for name in names], fontsize=9)
        ax.set(ylabel="violations of", xlim=(0, len(groups)), ylim=(len(names), 0))
    ax.set_xlabel(axis_title(f"outcome of the priority orders{cut}"))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    entries = {"kept" if conflicts.at_most else "as few as alone": _KEPT, "gives way": _GIVES_WAY}
    patches = {label: Patch(facecolor=colour, edgecolor=GREY) for label, colour in entries.items()}
    key(ax, patches, ESTIMATED if conflicts.evidence else None, columns=2)
    return ax


def _draw_cell(
    ax: Axes, corner: tuple[float, float], height: float, count: float, *, gives_way: bool
) -> None:
    fill = _GIVES_WAY if gives_way else _KEPT
    ax.add_patch(Rectangle(corner, 1, height, facecolor=fill, edgecolor=BACKGROUND, linewidth=2))
    ax.text(
        corner[0] + 0.5,
        corner[1] + height / 2,
        f"{count:.3g}".replace("inf", "∞"),
        ha="center",
        va="center",
        color=TEXT,
        fontsize=by_width(10, 9),
        weight="bold" if gives_way else "normal",
    )


def _draw_in_blocks(
    ax: Axes, names: list[str], titles: list[str], counts: np.ndarray, yields: np.ndarray
) -> None:
    """A few outcomes abreast, with each norm's name above its row. Heights are in inches."""
    small: dict[str, Any] = {"fontsize": SMALLEST, "color": TEXT, "va": "top"}
    labels = [literal(name, 50, 2, inches=NARROW_WIDTH - 0.2, size=SMALLEST) for name in names]
    y = 0.0
    for first in range(0, len(titles), _ABREAST):
        columns = range(first, min(first + _ABREAST, len(titles)))
        for column in columns:
            ax.text(column - first + 0.5, y, titles[column], ha="center", **small)
        y += 0.34
        for row, label in enumerate(labels):
            ax.text(0.02, y, label, **small)
            y += 0.15 * (1 + label.count("\n"))
            for column in columns:
                _draw_cell(
                    ax, (column - first, y), 0.26, counts[row, column], gives_way=bool(yields[row, column])
                )
            y += 0.3
        y += 0.12
    ax.set(xlim=(0, min(_ABREAST, len(titles))), ylim=(y - 0.12, 0), xticks=[], yticks=[])
    grow(ax, y)
