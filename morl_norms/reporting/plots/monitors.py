"""A monitor as a state diagram.

States stand in a row. A step to the next state is a straight arrow, and any other transition has a lane of
its own above or below the row. Its label lies in a gap between two states, where no line rises, so nothing
can cross it. Each end of an arrow has a place of its own on a state's rim. A diagram that is too wide for a
narrow figure has its states in a column instead. Lengths are in inches at the natural size.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch, Polygon, Rectangle
from matplotlib.path import Path

from morl_norms.norms import Monitor
from morl_norms.norms.monitor import TERMINAL
from morl_norms.reporting.plots.canvas import (
    NARROW_WIDTH,
    SMALLEST,
    axes,
    by_width,
    figure_of,
    heading,
    is_narrow,
    new_figure,
)
from morl_norms.reporting.plots.colours import (
    GREY,
    GRID,
    SKY,
    TEXT,
    VERMILION,
)
from morl_norms.reporting.plots.lettering import ScaledText, literal, width_of

_RADIUS, _PORT, _BEND = 0.32, 0.25, 0.16
_LINE, _HEIGHT = 0.16, 0.125
_WRAP = 30
_HEAD, _ROOM = 0.26, 1.95
"""In a column: the height of a state's name, and the width of a label."""
_FILL = f"{SKY}38"


@dataclass(frozen=True, eq=False)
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
    states = [(str(state), monitor.notes[state]) for state in range(shown)]
    if shown < monitor.n_states:
        states.append(("…", f"{monitor.n_states - shown} more"))
    arrows = _arrows(monitor, shown)
    gap = 2 * _RADIUS + 0.35 + max(width_of(arrow.label, 72 * _HEIGHT) for arrow in arrows)
    lanes = _lanes(arrows)
    right = max(gap * (arrow.gaps.stop) for arrow in arrows) + _RADIUS + 0.1
    if all(arrow.source == arrow.target for arrow in arrows):
        right -= 2 * _RADIUS + 0.2
    reach = [lane + np.sign(lane or 1) * (arrow.height + 0.1) for arrow, lane in lanes]
    left, bottom, top = -_RADIUS - 0.45, min(*reach, -_RADIUS) - 0.05, max(*reach, _RADIUS) + 0.05
    if is_narrow() and right - left > NARROW_WIDTH - 0.1:
        return _in_a_column(ax, states, arrows)
    ax = _sheet(ax, (left, right), (bottom, top))
    for state, (name, note) in enumerate(states):
        for radius, fill in ((_RADIUS, _FILL), (_RADIUS - 0.035, "none"))[: 1 + (note == TERMINAL)]:
            ax.add_patch(Circle((state * gap, 0), radius, facecolor=fill, edgecolor=TEXT, zorder=4))
        _write(ax, state * gap, 0.08 if note else 0, name, 0.17)
        _write(ax, state * gap, -0.07, note, SMALLEST / 72)
    _draw(ax, [(left + 0.05, 0), (-_RADIUS, 0)], bad=False)
    ports = _ports(lanes)
    for arrow, lane in lanes:
        _draw_arrow(ax, arrow, lane, gap, ports)
    return ax


def plot_monitors(monitors: Mapping[str, Monitor], *, max_states: int = 6) -> Figure:
    """Several state diagrams, one below the other, each under its name."""
    # Each diagram's own figure tells the room that it needs.
    alone = [figure_of(plot_monitor(each, max_states=max_states)) for each in monitors.values()]
    heights = [each.get_figheight() for each in alone]
    figure = new_figure(
        max(each.get_figwidth() for each in alone), sum(heights) + by_width(0.35, 0.7) * len(alone)
    )
    panels = figure.subplots(len(alone), height_ratios=heights, squeeze=False)[:, 0]
    for ax, (name, each) in zip(panels, monitors.items(), strict=True):
        heading(plot_monitor(each, ax, max_states=max_states), name, figure.get_figwidth() - 0.2)
        ax.set_anchor("W")
    return figure


def _arrows(monitor: Monitor, shown: int) -> list[_Arrow]:
    arrows = []
    for each in (each for state in range(shown) for each in monitor.transitions(state)):
        target = min(each.target, shown)
        room: dict[str, Any] = by_width({}, {"inches": _ROOM, "size": 72 * _HEIGHT})
        lines = [
            literal(each.guard, _WRAP, by_width(4, 6), **room),
            literal(each.effect and f"/ {each.effect}", _WRAP, **room),
            f"to {each.target}" if target == shown else "",
        ]
        bad = each.amount < 0 if monitor.pays else each.amount > 0
        arrows.append(_Arrow(each.source, target, "\n".join(filter(None, lines)), bad))
    return arrows


def _sheet(ax: Axes | None, across: tuple[float, float], up: tuple[float, float]) -> Axes:
    if is_narrow():
        across = across[0], across[0] + NARROW_WIDTH - 0.1
    ax = axes(ax, np.ptp(across) + 0.1, np.ptp(up) + 0.1)
    ax.set(xlim=across, ylim=up, aspect="equal")
    ax.set_axis_off()
    return ax


def _write(ax: Axes, x: float, y: float, text: str, height: float = _HEIGHT, **style: Any) -> None:
    ScaledText(ax, x, y, text, height, least=by_width(1.0, SMALLEST), **style)


