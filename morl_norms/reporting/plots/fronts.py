"""A front as a curve in two objectives, as a surface in three, and as one line for each policy in more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.tri import Triangulation

from morl_norms.errors import InputError, unknown
from morl_norms.planning.model import Floats, Mask
from morl_norms.reporting.plots.canvas import (
    ESTIMATED,
    SMALLEST,
    axes,
    axis_title,
    by_width,
    is_narrow,
    key,
    swatch,
)
from morl_norms.reporting.plots.colours import BACKGROUND, BLUE, GREEN, GREY, ORANGE, TEXT, VERMILION
from morl_norms.reporting.plots.hulls import hull
from morl_norms.reporting.plots.learned_fronts import plot_learned_front
from morl_norms.reporting.plots.lettering import PointLabels, literal
from morl_norms.tradeoffs.deep.front import LearnedFront
from morl_norms.tradeoffs.fronts.pareto import Pareto
from morl_norms.tradeoffs.fronts.points import TIED, UNREACHABLE, VERTEX

_OFF_THE_FRONT = "best compliant"
_KINDS = {
    UNREACHABLE: ("no weights reach it", "s", 3.5, GREY),
    TIED: ("optimal only in a tie", "^", 5.0, ORANGE),
    VERTEX: ("optimal for some weights", "o", 6.5, BLUE),
    _OFF_THE_FRONT: ("best that complies (off the front)", "X", 8.0, VERMILION),
}
_COMPLIES, _GREEDY = "complies", "best for the task"
_OUTLINES = {_COMPLIES: ("o", 13, GREEN), _GREEDY: ("D", 11, VERMILION)}
_MOST_LABELS = 14


@dataclass(frozen=True)
class _Shown:
    """The points of a front, its vertices first, in the objectives that are drawn."""

    front: Pareto
    names: list[str]
    values: Floats
    errors: Floats
    kinds: np.ndarray
    marks: dict[str, Mask]
    """The points that stand out, by the reason."""

    @property
    def signs(self) -> Floats:
        """1 where more is better, and -1 where less is."""
        return np.where(np.isin(self.names, self.front.norms), -1.0, 1.0)

    def title(self, objective: int, before: str = "") -> str:
        name = self.names[objective]
        meaning = "violations" if name in self.front.norms else "value"
        return axis_title(f"{before}{name} ({_discounted(self.front, meaning)})")


def plot_front(
    front: Pareto | LearnedFront, ax: Axes | None = None, *, objectives: Sequence[str] | None = None
) -> Axes:
    """The front, with its vertices numbered as in its table. ``objectives`` picks some of them to show.

    Two are drawn as a curve. With three, the shade is the best value of the first that is possible with the
    others at least as good as on the axes. More are drawn as one line for each point.
    """
    if isinstance(front, LearnedFront):
        return plot_learned_front(front, ax, objectives)
    shown = _shown(front, objectives)
    if len(shown.names) in (2, 3):
        ax = axes(ax, 6.4, by_width(4.6, 3.4))
        entries = _in_a_plane(ax, shown)
    else:
        ax = axes(ax, 7.2, by_width(1.8, 0.9) + by_width(0.55, 0.62) * len(shown.names))
        entries = _parallel(ax, shown)
    # The key may reach over the colour bar.
    room = ax.bbox.width / ax.figure.dpi * (1.25 if len(shown.names) == 3 else 1)
    remarks = {
        ESTIMATED: front.status == "estimated",
        "some points are left out": front.status == "approximate",
        "other objectives are not shown": len(set(shown.names)) < len(front.tasks) + len(front.norms),
    }
    key(ax, entries, "; ".join(remark for remark, holds in remarks.items() if holds) or None, width=room)
    return ax


def _shown(front: Pareto, objectives: Sequence[str] | None) -> _Shown:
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
    errors = np.array([[(point.error or {}).get(name, 0.0) for name in chosen] for point in points])
    kinds = np.array([_OFF_THE_FRONT if point is front.best_compliant else point.kind for point in points])
    complies = np.array([point.complies and bool(front.norms) for point in points])
    # Marks hide each other, so of the points that comply only the vertices stand out, if there are any.
    marks = {_COMPLIES: complies & (kinds == VERTEX) if complies[kinds == VERTEX].any() else complies}
    if len(front.tasks) == 1 and not complies[greedy := len(front.vertices) - 1] and front.norms:
        marks[_GREEDY] = np.arange(len(points)) == greedy
    return _Shown(front, chosen, values, errors, kinds, marks)


def _discounted(front: Pareto, what: str) -> str:
    return f"discounted {what}" if front.discount < 1 else what


def _in_a_plane(ax: Axes, shown: _Shown) -> dict[str, Artist]:
    values, vertices = shown.values, len(shown.front.vertices)
    plane = [1, 0] if len(shown.names) == 2 else [1, 2]
    places = values[:, plane]
    low, high = (values - shown.errors).min(axis=0), (values + shown.errors).max(axis=0)
    level = high - low <= 1e-9 * np.abs(high)
    margin = 0.09 * np.where(level, np.maximum(np.abs(high), 1.0), high - low)
    low, high = low - margin, high + margin
    found = hull(values[:vertices], np.where(shown.signs > 0, low, high))
    colour = BLUE if len(shown.names) == 2 else TEXT
    edges = [places[list(edge)] for edge in found.edges]
    lines = LineCollection(edges, colors=colour, zorder=2)
    lines.set_linewidth(1.8 if len(shown.names) == 2 else 0.9 if vertices <= _MOST_LABELS else 0.35)
    ax.add_collection(lines)
    entries = _draw_points(ax, shown, places, colour)
    if found.edges:
        entries["mixtures of two policies"] = swatch(linestyle="-", color=colour, linewidth=1.3)
    if len(shown.names) == 2:
        across, up = found.corners[np.unique(found.facets)][:, plane].T
        order, floor = np.argsort(across), (low if shown.signs[0] > 0 else high)[0]
        ax.fill_between(across[order], up[order], floor, facecolor=f"{BLUE}1a", linewidth=0)
        entries["beaten by a mixture"] = Patch(facecolor=f"{BLUE}1a", linewidth=0)
        if shown.errors.any():
            across, up = shown.errors[:, plane].T
            ax.errorbar(places[:, 0], places[:, 1], up, across, "none", ecolor=GREY, elinewidth=0.8, zorder=1)
            entries["four standard errors"] = swatch(marker="+", markersize=10, color=GREY)
    else:
        _draw_surface(ax, shown, found.corners, found.facets)
        if shown.front.status == "exact":
            entries["out of reach"] = Patch(facecolor="none", edgecolor=GREY, linewidth=0.6)
    across, up = plane
    ax.set(xlim=(low[across], high[across]), ylim=(low[up], high[up]))
    ax.set(xlabel=shown.title(across), ylabel=shown.title(up))
    ax.locator_params(nbins=by_width(6, 5))
    numbered = _numbered(shown, (places - low[plane]) / (high - low)[plane])
    rest = np.delete(places, numbered, axis=0)
    ringed = np.any(list(shown.marks.values()), axis=0)
    sizes = np.where(ringed, 8.5, np.where(shown.kinds == VERTEX, 4.5 if vertices <= _MOST_LABELS else 3, 2))
    labels, sizes = (
        [str(index + 1) for index in numbered],
        np.append(sizes[numbered], np.delete(sizes, numbered)),
    )
    PointLabels(ax, np.vstack([places[numbered], rest]), labels, radii=sizes, lines=edges)
    return entries


def _draw_points(ax: Axes, shown: _Shown, places: Floats, of_vertices: str) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    for kind, (label, marker, size, colour) in _KINDS.items():
        if count := (these := shown.kinds == kind).sum():
            style: dict[str, Any] = {"marker": marker, "color": of_vertices if kind == VERTEX else colour}
            scale = float(np.clip(np.sqrt(_MOST_LABELS / count), 0.45, 1))
            edge: dict[str, Any] = {"mec": BACKGROUND, "mew": 0.6 * scale**2}
            ax.plot(*places[these].T, ls="none", markersize=scale * size, zorder=3, **edge, **style)
            entries = {label: swatch(markersize=size, **edge, **style), **entries}
    for label, these in shown.marks.items():
        if these.any():
            marker, size, colour = _OUTLINES[label]
            style = {"marker": marker, "color": colour, "mfc": "none", "mew": 1.8}
            ax.plot(*places[these].T, linestyle="none", markersize=size, zorder=4, **style)
            # A shade is hard to read off, and these two values give the cost of compliance.
            told = len(shown.names) == 3 and shown.names[0] == "task" and these.sum() == 1
            value = (
                f" ({'task ' if label == _COMPLIES else ''}{shown.values[these, 0].item():.4g})"
                if told
                else ""
            )
            entries[label + value] = swatch(markersize=0.7 * size, **style)
    return entries


def _draw_surface(ax: Axes, shown: _Shown, corners: Floats, facets: np.ndarray) -> None:
    """Bands of the first objective. Where there are none, no policy is that good in the other two."""
    heights = shown.values[: len(shown.front.vertices), 0]
    levels = np.asarray(MaxNLocator(8, steps=[1, 2, 2.5, 5, 10]).tick_values(heights.min(), heights.max()))
    if np.ptp(heights) <= 1e-9 * np.abs(heights).max():
        levels = heights[0] + np.array([-1e-3, 1e-3]) * max(abs(heights[0]), 1.0)
    # A plateau that lies on a level would be in neither band.
    inside = np.clip(corners[:, 0], *(levels[[0, -1]] + np.array([1e-9, -1e-9]) * np.ptp(levels)))
    one, other = (corners[facets[:, k], 1:] - corners[facets[:, 0], 1:] for k in (1, 2))
    turn = one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]
    facets = np.where(turn[:, None] > 0, facets, facets[:, ::-1])[turn != 0]
    shades = [to_rgba(BLUE, strength) for strength in np.linspace(0.08, 0.66, len(levels) - 1)]
    mesh = Triangulation(corners[:, 1], corners[:, 2], facets)
    bands = ax.tricontourf(mesh, inside, levels=levels, colors=shades, zorder=0)
    bar = ax.figure.colorbar(bands, ax=ax, aspect=28, pad=0.03)
    axes(bar.ax).set_ylabel(shown.title(0, "best "))
    bar.outline.set_visible(False)
    if len(levels) == 2:
        bar.set_ticks([heights[0]], labels=[f"{heights[0]:.4g}"])


def _numbered(shown: _Shown, places: Floats) -> list[int]:
    """The vertices that get their number: those that stand out, and then each the furthest from the rest."""
    places = places[: len(shown.front.vertices)]
    chosen = [int(these.argmax()) for these in shown.marks.values() if these[: len(places)].any()] or [0]
    while len(chosen) < min(len(places), _MOST_LABELS):
        distances = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
        distances[chosen] = -1
        chosen.append(int(distances.argmax()))
    return chosen


def _parallel(ax: Axes, shown: _Shown) -> dict[str, Artist]:
    """A row for each objective, from its worst value on the left to its best on the right."""
    values, names = shown.values, shown.names
    worst, best = (np.where(shown.signs == sign, values.min(axis=0), values.max(axis=0)) for sign in (1, -1))
    places = np.divide(values - worst, best - worst, out=np.ones(values.shape), where=best != worst)
    rows = np.arange(len(names))
    ax.hlines(rows, 0, 1, GREY, linewidth=0.8)
    plain = ~np.any(list(shown.marks.values()), axis=0)
    layers = [
        (label, colour, (shown.kinds == kind) & plain) for kind, (label, _, _, colour) in _KINDS.items()
    ]
    layers += [(label, _OUTLINES[label][2], these) for label, these in reversed(shown.marks.items())]
    entries: dict[str, Artist] = {}
    for label, colour, these in layers:
        if count := these.sum():
            bold, solid = label in shown.marks, label in (_COMPLIES, _KINDS[VERTEX][0])
            style: dict[str, Any] = {"color": colour, "linewidth": 2.4 if bold else 1.1 if solid else 0.6}
            style |= {"marker": "o", "markersize": 5 if bold else 3, "linestyle": "-" if solid else "--"}
            strength = (2.5 if bold or solid else 1.5) / np.sqrt(count)
            ax.plot(places[these].T, rows, alpha=float(np.clip(strength, 0.1, 1)), **style)
            entries = {label: swatch(**style), **entries}
    small: dict[str, Any] = {"textcoords": "offset points", "fontsize": SMALLEST, "color": TEXT}
    for row, ends in enumerate(zip(worst, best, strict=True)):
        for side, end in enumerate(ends):
            shift, towards = ((7, 0), "left") if side else ((-7, 0), "right")
            ax.annotate(f"{end + 0.0:.4g}", (side, row), shift, va="center", ha=towards, **small)
        if is_narrow():
            box = {"boxstyle": "round,pad=0.15", "facecolor": BACKGROUND, "linewidth": 0, "alpha": 0.8}
            name = literal(names[row], 40, 2, inches=2.4, size=SMALLEST)
            ax.annotate(name, (0.5, row), (0, -5), ha="center", va="top", bbox=box, **small)
    numbered = _numbered(shown, places[:, :1])
    tops = np.column_stack([places[numbered, 0], np.zeros(len(numbered))])
    PointLabels(ax, tops, [str(index + 1) for index in numbered], above=True)
    ticks = by_width([literal(name, 26, 2) for name in names], [])
    ax.set_yticks(range(len(ticks)), ticks)
    ax.set_xticks([0, 1], ["worst", "best"])
    rim = by_width(0.14, 0.25)
    ax.set(xlim=(-rim, 1 + rim), ylim=(len(names) - 0.35, -0.5))
    ax.set_xlabel(
        literal(_discounted(shown.front, "value or violations, within the front's range"), by_width(70, 36))
    )
    ax.spines["left"].set_visible(False)
    ax.tick_params(left=False)
    return entries
