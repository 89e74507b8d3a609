"""A monitor as a state diagram.

States stand in a row. A step to the next state is a straight arrow, and any other transition has a lane of
its own above or below the row. Its label lies in a gap between two states, where no line rises, so nothing
can cross it. Lengths are in inches at the natural size.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch, Polygon
from matplotlib.path import Path

from morl_norms.norms import Monitor
from morl_norms.norms.monitor import TERMINAL
from morl_norms.reporting.plots.canvas import (
    axes,
    figure_of,
    new_figure,
)
from morl_norms.reporting.plots.colours import (
    SKY,
    TEXT,
    VERMILION,
)
from morl_norms.reporting.plots.lettering import ScaledText, literal

_RADIUS, _PORT, _BEND = 0.3, 0.17, 0.16
_LETTER, _LINE, _HEIGHT = 0.078, 0.16, 0.125
_WRAP = 30


@dataclass(frozen=True)
class _Arrow:
    source: int
    target: int
    label: str
    bad: bool

    @property
    def gaps(self) -> range:
        """The gaps that it takes up. Gap ``n`` follows state ``n``."""
        low, high = sorted((self.source, self.target))
        return range(low, max(high, low + 1))

    @property
    def height(self) -> float:
        return _LINE * (self.label.count("\n") + 1)


def plot_monitor(monitor: Monitor, ax: Axes | None = None, *, max_states: int = 6) -> Axes:
    """The first ``max_states`` states and their transitions. Those that count a violation stand out."""
    shown = min(monitor.n_states, max(max_states, 1))
    arrows = []
    for each in (each for state in range(shown) for each in monitor.transitions(state)):
        target = min(each.target, shown)
        lines = [
            literal(each.guard, _WRAP, 4),
            literal(each.effect and f"/ {each.effect}", _WRAP),
            f"to {each.target}" if target == shown else "",
        ]
        bad = each.amount < 0 if monitor.pays else each.amount > 0
        arrows.append(_Arrow(each.source, target, "\n".join(filter(None, lines)), bad))
    gap = (
        2 * _RADIUS + 0.35 + _LETTER * max(len(line) for arrow in arrows for line in arrow.label.splitlines())
    )
    lanes = _lanes(arrows)
    right = max(gap * (arrow.gaps.stop) for arrow in arrows) + _RADIUS + 0.1
    reach = [lane + np.sign(lane or 1) * (arrow.height + 0.1) for arrow, lane in lanes]
    left, bottom, top = -_RADIUS - 0.45, min(*reach, -_RADIUS) - 0.05, max(*reach, _RADIUS) + 0.05
    ax = axes(ax, right - left + 0.1, top - bottom + 0.1)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()

    for state in range(shown + (shown < monitor.n_states)):
        name, note = (
            (str(state), monitor.notes[state]) if state < shown else ("…", f"{monitor.n_states - shown} more")
        )
        for radius in (_RADIUS, _RADIUS - 0.035)[: 1 + (note == TERMINAL)]:
            ax.add_patch(Circle((state * gap, 0), radius, facecolor=f"{SKY}38", edgecolor=TEXT, zorder=4))
        ScaledText(ax, state * gap, 0.06 if note else 0, name, 0.17)
        ScaledText(ax, state * gap, -0.09, note, 0.1)
    _draw(ax, [(left + 0.05, 0), (-_RADIUS, 0)], bad=False)
    for arrow, lane in lanes:
        _draw_arrow(ax, arrow, lane, gap)
    return ax


def plot_monitors(monitors: Mapping[str, Monitor], *, max_states: int = 6) -> Figure:
    """Several state diagrams, one below the other, each under its name."""
    # Each diagram's own figure tells the room that it needs.
    alone = [figure_of(plot_monitor(each, max_states=max_states)) for each in monitors.values()]
    heights = [each.get_figheight() for each in alone]
    figure = new_figure(max(each.get_figwidth() for each in alone), sum(heights) + 0.35 * len(alone))
    panels = figure.subplots(len(alone), height_ratios=heights, squeeze=False)[:, 0]
    for ax, (name, each) in zip(panels, monitors.items(), strict=True):
        plot_monitor(each, ax, max_states=max_states).set_title(literal(name, 60), loc="left", fontsize=11)
        ax.set_anchor("W")
    return figure


def _lanes(arrows: list[_Arrow]) -> list[tuple[_Arrow, float]]:
    """Each arrow's height above the row: 0 for a straight one. Short arrows stay nearest."""
    lanes = []
    straight: dict[int, _Arrow] = {}
    for arrow in arrows:
        if arrow.target == arrow.source + 1:
            straight.setdefault(arrow.source, arrow)
    used = {(1, gap): arrow.height for gap, arrow in straight.items()}
    for arrow in sorted(arrows, key=lambda arrow: abs(arrow.target - arrow.source)):
        if straight.get(arrow.source) is arrow:
            lanes.append((arrow, 0.0))
            continue
        free = {side: max(used.get((side, gap), 0.0) for gap in arrow.gaps) for side in (1, -1)}
        side = int(np.sign(arrow.target - arrow.source)) or (
            1 if free[1] <= max(free[-1], _RADIUS + 0.1) else -1
        )
        height = max(free[side], _RADIUS + 0.1) + 0.2
        used |= {(side, gap): height + arrow.height for gap in arrow.gaps}
        lanes.append((arrow, side * height))
    return lanes


