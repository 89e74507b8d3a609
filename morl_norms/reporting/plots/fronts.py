"""A front in two objectives, in three, and in many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from morl_norms.errors import InputError, unknown
from morl_norms.planning.model import Floats
from morl_norms.reporting.plots.canvas import (
    ESTIMATED,
    axes,
    by_width,
    key,
    swatch,
)
from morl_norms.reporting.plots.colours import (
    BLUE,
    GREY,
    ORANGE,
    TEXT,
    VERMILION,
)
from morl_norms.reporting.plots.learned_fronts import plot_learned_front
from morl_norms.reporting.plots.lettering import PointLabels, literal
from morl_norms.tradeoffs.deep.front import LearnedFront
from morl_norms.tradeoffs.fronts.pareto import Pareto
from morl_norms.tradeoffs.fronts.points import TIED, UNREACHABLE, VERTEX

_OFF_THE_FRONT = "best compliant"
_KINDS = {
    UNREACHABLE: ("no weights reach it", "s", 4.0, GREY),
    TIED: ("optimal only in a tie", "^", 5.0, ORANGE),
    VERTEX: ("vertex", "o", 7.0, BLUE),
    _OFF_THE_FRONT: ("best that complies (off the front)", "X", 8.0, VERMILION),
}
_RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 13,
    "markerfacecolor": "none",
    "color": VERMILION,
    "mew": 1.8,
}
_MOST_LABELS = 60


def plot_front(
    front: Pareto | LearnedFront, ax: Axes | None = None, *, objectives: Sequence[str] | None = None
) -> Axes:
    """The front, with its vertices numbered as in its table. ``objectives`` picks some of them to show.

    Two are drawn as points in a plane, three with the first as colour, and more as one line for each point.
    """
    if isinstance(front, LearnedFront):
        return plot_learned_front(front, ax, objectives)
    names = [*front.tasks, *front.norms]
    chosen = (
        names if objectives is None else [objectives] if isinstance(objectives, str) else list(objectives)
    )
    for name in chosen or [""]:
        if name not in names:
            raise InputError(unknown("objective", str(name), names))
    if not front.vertices:
        raise InputError(f"there is no front to draw: its status is {front.status!r}")
    points = [*front.points, *filter(None, [front.best_compliant])]
    values = np.array([[point.value[name] for name in chosen] for point in points])
    kinds = np.array([_OFF_THE_FRONT if point is front.best_compliant else point.kind for point in points])
    complies = np.array([point.complies and bool(front.norms) for point in points])
    if len(chosen) in (2, 3):
        ax = axes(ax, 6.4, by_width(4.6, 3.2))
        entries = _scatter(ax, front, chosen, values, kinds, complies)
    else:
        ax = axes(ax, 7.2, 1.8 + 0.5 * len(chosen))
        entries = _parallel(ax, front, chosen, values, kinds, complies)
    key(ax, entries, {"estimated": ESTIMATED, "approximate": "some points are left out"}.get(front.status))
    return ax


def _title(front: Pareto, name: str) -> str:
    meaning = "violations" if name in front.norms else "value"
    return literal(f"{name} ({_discounted(front, meaning)})")


def _discounted(front: Pareto, what: str) -> str:
    return f"discounted {what}" if front.discount < 1 else what


def _scatter(
    ax: Axes, front: Pareto, names: list[str], values: Floats, kinds: np.ndarray, complies: np.ndarray
) -> dict[str, Artist]:
    across, up = (1, 0) if len(names) == 2 else (1, 2)
    places, entries = values[:, [across, up]], {}
    shade = ScalarMappable(Normalize(values[:, 0].min(), values[:, 0].max()), "viridis")
    if len(names) == 3:
        ax.figure.colorbar(shade, ax=ax, label=_title(front, names[0]))
    elif len(front.tasks) + len(front.norms) == 2:
        ax.plot(*places[kinds == VERTEX].T, color=BLUE, linewidth=1, alpha=0.6)
    crowded = 1.0 if (kinds == VERTEX).sum() <= _MOST_LABELS else 0.5
    for kind, (label, marker, size, colour) in _KINDS.items():
        if (these := kinds == kind).any():
            fill = colour if len(names) == 2 else shade.to_rgba(values[these, 0])
            style: dict[str, Any] = {"edgecolors": TEXT, "linewidths": 0.5 * crowded, "facecolors": fill}
            ax.scatter(
                places[these, 0], places[these, 1], (crowded * size) ** 2, marker=marker, zorder=3, **style
            )
            entries[label] = swatch(marker=marker, markersize=size, color=colour if len(names) == 2 else GREY)
    if complies.any():
        entries["complies"] = ax.plot(*places[complies].T, linestyle="none", zorder=4, **_RING)[0]
    ax.set(xlabel=_title(front, names[across]), ylabel=_title(front, names[up]))
    ax.margins(0.09)
    ax.locator_params(nbins=6)
    numbered = sorted(range(len(front.vertices)), key=lambda index: not complies[index])[:_MOST_LABELS]
    rest = np.delete(places, numbered, axis=0)
    # Colours are hard to read off, so where there is room the label has the value too.
    roomy = len(names) == 3 and len(values) <= 16
    labels = [f"{index + 1} ({values[index, 0]:.4g})" if roomy else str(index + 1) for index in numbered]
    PointLabels(ax, np.vstack([places[numbered], rest]), labels)
    return dict(reversed(entries.items()))


def _parallel(
    ax: Axes, front: Pareto, names: list[str], values: Floats, kinds: np.ndarray, complies: np.ndarray
) -> dict[str, Artist]:
    """A row for each objective, from its worst value on the left to its best on the right."""
    lower_is_better = np.isin(names, front.norms)
    worst = np.where(lower_is_better, values.max(axis=0), values.min(axis=0))
    best = np.where(lower_is_better, values.min(axis=0), values.max(axis=0))
    places = np.divide(values - worst, best - worst, out=np.ones(values.shape), where=best != worst)
    rows, entries = np.arange(len(names)), {}
    ax.hlines(rows, 0, 1, GREY, linewidth=0.6)
    # Lines hide each other, so of the points that comply only the vertices stand out, if there are any.
    bold = complies & (kinds == VERTEX) if complies[kinds == VERTEX].any() else complies
    layers = [(label, colour, (kinds == kind) & ~bold) for kind, (label, _, _, colour) in _KINDS.items()]
    for label, colour, these in [*layers, ("complies", VERMILION, bold)]:
        if count := these.sum():
            style: dict[str, Any] = {
                "color": colour,
                "linewidth": 2.2 if label == "complies" else 1,
                "marker": "o",
                "markersize": 3,
            }
            style["linestyle"] = "-" if label in ("complies", "vertex") else "--"
            strength = (4 if style["linestyle"] == "-" else 1.5) / np.sqrt(count)
            ax.plot(places[these].T, rows, alpha=float(np.clip(strength, 0.1, 1)), **style)
            entries[label] = swatch(**style)
    for row, ends in enumerate(zip(worst, best, strict=True)):
        for side, end in enumerate(ends):
            shift = (7 if side else -7, 0)
            ax.annotate(
                f"{end + 0.0:.4g}",
                (side, row),
                shift,
                textcoords="offset points",
                fontsize=8,
                va="center",
                ha="left" if side else "right",
            )
    ax.set_yticks(rows, [literal(name, 26, 2) for name in names])
    ax.set_xticks([0, 1], ["worst", "best"])
    ax.set(xlim=(-0.18, 1.18), ylim=(len(names) - 0.5, -0.5), ylabel="objective")
    ax.set_xlabel(_discounted(front, "value or violations, within the front's range"))
    ax.spines["left"].set_visible(False)
    ax.tick_params(left=False)
    return dict(reversed(entries.items()))
