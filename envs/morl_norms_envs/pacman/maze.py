"""Pacman's maps, as tables over numbered cells that a step only has to look up."""

import os
from dataclasses import dataclass
from pathlib import Path

from morl_norms_envs.maps import OFFSETS, Layout, read_map
from morl_norms_envs.scene import Cell

MAPS = {path.stem: path for path in sorted(Path(__file__).with_name("maps").glob("*.txt"))}
"""The bundled maps, by name."""
PELLET, CAPSULE = ":", "+"
KINDS = {
    "X": "wall",
    ".": "floor",
    PELLET: "pellet",
    CAPSULE: "capsule",
    "P": "Pacman",
    "B": "blue ghost",
    "O": "orange ghost",
}
MAX_CELLS = 500
"""The tables have an entry for each pair of cells that are no wall."""
STOP = len(OFFSETS)
"""The action after the four moves, and the direction of what has none."""
FAR = 8
"""Distances are reported up to this."""

Bearing = tuple[int, int]
"""The first move of a shortest way to something, and that way's length."""
NOWHERE: Bearing = (STOP, FAR)


@dataclass(frozen=True)
class Maze:
    """The cells that are no wall are numbered in reading order. A set of food has a bit for each cell."""

    grid: tuple[str, ...]
    cells: tuple[Cell, ...]
    start: int
    ghosts: tuple[int, ...]
    """Where the blue and the orange ghost start."""
    pellets: int
    capsules: int
    food: tuple[int, ...]
    """The cells that start with a pellet or a capsule."""
    moves: tuple[tuple[int, ...], ...]
    """By cell and action, where it leads."""
    walls: tuple[tuple[bool, ...], ...]
    """By cell and move, whether it is blocked."""
    bearings: tuple[tuple[Bearing, ...], ...]
    """From each cell to each cell, and last to a ghost that has been eaten."""
    by_distance: tuple[tuple[int, ...], ...]
    """For each cell, ``food`` with the nearest first."""

    def nearest(self, cell: int, food: int) -> Bearing:
        for other in self.by_distance[cell]:
            if food >> other & 1:
                return self.bearings[cell][other]
        return NOWHERE


def read_maze(source: str | os.PathLike[str]) -> Maze:
    """A bundled map by its name, or the map in a file."""
    layout = read_map(source, MAPS, KINDS)
    start, *ghosts = (layout.only(kind, KINDS[kind]) for kind in "PBO")
    pellets, capsules = layout.require(PELLET, "pellet"), layout.cells(CAPSULE)
    cells = layout.cells("".join(KINDS).replace("X", ""))
    if len(cells) > MAX_CELLS:
        raise ValueError(
            f"{layout.path}: the map has {len(cells):,} open cells, past the limit of {MAX_CELLS}"
        )
    distance = {cell: layout.distances([cell]) for cell in cells}
    if cut_off := [cell for cell in cells if cell not in distance[start]]:
        raise layout.fault(cut_off[0], "Pacman cannot reach this cell; open a way, or make it a wall")

    number = {cell: index for index, cell in enumerate(cells)}
    food = sorted(pellets + capsules)
    exits = [dict(layout.exits(cell)) for cell in cells]
    return Maze(
        grid=layout.grid,
        cells=tuple(cells),
        start=number[start],
        ghosts=tuple(number[cell] for cell in ghosts),
        pellets=sum(1 << number[cell] for cell in pellets),
        capsules=sum(1 << number[cell] for cell in capsules),
        food=tuple(number[cell] for cell in food),
        moves=tuple(
            tuple(number[ways.get(action, cell)] for action in range(STOP + 1))
            for cell, ways in zip(cells, exits, strict=True)
        ),
        walls=tuple(tuple(move not in ways for move in range(STOP)) for ways in exits),
        bearings=tuple((*(_bearing(layout, cell, distance[to]) for to in cells), NOWHERE) for cell in cells),
        by_distance=tuple(
            tuple(number[to] for to in sorted(food, key=distance[cell].__getitem__)) for cell in cells
        ),
    )


def _bearing(layout: Layout, cell: Cell, distance: dict[Cell, int]) -> Bearing:
    closer = (move for move, there in layout.exits(cell) if distance[there] < distance[cell])
    return next(closer, STOP), min(distance[cell], FAR)
