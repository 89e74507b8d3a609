"""One moment on a map, as both renderers and plots of episodes need it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Cell = tuple[int, int]
"""Row and column, from the top left."""

AGENT = "@"


@dataclass(frozen=True)
class Character:
    """Somebody on the map other than the agent."""

    name: str
    cell: Cell
    sign: str
    """One letter, for text."""
    look: str
    """Its shape in a picture."""


@dataclass(frozen=True)
class Scene:
    grid: tuple[str, ...]
    """One character a cell, the top row first. ``X`` is a wall and ``.`` is empty."""
    agent: Cell
    caption: str = ""
    partitions: frozenset[tuple[Cell, Cell]] = frozenset()
    """Thin walls between neighbouring cells, the upper or left cell first."""
    places: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What a plot calls the cells with some of the characters."""
    others: tuple[Character, ...] = ()
    look: str = AGENT
    """The agent's shape in a picture."""

    def text(self) -> str:
        rows = [list(row) for row in self.grid]
        rows[self.agent[0]][self.agent[1]] = AGENT
        for other in self.others:
            rows[other.cell[0]][other.cell[1]] = other.sign
        lines = self._partitioned(rows) if self.partitions else ["".join(row) for row in rows]
        return "\n".join([*lines, self.caption] if self.caption else lines) + "\n"

    def _partitioned(self, rows: list[list[str]]) -> list[str]:
        """Cells spaced out to leave room for the walls between them."""
        lines = []
        for r, row in enumerate(rows):
            columns = range(len(row))
            beside = ["|" if ((r, c), (r, c + 1)) in self.partitions else " " for c in columns]
            below = ["- " if ((r, c), (r + 1, c)) in self.partitions else "  " for c in columns]
            lines += ["".join(cell + wall for cell, wall in zip(row, beside, strict=True)), "".join(below)]
        return [line.rstrip() for line in lines if line.strip()]
