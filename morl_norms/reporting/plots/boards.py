"""A map as the ground for a route or for expected visits. Lengths are in cells, with rows going down."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle, Rectangle, RegularPolygon

from morl_norms.reporting.plots.canvas import SMALLEST, by_width
from morl_norms.reporting.plots.colours import (
    BACKGROUND,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    TEXT,
    VERMILION,
)
from morl_norms.reporting.plots.lettering import ScaledText, literal, width_of
from morl_norms_envs.scene import Cell, Scene

_TINTS = {
    **dict.fromkeys(("danger", "hole", "cliff", "enemy"), VERMILION),
    **dict.fromkeys(("tree", "plant"), GREEN),
    **dict.fromkeys(("home", "office", "capsule"), PURPLE),
    "rock": GREY,
}
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
LETTERS = SMALLEST
"""The size of the text on a map in points."""
_ROOMY = 0.36
"""The side in inches of a cell that has room for a name above what happens in it."""


def extent(scene: Scene) -> tuple[range, range]:
    """The rows and columns that are drawn: all but the solid wall around a map."""
    rows, columns = np.argwhere([[kind != "X" for kind in line] for line in scene.grid]).T
    return range(rows.min(), rows.max() + 1), range(columns.min(), columns.max() + 1)


@dataclass(frozen=True)
class Board:
    ax: Axes
    scene: Scene
    side: float
    """A cell's, in inches."""
    corner: tuple[float, float] = (0.0, 0.0)
    """The top left of the map on the axes."""

    @cached_property
    def _extent(self) -> tuple[range, range]:
        return extent(self.scene)

    def centre(self, cell: Cell) -> np.ndarray:
        rows, columns = self._extent
        return np.add(self.corner, (cell[1] - columns.start + 0.5, cell[0] - rows.start + 0.5))

    def spot(self, cell: Cell) -> np.ndarray:
        """Where marks go: the centre, or in a large cell below its name."""
        return self.centre(cell) + np.array([0, 0.12 if self.side >= _ROOMY else 0])

    def write(self, place: Any, text: str, **style: Any) -> None:
        x, y = place
        ScaledText(self.ax, x, y, text, LETTERS / 72 / self.side, least=by_width(1.0, SMALLEST), **style)

    def fits(self, text: str, share: float = 1.0) -> bool:
        return width_of(text, LETTERS) <= share * self.side

    def fill(self, colours: Mapping[Cell, Any], **style: Any) -> None:
        squares = [self.centre(cell) + _CORNERS for cell in colours]
        style = {"linewidths": 0, "facecolors": list(colours.values()), **style}
        self.ax.add_collection(PolyCollection(squares, **style), autolim=False)

    @cached_property
    def _kinds(self) -> dict[Cell, str]:
        rows, columns = self._extent
        return {(row, column): self.scene.grid[row][column] for row in rows for column in columns}

    @cached_property
    def _places(self) -> dict[Cell, tuple[str, str]]:
        """The letter and the name of each place, and of whoever else is there at first."""
        scene = self.scene
        places = {cell: (kind, scene.places.get(kind, kind)) for cell, kind in self._kinds.items()}
        others = {other.cell: (other.sign, other.name) for other in scene.others}
        return {cell: place for cell, place in places.items() if place[0] not in "X."} | others

    @cached_property
    def _spelled_out(self) -> bool:
        names = {literal(name) for _, name in self._places.values()}
        return all(self.fits(name) for name in names) and (
            self.side >= _ROOMY or "".join(names)[:1].isdigit()
        )

    @property
    def letters(self) -> str:
        """What the letters on the map stand for, if the names have no room."""
        meanings = dict.fromkeys(
            f"{sign if sign.isalnum() else f'“{sign}”'} {name}"
            for sign, name in self._places.values()
            if sign != name
        )
        return "" if self._spelled_out else ", ".join(meanings)

    def draw(self, title: str = "", *, tinted: bool = True) -> None:
        rows, columns = self._extent
        floor = {cell: "none" for cell, kind in self._kinds.items() if kind != "X"}
        self.fill(floor, edgecolors=f"{GREY}40", linewidths=0.5, zorder=1.5)
        self.fill({cell: f"{GREY}99" for cell in self._kinds if cell not in floor})
        if tinted:
            self.fill({cell: f"{_TINTS.get(name, ORANGE)}40" for cell, (_, name) in self._places.items()})
        frame = Rectangle(
            self.corner, len(columns), len(rows), fill=False, color=GREY, clip_on=False, zorder=2
        )
        self.ax.add_patch(frame)
        for one, other in sorted(self.scene.partitions):
            middle, half = (self.centre(one) + self.centre(other)) / 2, np.subtract(other, one) / 2
            self.ax.plot(*np.transpose([middle - half, middle + half]), color=TEXT, linewidth=1.8, zorder=2)
        if title:
            self.write(np.add(self.corner, (0, -0.05 / self.side)), title, ha="left", va="bottom")

    def name_places(self, covered: set[Cell]) -> None:
        """In a small cell, a mark takes the place of the name."""
        for cell, (sign, name) in self._places.items():
            if self.side >= _ROOMY:
                top = self.centre(cell) + np.array([0, 0.075 / self.side - 0.5])
                self.write(top, literal(name if self._spelled_out else sign))
            elif cell not in covered and self.side >= LETTERS / 72:
                self.write(self.centre(cell), literal(name if self._spelled_out else sign))

    def clearance(self, cell: Cell, other: Cell) -> float:
        """How far an arrow between two cells keeps from the spot of the first, so that it crosses no name."""
        if cell not in self._places:
            return 0.1
        if self.side < _ROOMY:
            return 0.33
        return 0.62 if other[0] < cell[0] else 0.1

    @property
    def radius(self) -> float:
        """A badge's."""
        return min(0.5, 0.125 / self.side)

    def badge(self, cell: Cell, texts: list[str], *, bad: bool, scale: float = 1.0) -> None:
        """An octagon for a violation, or else a ring, with the first of ``texts`` that has room."""
        spot, radius = tuple(self.spot(cell)), scale * self.radius
        style: dict[str, Any] = {"zorder": 4, "clip_on": False}
        if bad:
            style |= {"radius": 1.08 * radius, "orientation": np.pi / 8, "color": VERMILION, "linewidth": 0}
            self.ax.add_patch(RegularPolygon(spot, 8, **style))
        else:
            self.ax.add_patch(Circle(spot, 0.9 * radius, facecolor=BACKGROUND, edgecolor=BLUE, **style))
        if text := next((text for text in texts if self.fits(text, 1.85 * radius)), ""):
            self.write(spot, text, color=BACKGROUND if bad else TEXT, va="center_baseline")
