"""An episode on its environment's map or, where there is none, along a time line."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrow, RegularPolygon
from matplotlib.ticker import MaxNLocator

from morl_norms.product.episode import Episode
from morl_norms.product.planned import Step
from morl_norms.reporting.plots.canvas import (
    axes,
    by_width,
    key,
    new_figure,
    swatch,
)
from morl_norms.reporting.plots.colours import (
    BACKGROUND,
    BLUE,
    GRID,
    TEXT,
    VERMILION,
)
from morl_norms.reporting.plots.lettering import ScaledText, literal
from morl_norms_envs.scene import Cell, Scene

_WALL = "#3d4350"
_TINTS = {
    "X": _WALL,
    ".": "#f8f5ee",
    "T": "#bfe3cf",
    "*": "#bfe3cf",
    "R": "#d3d6dc",
    "D": "#f6c9ad",
    "M": "#fae3a3",
    ":": "#fdf0c8",
}
_OTHER_TINT = "#ecd5e4"
_LONGEST_NAME = 8
"""A name on the map with more letters is set smaller, to fit its cell."""
_MOST_NOTES = 10
_MOST_ROWS = 12


def plot_episode(episode: Episode, env: Any = None, ax: Axes | None = None) -> Axes:
    """The moves on the map of ``env``, such as ``problem.env``, with other actions and violations by step.

    An environment has a map if its ``scene(observation)`` gives one, as the bundled ones do.
    """
    ax = axes(ax, *_size(episode, env))
    if scenes := _scenes(episode, env):
        _draw_map(ax, scenes[0])
        _draw_route(ax, episode, scenes)
    else:
        _draw_time_line(ax, episode)
    return ax


def plot_episodes(episodes: Mapping[str, Episode], env: Any = None) -> Figure:
    """Several episodes side by side, each under its title."""
    width, height = np.max([_size(episode, env) for episode in episodes.values()], axis=0)
    figure = new_figure(width * len(episodes), (height + 0.3) * by_width(1, len(episodes)))
    panels = figure.subplots(*by_width((1, len(episodes)), (len(episodes), 1)), squeeze=False).ravel()
    for ax, (title, episode) in zip(panels, episodes.items(), strict=True):
        on_map = bool(plot_episode(episode, env, ax).images)
        ax.set_title(literal(title, 50), loc="left", fontsize=11, pad=6 if on_map else 24)
    return figure


def _scenes(episode: Episode, env: Any) -> list[Scene]:
    unwrapped = getattr(env, "unwrapped", None)
    seen = [episode.steps[0].observation, *(step.next_observation for step in episode.steps)]
    # A wrapper or a state function may have changed the observations.
    if not hasattr(unwrapped, "scene") or not all(
        map(env.unwrapped.observation_space.contains, map(np.asarray, seen))
    ):
        return []
    scenes = [env.unwrapped.scene(observation) for observation in seen]
    return scenes if isinstance(scenes[0], Scene) else []


def _size(episode: Episode, env: Any) -> tuple[float, float]:
    if scenes := _scenes(episode, env):
        rows, columns = len(scenes[0].grid), len(scenes[0].grid[0])
        side = min(max(0.42, 5.0 / columns), 0.8, 14 / max(rows, columns))
        return max(side * columns, 5.0), side * rows + 0.5 + 0.2 * len(_notes(episode, scenes))
    return 6.4, 1.6 + 0.36 * len(_rows(episode))


def _names(scene: Scene) -> dict[Cell, str]:
    """What is written on the map: its places, and who else is there."""
    places = {
        (row, column): scene.places.get(kind, kind)
        for row, line in enumerate(scene.grid)
        for column, kind in enumerate(line)
        if kind not in "X."
    }
    return places | {other.cell: other.name for other in scene.others}


def _draw_map(ax: Axes, scene: Scene) -> None:
    ax.imshow(
        [[to_rgb(_TINTS.get(kind, _OTHER_TINT)) for kind in row] for row in scene.grid], interpolation="none"
    )
    for (row, column), name in _names(scene).items():
        size = 0.21 * min(1, _LONGEST_NAME / max(len(name), 1))
        ScaledText(ax, column, row - 0.37, literal(name), size, color=TEXT)
    for (row, column), (next_row, next_column) in scene.partitions:
        ax.plot([next_column - 0.5, column + 0.5], [next_row - 0.5, row + 0.5], color=_WALL, linewidth=2.5)
    ax.set_axis_off()
    ax.set_anchor("NW")


def _notes(episode: Episode, scenes: list[Scene]) -> list[tuple[list[int], str, bool]]:
    """The steps that an arrow does not explain, what happens in them, and whether that is a violation."""

    def what(number: int) -> str:
        step, before, after = episode.steps[number], scenes[number], scenes[number + 1]
        staying = {other.name for other in after.others}
        remarks = [f"{other.name} gone" for other in before.others if other.name not in staying]
        if step.violated:
            remarks.append(f"violates {', '.join(step.violated)}")
        if step.excused:
            remarks.append(f"{', '.join(step.excused)} excused")
        return ", ".join([step.action, *remarks]) if remarks or before.agent == after.agent else ""

    runs = [(list(numbers), text) for text, numbers in groupby(range(len(episode.steps)), what) if text]
    return [(numbers, text, bool(episode.steps[numbers[0]].violated)) for numbers, text in runs]


def _span(numbers: list[int]) -> str:
    """Steps from 0 as people count them, such as ``3–5``."""
    first, last = numbers[0] + 1, numbers[-1] + 1
    if len(numbers) == 1 or last - first == len(numbers) - 1:
        return str(first) if first == last else f"{first}–{last}"
    return f"{first},{last}" if len(numbers) == 2 and last < 100 else f"{first}…"


def _draw_route(ax: Axes, episode: Episode, scenes: list[Scene]) -> None:
    cells, named = [scene.agent for scene in scenes], _names(scenes[0])
    notes, marked = _notes(episode, scenes), defaultdict(list)
    for numbers, _, _ in notes:
        for number in numbers:
            marked[cells[number]].append(number)
    moves = {(here, there) for here, there in pairwise(cells) if here != there}
    for here, there in sorted(moves):
        start, way = np.array(here[::-1], float), np.subtract(there, here)[::-1]
        along = way / np.hypot(*way)
        # A way that is taken in both directions has a lane for each.
        start += 0.09 * np.array([-along[1], along[0]]) * ((there, here) in moves) + (0, 0.1)
        # An arrow stops short of a step's badge, and of the name at the top of a cell.
        before, after = (
            0.58 if cell[0] > other[0] and cell in named else 0.27 if cell in marked else 0.1
            for cell, other in ((here, there), (there, here))
        )
        (x, y), (dx, dy) = start + before * along, way - (before + after) * along
        shape: dict[str, Any] = {
            "width": 0.045,
            "head_width": 0.17,
            "head_length": 0.15,
            "length_includes_head": True,
        }
        ax.add_patch(FancyArrow(x, y, dx, dy, color=BLUE, linewidth=0, zorder=3, **shape))
    for (row, column), numbers in marked.items():
        centre, text = (column, row + 0.1), _span(numbers)
        if bad := any(episode.steps[number].violated for number in numbers):
            ax.add_patch(
                RegularPolygon(centre, 8, radius=0.31, orientation=np.pi / 8, color=VERMILION, zorder=4)
            )
        else:
            ax.add_patch(Circle(centre, 0.27, facecolor=BACKGROUND, edgecolor=BLUE, zorder=4))
        ScaledText(
            ax, *centre, text, min(0.27, 0.78 / len(text)), color=BACKGROUND if bad else TEXT, weight="bold"
        )

    kept = sorted(sorted(notes, key=lambda note: not note[2])[:_MOST_NOTES])
    stop, ring = (
        swatch(marker="8", markersize=9, color=VERMILION),
        swatch(marker="o", markersize=8, color=BLUE, mfc=BACKGROUND),
    )
    lines = [(stop if bad else ring, f"step {_span(numbers)}: {text}") for numbers, text, bad in kept]
    ending = f"ends after {len(episode.steps)} steps" if episode.steps[-1].terminated else "goes on for ever"
    if len(kept) < len(notes):
        ending += f"; {len(notes) - len(kept)} more notes left out"
    if episode.chance < 1:
        ending += f"; chance {episode.chance:.2g}"
    lines.append((swatch(marker=">", color=BLUE), f"the episode {ending}"))
    handles, labels = [handle for handle, _ in lines], [literal(text, 68, 2) for _, text in lines]
    ax.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(0, 0), frameon=False, fontsize=9, labelspacing=0.3
    )


def _rows(episode: Episode) -> list[tuple[bool, str]]:
    """The time line's rows: actions, and then violated norms."""
    actions = dict.fromkeys(step.action for step in episode.steps)
    norms = dict.fromkeys(name for step in episode.steps for name in step.violated)
    return [*((False, action) for action in list(actions)[:_MOST_ROWS]), *((True, name) for name in norms)]


def _draw_time_line(ax: Axes, episode: Episode) -> None:
    def happens(step: Step, violation: bool, name: str) -> bool:
        return name in step.violated if violation else name == step.action

    rows, entries = _rows(episode), {}
    for row, (violation, name) in enumerate(rows):
        when = [number for number, step in enumerate(episode.steps, 1) if happens(step, violation, name)]
        style = (
            {"marker": "X", "color": VERMILION, "markersize": 8}
            if violation
            else {"marker": "o", "color": BLUE}
        )
        entries["violation" if violation else "action"] = ax.plot(
            when, [row] * len(when), linestyle="none", **style
        )[0]
    ax.set_yticks(range(len(rows)), [literal(name, 26, 2) for _, name in rows], fontsize=9)
    ending = "" if episode.steps[-1].terminated else " (the episode goes on for ever)"
    ax.set(xlabel=f"step{ending}", ylim=(len(rows) - 0.5, -0.5), xlim=(0.3, len(episode.steps) + 0.7))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    ax.grid(axis="y", color=GRID)
    key(ax, entries)
