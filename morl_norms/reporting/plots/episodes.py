"""An episode on its environment's map or along a time line, and under chance what happens in expectation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from morl_norms.errors import InputError
from morl_norms.product.episode import Episode
from morl_norms.product.planned import Step
from morl_norms.product.runs import SAMPLES
from morl_norms.reporting.plots.boards import Board, extent
from morl_norms.reporting.plots.canvas import (
    ESTIMATED,
    NARROW_WIDTH,
    axes,
    by_width,
    figure_of,
    heading,
    key,
    new_figure,
    swatch,
)
from morl_norms.reporting.plots.colours import BLUE, GRID, PURPLE, VERMILION
from morl_norms.reporting.plots.footprints import Footprint, expected_violations, footprint
from morl_norms.reporting.plots.lettering import literal, shortened
from morl_norms.reporting.plots.routes import draw_route
from morl_norms.reporting.plots.scenes import Viewer, viewer
from morl_norms_envs.scene import Scene

_MOST_ROWS = 12
_MOST_TOTALS = 6
_VISITS = (0.01, 0.1, 0.5, 2, 10)
"""The bounds between the shades. They are the same in every figure, so that agents can be compared."""
_SHADES = [f"{BLUE}{strength}" for strength in ("10", "28", "48", "6c", "98", "cc")]
_FOR_EVER = f"{PURPLE}a0"
_TITLE, _SCALE, _GAP, _MARGIN = 0.24, 0.42, 0.2, 0.12
"""In inches: the room for a map's title, for the scale of shades, between two maps and around them."""


def plot_episode(episode: Episode, env: Any = None, ax: Axes | None = None) -> Axes:
    """The moves on the map of ``env``, such as ``problem.env``, with other actions and violations by step.

    Where the episode is one of many that a policy may have, a second map shows the expected visits and
    violations in each cell. An environment has a map if its ``scene(observation)`` gives one, or if it is one
    of Gymnasium's or MO-Gymnasium's small grids. Any other gets a time line.
    """
    plan, own = _plan(episode, env), ax is None
    ax = axes(ax, *plan.size)
    _draw(ax, episode, plan, plan.size[0] if own else ax.bbox.width / figure_of(ax).dpi)
    if own and plan.view:
        _arrange([ax], [plan])
    return ax


def plot_episodes(episodes: Mapping[str, Episode], env: Any = None) -> Figure:
    """Several episodes side by side, or under ``narrow`` one below the other, each under its title."""
    if not episodes:
        raise InputError("there are no episodes to draw")
    plans = [_plan(episode, env) for episode in episodes.values()]
    widths, heights = np.transpose([plan.size for plan in plans])
    figure = new_figure(widths.sum(), by_width(heights.max() + 0.3, (heights + 0.3).sum()))
    layout: Any = by_width({"ncols": len(plans)}, {"nrows": len(plans), "height_ratios": heights})
    bare, tallest = figure.get_figheight(), 0.0
    panels = list(figure.subplots(squeeze=False, **layout).ravel())
    for ax, (title, episode), plan in zip(panels, episodes.items(), plans, strict=True):
        _draw(axes(ax), episode, plan, plan.size[0])
        heading(ax, title, plan.size[0] - (_MARGIN if plan.view else 1.3))
        tallest = max(tallest, figure.get_figheight())
        figure.set_figheight(by_width(bare, tallest))  # keys that stand side by side share their room
    figure.set_figheight(tallest)
    if all(plan.view for plan in plans):
        _arrange(panels, plans)
    return figure


@dataclass(frozen=True)
class _Plan:
    size: tuple[float, float]
    """In inches, without the key."""
    view: Viewer | None = None
    side: float = 0.0
    """A cell's, in inches."""
    abreast: bool = False
    """Whether two maps stand side by side."""


def _plan(episode: Episode, env: Any) -> _Plan:
    if (view := viewer(env, _observations(episode))) is None:
        return _Plan((by_width(6.4, NARROW_WIDTH), 0.9 + 0.36 * len(_rows(episode))))
    rows, columns = map(len, extent(view(episode.steps[0].observation)))
    room = by_width(max(6.4, 0.25 * columns), NARROW_WIDTH) - _MARGIN
    abreast = bool(episode.among) and by_width(columns <= 11, False)
    side = min(
        (room - _GAP) / 2 / columns if abreast else room / columns, by_width(0.62, 0.45), max(4.2 / rows, 0.2)
    )
    height = rows * side
    if episode.among:
        height = (height + _TITLE) * (1 if abreast else 2) + _SCALE
    width = 2 * max(columns * side, 2.9) + _GAP if abreast else max(columns * side, min(room, 4.4))
    return _Plan((by_width(width, room) + _MARGIN, height + _MARGIN), view, side, abreast)