def _in_a_column(ax: Axes | None, states: list[tuple[str, str]], arrows: list[_Arrow]) -> Axes:
    """Each state is a box with a row for each way out, and has a lane on the left that leads to it."""
    tops, rows, y = [], {}, -0.25
    for state in range(len(states)):
        tops.append(y)
        y -= _HEAD
        for arrow in (arrow for arrow in arrows if arrow.source == state):
            rows[arrow] = y - arrow.height / 2 - 0.05
            y -= arrow.height + 0.1
        y -= 0.14
    right = NARROW_WIDTH - 0.15
    left = right - _ROOM - 0.5
    ax = _sheet(ax, (0, right), (y + 0.1, 0))
    step = min(0.13, (left - 0.35) / max(len(states) - 1, 1))
    for (name, note), top, after in zip(states, tops, [*tops[1:], y], strict=True):
        for height, fill in ((_HEAD, _FILL), (top - after - 0.14, "none")):
            ax.add_patch(
                Rectangle((left, top), right - left, -height, facecolor=fill, edgecolor=TEXT, zorder=4)
            )
        title = f"state {name}{f' ({note})' if note else ''}" if name.isdigit() else f"{note} states"
        _write(ax, left + 0.08, top - _HEAD / 2, title, ha="left", weight="bold")
    _draw(ax, [(left + 0.35, -0.02), (left + 0.35, tops[0])], bad=False)
    for arrow, row in rows.items():
        lane, entry = left - 0.3 - step * arrow.target, tops[arrow.target] - _HEAD / 2
        _draw(ax, [(left, row), (lane, row), (lane, entry), (left, entry)], arrow.bad)
        _write(ax, left + 0.08, row, arrow.label, ha="left", color=VERMILION if arrow.bad else TEXT)
        _write(ax, right - 0.06, row, f"→ {states[arrow.target][0]}", ha="right", color=GREY)
        ax.plot([left, right], [row - arrow.height / 2 - 0.05] * 2, color=GRID, linewidth=0.8)
    return ax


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


def _ports(lanes: list[tuple[_Arrow, float]]) -> dict[tuple[_Arrow, bool], float]:
    """How far right of its state's centre each arrow leaves (``True``) or enters (``False``).

    From the left come the arrows whose other end is on the left, then nested loops, then the rest. Within
    each group they are in the order in which they do not cross.
    """
    ends = defaultdict(list)
    for arrow, lane in lanes:
        for leaves, own, other in ((True, arrow.source, arrow.target), (False, arrow.target, arrow.source)):
            if lane and own == other:
                ends[own, lane > 0].append(((0, abs(lane) * (1 if leaves else -1)), arrow, leaves))
            elif lane:
                side = 1 if other > own else -1
                ends[own, lane > 0].append(((side, -side * abs(lane)), arrow, leaves))
    ports = {}
    for together in ends.values():
        reach = min(_PORT, 0.12 * (len(together) - 1))
        places = np.linspace(-reach, reach, len(together)).tolist()
        for (_, arrow, leaves), place in zip(sorted(together, key=itemgetter(0)), places, strict=True):
            ports[arrow, leaves] = place
    return ports


def _draw_arrow(
    ax: Axes, arrow: _Arrow, lane: float, gap: float, ports: dict[tuple[_Arrow, bool], float]
) -> None:
    start, end, side = arrow.source * gap, arrow.target * gap, np.sign(lane) or 1.0
    if lane:
        out, back = ports[arrow, True], ports[arrow, False]
        leaves, enters = side * np.sqrt(_RADIUS**2 - np.square([out, back]))
        _draw(
            ax,
            [(start + out, leaves), (start + out, lane), (end + back, lane), (end + back, enters)],
            arrow.bad,
        )
    else:
        _draw(ax, [(start + _RADIUS, 0), (end - _RADIUS, 0)], arrow.bad)
    style: dict[str, Any] = {"color": VERMILION if arrow.bad else TEXT, "va": "bottom" if side > 0 else "top"}
    if arrow.source == arrow.target:
        # An arrow that leaves to the right of the loop would cross a label that stood any nearer.
        beyond = max(
            place
            for (other, leaves), place in ports.items()
            if arrow.source == (other.source if leaves else other.target)
        )
        _write(ax, start + beyond + 0.08, lane - side * 0.14, arrow.label, ha="left", **style)
    else:
        _write(ax, start + np.sign(end - start) * gap / 2, lane + side * 0.04, arrow.label, **style)


def _draw(ax: Axes, corners: list[tuple[float, float]], bad: bool) -> None:
    """A line through ``corners``, rounded, with a head at the last."""
    points = np.array(corners)
    ways = np.diff(points, axis=0)
    lengths = np.hypot(*ways.T)
    ways /= lengths[:, None]
    bend = min(_BEND, lengths[1:-1].min(initial=np.inf) / 2)
    vertices, codes = [points[0]], [Path.MOVETO]
    for corner, before, after in zip(points[1:-1], ways, ways[1:], strict=False):
        vertices += [corner - bend * before, corner, corner + bend * after]
        codes += [Path.LINETO, Path.CURVE3, Path.CURVE3]
    neck, wing = points[-1] - 0.11 * ways[-1], 0.05 * ways[-1][::-1]
    colour, layer = (VERMILION, 2) if bad else (TEXT, 3)
    path = Path(np.array([*vertices, neck]), [*codes, Path.LINETO])
    ax.add_patch(PathPatch(path, fill=False, color=colour, linewidth=2.4 if bad else 1, zorder=layer))
    ax.add_patch(
        Polygon([points[-1], neck + wing, neck - wing], color=colour, linewidth=2 * bad, zorder=layer)
    )
