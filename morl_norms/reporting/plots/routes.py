"""One episode on a map: its moves, and numbered notes on what else happens."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import FancyArrow

from morl_norms.product.episode import Episode
from morl_norms.reporting.plots.boards import Board
from morl_norms.reporting.plots.canvas import swatch
from morl_norms.reporting.plots.colours import BACKGROUND, BLUE, TEXT, VERMILION
from morl_norms.reporting.plots.footprints import arrival
from morl_norms_envs.scene import Cell, Scene

_MOST_NOTES = 8
_MOST_STRETCHES = 5


@dataclass(frozen=True)
class Note:
    """Something that an arrow does not explain."""

    step: int
    """From 1."""
    cell: Cell
    text: str
    bad: bool


def notes(episode: Episode, scenes: list[Scene]) -> list[Note]:
    """A step has a note where it begins, and another where it arrives if something happens there."""
    found, moves = [], list(pairwise(scene.agent for scene in scenes))
    cells = np.array([scene.agent for scene in scenes])
    arrivals = arrival(cells[:-1], cells[1:], cells[:1]).tolist()
    # Under chance a move often fails, which is not worth a note.
    moving = {step.action for step, (here, there) in zip(episode.steps, moves, strict=True) if here != there}
    for index, (step, (here, there)) in enumerate(zip(episode.steps, moves, strict=True)):
        row, column = arrivals[index]
        staying = {other.name for other in scenes[index + 1].others}
        later = episode.on_arrival[index] if episode.on_arrival else ()
        remarks: dict[Cell, list[str]] = {here: [], (row, column): []}
        remarks[row, column] += [
            f"{one.name} gone" for one in scenes[index].others if one.name not in staying
        ]
        for cell, said in remarks.items():
            broken = [name for name in step.violated if cell == ((row, column) if name in later else here)]
            if broken:
                said.append(f"violates {', '.join(broken)}")
            if step.excused and cell == here:
                said.append(f"{', '.join(step.excused)} excused")
            if said or (here == there and not (episode.typical and step.action in moving)):
                action = [] if episode.typical and step.action in moving else [step.action]
                found.append(Note(index + 1, cell, ", ".join([*action, *said]), bool(broken)))
    return found


def draw_route(board: Board, episode: Episode, scenes: list[Scene]) -> dict[str, Artist]:
    """Returns the entries of its key."""
    cells, noted = [scene.agent for scene in scenes], notes(episode, scenes)
    marked, alike = defaultdict(list), defaultdict(list)
    for note in noted:
        marked[note.cell].append(note)
        alike[note.text, note.bad].append(note.step)
    board.name_places(set(marked))
    moves = {(here, there) for here, there in pairwise(cells) if here != there}
    for here, there in sorted(moves):
        clear = [
            max(board.clearance(cell, other), board.radius if cell in marked else 0)
            for cell, other in ((here, there), (there, here))
        ]
        _draw_move(board, here, there, clear, both_ways=(there, here) in moves)
    for cell, there_noted in marked.items():
        steps = sorted({note.step for note in there_noted})
        texts = [_steps(steps).replace(", ", "|"), f"{steps[0]}…", str(steps[0])]
        board.badge(cell, texts, bad=any(note.bad for note in there_noted))

    size = min(7.0, 30 * board.side)
    ends: dict[str, tuple[Cell, dict[str, Any]]] = {"start": (cells[0], {"marker": "o", "mfc": TEXT})}
    ends[_ending(episode)] = (
        cells[-1],
        {"marker": "s", "mfc": TEXT if episode.steps[-1].terminated else BACKGROUND},
    )
    entries: dict[str, Artist] = {}
    aside = max(0.34, 0.9 * board.radius)
    for (label, (cell, style)), corner in zip(ends.items(), (-aside, aside), strict=True):
        place = board.centre(cell) + np.array([corner, aside])
        entries[label] = board.ax.plot(
            *place, ls="none", color=TEXT, ms=0.8 * size, zorder=5, clip_on=False, **style
        )[0]
    kept = sorted(alike, key=lambda note: not note[1])[:_MOST_NOTES]
    for (text, bad), steps in alike.items():
        if (text, bad) in kept:
            entries[f"step{'s' if len(steps) > 1 else ''} {_steps(steps)}: {text}"] = (
                swatch(marker="8", markersize=9, color=VERMILION)
                if bad
                else swatch(marker="o", markersize=8, color=BLUE, mfc=BACKGROUND)
            )
    if len(kept) < len(alike):
        entries[f"{len(alike) - len(kept)} more notes left out"] = swatch()
    return entries


def _ending(episode: Episode) -> str:
    steps = f"{len(episode.steps)} step{'s' if len(episode.steps) > 1 else ''}"
    return f"ends after {steps}" if episode.steps[-1].terminated else f"goes on for ever after these {steps}"


def _steps(steps: list[int]) -> str:
    """Such as ``3–5, 9``."""
    runs = [[step for _, step in run] for _, run in groupby(enumerate(steps), lambda at: at[1] - at[0])]
    said = [str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs]
    return ", ".join(said[:_MOST_STRETCHES] + (["…"] if len(said) > _MOST_STRETCHES else []))


def _draw_move(board: Board, here: Cell, there: Cell, clear: list[float], *, both_ways: bool) -> None:
    """``clear`` is how far it keeps from the middle of each cell."""
    start, way = board.spot(here), board.spot(there) - board.spot(here)
    length = np.hypot(*way)
    along, bold = way / length, min(1.0, 0.42 / board.side)
    if both_ways:  # each direction has a lane
        start += 0.12 * bold * np.array([-along[1], along[0]])
    shown = max(length - sum(clear), 0.25)
    (x, y), (dx, dy) = start + min(clear[0], length - shown) * along, shown * along
    shape: dict[str, Any] = {"width": 0.05 * bold, "head_width": 0.22 * bold, "head_length": 0.2 * bold}
    arrow = FancyArrow(x, y, dx, dy, length_includes_head=True, color=BLUE, linewidth=0, zorder=3, **shape)
    board.ax.add_patch(arrow).set_alpha(0.45 if length > 1.5 else 1.0)