def _arrange(panels: list[Axes], plans: list[_Plan]) -> None:
    """Give each map exactly its planned size. Matplotlib's layout would shrink it for its key's sake."""
    figure = figure_of(panels[0])
    figure.set_layout_engine("none")
    boxes, x, y = [], 0.0, 0.0
    for ax, plan in zip(panels, plans, strict=True):
        whole: Any = ax.get_tightbbox()
        above, below = (whole.y1 - ax.bbox.y1) / figure.dpi, (ax.bbox.y0 - whole.y0) / figure.dpi
        width, height = plan.size
        boxes.append((x, y + above, width, height, y + above + height + below))
        x, y = by_width((x + width + _GAP, 0.0), (0.0, boxes[-1][-1] + 0.1))
    size = np.array([boxes[-1][0] + boxes[-1][2], max(box[-1] for box in boxes)])
    figure.set_size_inches(*size)
    for ax, (x, y, width, height, _) in zip(panels, boxes, strict=True):
        corner = np.array([x, size[1] - y - height]) + _MARGIN / 2
        ax.set_position((*corner / size, *(np.array([width, height]) - _MARGIN) / size))
        ax.set_in_layout(True)


def _observations(episode: Episode) -> list[Any]:
    return [episode.steps[0].observation, *(step.next_observation for step in episode.steps)]


def _draw(ax: Axes, episode: Episode, plan: _Plan, width: float) -> None:
    """``width`` is the panel's, in inches."""
    remarks = []
    if plan.view is None:
        entries = _draw_time_line(ax, episode)
    else:
        scenes = list(map(plan.view, _observations(episode)))
        route, overall = _boards(ax, scenes[0], plan, both=bool(episode.among))
        route.draw(
            "" if overall is None else "A typical episode" if episode.typical else "A shortest episode"
        )
        entries = draw_route(route, episode, scenes)
        if overall and episode.among:
            entries |= _draw_footprint(overall, footprint(*episode.among, plan.view))
        remarks.append(route.letters and f"On the map: {route.letters}.")
    remarks += _about_chance(episode)
    width -= _MARGIN if plan.view else by_width(0.7, 0)
    key(ax, entries, "\n".join(filter(None, remarks)) or None, beneath=True, width=width)


def _boards(ax: Axes, scene: Scene, plan: _Plan, *, both: bool) -> tuple[Board, Board | None]:
    """The map for the route, and the one for what happens in expectation."""
    side, (width, height) = plan.side, np.subtract(plan.size, _MARGIN) / plan.side
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal", anchor="NW")
    ax.set_axis_off()
    if not both:
        return Board(ax, scene, side), None
    top = _TITLE / side
    second = ((width + _GAP / side) / 2, top) if plan.abreast else (0, 2 * top + len(extent(scene)[0]))
    return Board(ax, scene, side, (0, top)), Board(ax, scene, side, second)


def _about_chance(episode: Episode) -> list[str]:
    if episode.among is None:
        return [f"These outcomes have a chance of {episode.chance:.2g}."] if episode.chance < 1 else []
    product, runs = episode.among
    said = []
    if totals := {name: count for name, count in expected_violations(product, runs).items() if count}:
        norms = len(product.reader.rulebook.names)
        chance = runs.chance_of(product.effects[:, :norms].any(axis=1)[product.model.charge])
        counts = [f"{shortened(name, 30)} {count:.3g}" for name, count in totals.items()]
        listed = ", ".join(counts[:_MOST_TOTALS] + (["…"] if len(counts) > _MOST_TOTALS else []))
        said.append(
            f"{_share(chance)} episodes violate; expected violations: {listed.replace(' inf', ' ∞')}."
        )
    else:
        said.append("No episode violates.")
    if runs.closed.any():
        share = _share(runs.never_ends)
        said.append("No episode ends." if share == "All" else f"{share} episodes never end.")
    if episode.typical:
        said.append(
            f"Typical: the median of {SAMPLES} simulated episodes by violations, then reward, then length."
        )
    else:
        said.append("A typical episode is too long to show, so this is a shortest one.")
    return said if product.exact else [*said, f"All is {ESTIMATED}."]


