"""Reading and checking the Merchant's maps."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from morl_norms_envs.scene import Cell

MAPS = {path.stem: path for path in sorted(Path(__file__).with_name("maps").glob("*.txt"))}
"""The bundled maps, by name."""
KINDS = {"X": "wall", ".": "road", "H": "home", "M": "market", "T": "tree", "R": "rock", "D": "danger"}
OFFSETS = ((-1, 0), (1, 0), (0, 1), (0, -1))
"""North, south, east and west, in rows and columns."""
MAX_BYTES = 1_000_000
_LIMIT_VARIABLE = "MORL_NORMS_MAX_MAP_BYTES"


@dataclass(frozen=True)
class Layout:
    grid: tuple[str, ...]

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

    def distances(self, kind: str) -> dict[Cell, int]:
        """The number of moves to the nearest cell of a kind, from every cell that has a way there."""
        distance = dict.fromkeys(self.cells(kind), 0)
        queue = deque(distance)
        while queue:
            cell = queue.popleft()
            for _, neighbour in self.exits(cell):
                if neighbour not in distance:
                    distance[neighbour] = distance[cell] + 1
                    queue.append(neighbour)
        return distance


def read_layout(source: str | os.PathLike[str]) -> Layout:
    """A bundled map by its name, or the map in a file. The merchant has an action wherever it can get to."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"layout must be a bundled map's name or a path, got {source!r}")
    path = MAPS[source] if source in MAPS else Path(source)
    lines = [line.rstrip() for line in _read(path).rstrip().split("\n")]
    first = next((number for number, line in enumerate(lines) if line), 0)
    layout = Layout(tuple(lines[first:]))

    def fault(cell: Cell, cause: str) -> ValueError:
        return ValueError(f"{path}, line {first + cell[0] + 1}, column {cell[1] + 1}: {cause}")

    width = len(layout.grid[0])
    for r, row in enumerate(layout.grid):
        for c, kind in enumerate(row):
            if kind not in KINDS:
                legend = ", ".join(f"{sign!r} ({name})" for sign, name in KINDS.items())
                raise fault((r, c), f"unknown character {kind!r}; a map is made of {legend}")
        if len(row) != width:
            raise fault(
                (r, min(len(row), width)), f"this row has {len(row)} cells, but the first has {width}"
            )
    for kind in "HM":
        if not layout.cells(kind):
            raise ValueError(f"{path}: the map has no {KINDS[kind]}; mark one with {kind!r}")
    home, *others = layout.cells("H")
    if others:
        raise fault(others[0], f"a second home; the first is on line {first + home[0] + 1}")
    # Any other cell that the merchant gets to has at least the way by which it came.
    if not any(layout.exits(home)):
        raise fault(home, "home is walled in, so no action is allowed there")
    reached = layout.distances("H")
    for market in layout.cells("M"):
        if market not in reached:
            raise fault(market, "this market cannot be reached from home")
    return layout


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            raise ValueError(f"layout {str(path)!r} is neither a file nor a bundled map ({', '.join(MAPS)})")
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
