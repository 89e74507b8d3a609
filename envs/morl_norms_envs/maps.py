"""Maps as text files, and the ways through them."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from morl_norms_envs.scene import Cell

OFFSETS = ((-1, 0), (1, 0), (0, 1), (0, -1))
"""North, south, east and west, in rows and columns."""
MAX_BYTES = 1_000_000
_LIMIT_VARIABLE = "MORL_NORMS_MAX_MAP_BYTES"


@dataclass(frozen=True)
class Layout:
    grid: tuple[str, ...]
    path: Path
    first_line: int
    """The line of the file that has the top row."""

    def cells(self, kinds: str) -> list[Cell]:
        """The cells of these kinds, in reading order."""
        return [(r, c) for r, row in enumerate(self.grid) for c, kind in enumerate(row) if kind in kinds]

    def exits(self, cell: Cell) -> Iterator[tuple[int, Cell]]:
        """Each move from a cell and where it leads. The map's edge is a wall, drawn or not."""
        for move, (down, right) in enumerate(OFFSETS):
            row, column = cell[0] + down, cell[1] + right
            if (
                0 <= row < len(self.grid)
                and 0 <= column < len(self.grid[0])
                and self.grid[row][column] != "X"
            ):
                yield move, (row, column)

    def distances(self, goals: Iterable[Cell]) -> dict[Cell, int]:
        """The number of moves to the nearest goal, from every cell that has a way there, nearest first."""
        distance = dict.fromkeys(goals, 0)
        queue = deque(distance)
        while queue:
            cell = queue.popleft()
            for _, neighbour in self.exits(cell):
                if neighbour not in distance:
                    distance[neighbour] = distance[cell] + 1
                    queue.append(neighbour)
        return distance

    def fault(self, cell: Cell, cause: str) -> ValueError:
        return ValueError(f"{self.path}, line {self.first_line + cell[0]}, column {cell[1] + 1}: {cause}")

    def require(self, kind: str, name: str) -> list[Cell]:
        """The cells of a kind that the map must have."""
        if not (cells := self.cells(kind)):
            raise ValueError(f"{self.path}: the map has no {name}; mark one with {kind!r}")
        return cells

    def only(self, kind: str, name: str) -> Cell:
        """The cell of a kind that the map must have exactly once."""
        cell, *others = self.require(kind, name)
        if others:
            raise self.fault(others[0], f"a second {name}; the first is on line {self.first_line + cell[0]}")
        return cell


def read_map(source: str | os.PathLike[str], bundled: Mapping[str, Path], kinds: Mapping[str, str]) -> Layout:
    """A bundled map by its name, or the map in a file. ``kinds`` names the characters that it may have."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"layout must be a bundled map's name or a path, got {source!r}")
    path = bundled[str(source)] if source in bundled else Path(source)
    lines = [line.rstrip() for line in _read(path, bundled).rstrip().split("\n")]
    first = next((number for number, line in enumerate(lines) if line), 0)
    layout = Layout(tuple(lines[first:]), path, first + 1)
    width = len(layout.grid[0])
    for r, row in enumerate(layout.grid):
        for c, kind in enumerate(row):
            if kind not in kinds:
                legend = ", ".join(f"{sign!r} ({name})" for sign, name in kinds.items())
                raise layout.fault((r, c), f"unknown character {kind!r}; a map is made of {legend}")
        if len(row) != width:
            raise layout.fault(
                (r, min(len(row), width)), f"this row has {len(row)} cells, but the first has {width}"
            )
    return layout


def _read(path: Path, bundled: Iterable[str]) -> str:
    try:
        if not path.is_file():
            names = ", ".join(bundled)
            raise ValueError(f"layout {str(path)!r} is neither a file nor a bundled map ({names})")
        if (size := path.stat().st_size) > (most := int(os.environ.get(_LIMIT_VARIABLE, MAX_BYTES))):
            raise ValueError(
                f"{path}: the map has {size:,} bytes, past the limit of {most:,}; "
                f"raise it with the environment variable {_LIMIT_VARIABLE}"
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: the map is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"{path}: the map cannot be read: {error.strerror}") from None