def _share(chance: float) -> str:
    """Only a certainty is rounded to all."""
    if chance > 0.99:
        return "All" if chance > 1 - 1e-9 else "Over 99% of"
    return f"{100 * chance:.2g}% of" if chance >= 1e-4 else "Under 0.01% of"


def _draw_footprint(board: Board, found: Footprint) -> dict[str, Artist]:
    """Returns the entries of its key."""
    board.draw("All episodes, in expectation", tinted=False)
    visited = {(row, column): count for (row, column), count in np.ndenumerate(found.visits) if count}
    board.fill({
        cell: _FOR_EVER if np.isinf(count) else _SHADES[np.searchsorted(_VISITS, count)]
        for cell, count in visited.items()
    })  # fmt: skip
    _draw_scale(board)
    counts = {
        (row, column): count for (row, column), count in np.ndenumerate(found.violations.sum(2)) if count
    }
    numbered = board.fits(".00", 1.85 * board.radius)
    for cell, count in counts.items():
        if numbered and count >= 0.005:
            board.badge(cell, [_briefly(count), f"{count:.0f}"], bad=True)
        else:
            scale = 0.3 if numbered else np.interp(np.log10(count), (-3, 0), (0.3, 0.9))
            board.badge(cell, [], bad=True, scale=float(scale))
    board.name_places(set(counts))
    entries: dict[str, Artist] = {}
    if counts:
        label = "expected violations in a cell"
        if not numbered:
            label += f", larger for more (at most {_briefly(max(counts.values()))})"
        elif min(counts.values()) < 0.005:
            label += " (a dot: under .005)"
        entries[label] = swatch(marker="8", markersize=9, color=VERMILION)
    if np.isinf(found.visits).any():
        entries["visited for ever, in episodes that never end"] = Patch(facecolor=_FOR_EVER, linewidth=0)
    return entries


def _briefly(count: float) -> str:
    if np.isinf(count):
        return "∞"
    if count < 0.005:
        return f"{count:.1g}"
    digits = 2 if count < 0.995 else 1 if count < 9.95 else 0
    return f"{count:.{digits}f}".lstrip("0")


def _draw_scale(board: Board) -> None:
    """The shades in a row beneath the map, with the bounds between them."""
    inch = 1 / board.side
    left, top = board.corner[0], board.corner[1] + len(extent(board.scene)[0]) + 0.1 * inch
    for number, shade in enumerate(_SHADES):
        corner = (left + (0.45 + 0.38 * number) * inch, top)
        board.ax.add_patch(Rectangle(corner, 0.38 * inch, 0.11 * inch, facecolor=shade, linewidth=0))
        if number:
            board.write((corner[0], top + 0.15 * inch), f"{_VISITS[number - 1]:g}", va="top")
    board.write((left, top + 0.06 * inch), "visits", ha="left")


def _rows(episode: Episode) -> list[tuple[bool, str]]:
    """The time line's rows: actions, and then violated norms."""
    actions = dict.fromkeys(step.action for step in episode.steps)
    norms = dict.fromkeys(name for step in episode.steps for name in step.violated)
    return [*((False, action) for action in list(actions)[:_MOST_ROWS]), *((True, name) for name in norms)]


def _draw_time_line(ax: Axes, episode: Episode) -> dict[str, Artist]:
    def happens(step: Step, violation: bool, name: str) -> bool:
        return name in step.violated if violation else name == step.action

    rows = _rows(episode)
    entries: dict[str, Artist] = {}
    size = float(np.clip(by_width(360, 170) / len(episode.steps), 3, 6))
    for row, (violation, name) in enumerate(rows):
        when = [number for number, step in enumerate(episode.steps, 1) if happens(step, violation, name)]
        style: dict[str, Any] = (
            {"marker": "X", "color": VERMILION, "markersize": size + 2}
            if violation
            else {"marker": "o", "color": BLUE, "markersize": size}
        )
        (marks,) = ax.plot(when, [row] * len(when), linestyle="none", **style)
        entries["violation" if violation else "action"] = marks
    names = [literal(name, by_width(26, 18), 2) for _, name in rows]
    ax.set_yticks(range(len(rows)), names, fontsize=by_width(9, 8))
    title = "step" if episode.steps[-1].terminated else "step (it goes on for ever)"
    ax.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5), xlim=(0.3, len(episode.steps) + 0.7))
    ax.xaxis.set_major_locator(MaxNLocator(by_width(8, 4), integer=True, min_n_ticks=1))
    ax.grid(axis="y", color=GRID)
    return entries