def _draw_arrow(ax: Axes, arrow: _Arrow, lane: float, gap: float) -> None:
    start, end, side = arrow.source * gap, arrow.target * gap, np.sign(lane) or 1.0
    heading = np.sign(end - start) or -side
    if lane:
        rim = side * np.sqrt(_RADIUS**2 - _PORT**2)
        # Above the row, lines leave a state on its right and enter on its left; below, the other way round.
        start, end = start + side * _PORT, end - side * _PORT
        _draw(ax, [(start, rim), (start, lane), (end, lane), (end, rim)], arrow.bad)
    else:
        _draw(ax, [(start + _RADIUS, 0), (end - _RADIUS, 0)], arrow.bad)
    style = {"color": VERMILION if arrow.bad else TEXT, "va": "bottom" if side > 0 else "top"}
    if arrow.source == arrow.target:
        ScaledText(
            ax,
            arrow.source * gap + _PORT + 0.07,
            lane - side * 0.14,
            arrow.label,
            _HEIGHT,
            ha="left",
            **style,
        )
    else:
        ScaledText(ax, (arrow.source + heading / 2) * gap, lane + side * 0.04, arrow.label, _HEIGHT, **style)


def _draw(ax: Axes, corners: list[tuple[float, float]], bad: bool) -> None:
    """A line through ``corners``, rounded, with a head at the last."""
    points = np.array(corners)
    ways = np.diff(points, axis=0)
    ways /= np.hypot(*ways.T)[:, None]
    vertices, codes = [points[0]], [Path.MOVETO]
    for corner, before, after in zip(points[1:-1], ways, ways[1:], strict=False):
        vertices += [corner - _BEND * before, corner, corner + _BEND * after]
        codes += [Path.LINETO, Path.CURVE3, Path.CURVE3]
    neck, wing = points[-1] - 0.11 * ways[-1], 0.05 * ways[-1][::-1]
    colour, layer = (VERMILION, 2) if bad else (TEXT, 3)
    path = Path(np.array([*vertices, neck]), [*codes, Path.LINETO])
    ax.add_patch(PathPatch(path, fill=False, color=colour, linewidth=2.4 if bad else 1, zorder=layer))
    ax.add_patch(
        Polygon([points[-1], neck + wing, neck - wing], color=colour, linewidth=2 * bad, zorder=layer)
    )
