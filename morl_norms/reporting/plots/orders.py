"""Who gives way under which priority orders."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from morl_norms.errors import InputError
from morl_norms.reporting.plots.canvas import ESTIMATED, axes, key
from morl_norms.reporting.plots.colours import (
    BACKGROUND,
    GREY,
    SKY,
    VERMILION,
)
from morl_norms.reporting.plots.lettering import literal
from morl_norms.tradeoffs.conflicts.result import Conflicts

_KEPT, _GIVES_WAY = f"{SKY}38", f"{VERMILION}80"
_MOST_GROUPS = 12


def plot_orders(conflicts: Conflicts, ax: Axes | None = None) -> Axes:
    """Each norm's violations in each outcome of the priority orders, numbered as in their table."""
    if not (groups := conflicts.groups[:_MOST_GROUPS]):
        raise InputError(f"there are no outcomes to draw: the status is {conflicts.status!r}")
    names = list(conflicts.alone)
    ax = axes(ax, max(5.2, 2.6 + 0.95 * len(groups)), 1.9 + 0.42 * len(names))
    yields = np.array([[name in group.gives_way for group in groups] for name in names])
    ax.pcolormesh(
        yields, cmap=ListedColormap([_KEPT, _GIVES_WAY]), vmin=0, vmax=1, edgecolors=BACKGROUND, linewidth=2
    )
    for (row, column), gives_way in np.ndenumerate(yields):
        text = f"{groups[column].violations[names[row]]:.3g}".replace("inf", "∞")
        ax.text(
            column + 0.5, row + 0.5, text, ha="center", va="center", weight="bold" if gives_way else "normal"
        )
    titles = [
        (f"{number} (own)" if group.current else str(number))
        + ("" if group.task is None else f"\ntask {group.task:.3g}")
        for number, group in enumerate(groups, 1)
    ]
    ax.set_xticks(np.arange(len(groups)) + 0.5, titles, fontsize=8.5)
    ax.set_yticks(np.arange(len(names)) + 0.5, [literal(name, 26, 2) for name in names], fontsize=9)
    cut = f" ({len(groups)} of {len(conflicts.groups)})" if len(groups) < len(conflicts.groups) else ""
    ax.set(xlabel=f"outcome of the priority orders{cut}", ylabel="violations of", ylim=(len(names), 0))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    entries = {"kept" if conflicts.at_most else "as few as alone": _KEPT, "gives way": _GIVES_WAY}
    patches = {label: Patch(facecolor=colour, edgecolor=GREY) for label, colour in entries.items()}
    key(ax, patches, ESTIMATED if conflicts.evidence else None, columns=2)
    return ax
