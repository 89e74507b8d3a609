"""The office of Toro Icarte et al., where a reward machine sets the task and the plants must be spared."""

from typing import ClassVar

from morl_norms_envs.gridworld import GridWorld

_PLACES = {"a": "a", "b": "b", "c": "c", "d": "d", "M": "mail", "C": "coffee", "O": "office", "*": "plant"}


class Office(GridWorld):
    """Twelve rooms of 3×3 cells. Moving onto a place is the event of its name. Every reward is 0."""

    grid = (
        "............",
        ".b..*..*..c.",
        "...C........",
        "............",
        ".*..O..M..*.",
        "............",
        "........C...",
        ".a..*..*..d.",
        "............",
    )
    home = (7, 2)
    partitions = frozenset(
        [((row, column), (row, column + 1)) for column in (2, 5, 8) for row in range(9) if row not in (1, 7)]
        + [((2, column), (3, column)) for column in range(12) if column not in (1, 4, 7, 10)]
        + [((5, column), (6, column)) for column in range(12) if column not in (1, 10)]
    )
    places: ClassVar = {kind: f"at_{name}" for kind, name in _PLACES.items()}
    event_names = tuple(_PLACES.values())

    def _enter(self, kind: str, action: str) -> tuple[float, frozenset[str]]:
        return 0.0, frozenset([_PLACES[kind]] if kind in _PLACES else [])
