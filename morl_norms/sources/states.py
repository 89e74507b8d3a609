"""States that are any hashable values: their Gymnasium space, and their words."""

import dataclasses
from collections.abc import Hashable, Sequence
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.environment.observations import key_of


def words(state: Any, nested: bool = False) -> str:
    """A state as people write it. Sets are sorted, so that it is the same in every process."""
    if isinstance(state, np.generic | np.ndarray):
        state = state.tolist()
    if isinstance(state, Enum):
        return str(state.name)
    if isinstance(state, str):
        return repr(state) if nested else state
    if isinstance(state, frozenset):
        return "{" + ", ".join(sorted(words(part, True) for part in state)) + "}"
    if dataclasses.is_dataclass(state):
        names = [each.name for each in dataclasses.fields(state) if each.compare]
    elif isinstance(state, tuple):
        names = getattr(state, "_fields", [])
        if not names:
            return "(" + ", ".join(words(part, True) for part in state) + ")"
    else:
        return repr(state)
    parts = ", ".join(f"{name}={words(getattr(state, name), True)}" for name in names)
    return f"{type(state).__name__}({parts})"


class Listed(spaces.Space[Any]):
    """The space of some values that are not numbers."""

    def __init__(self, values: Sequence[Any]) -> None:
        super().__init__()
        self.values = values

    @cached_property
    def _keys(self) -> frozenset[Hashable]:
        return frozenset(map(key_of, self.values))

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def contains(self, x: Any) -> bool:
        return isinstance(key := key_of(x), Hashable) and key in self._keys

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return self.values[int(self.np_random.integers(len(self.values)))]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Listed) and self._keys == other._keys

    def __repr__(self) -> str:
        return f"Listed({len(self.values)} states, such as {words(self.values[0], True)})"


def _is_whole(value: Any) -> bool:
    return (type(value) in (int, bool) or isinstance(value, np.integer)) and abs(int(value)) < 2**61


def _covering(values: Sequence[Any]) -> spaces.Discrete[Any]:
    least = int(min(values))
    return spaces.Discrete(int(max(values)) - least + 1, start=least)


def space_of(values: Sequence[Any]) -> spaces.Space[Any]:
    """A space of numbers where that hands on each value as it is, and otherwise the list of them."""
    if all(map(_is_whole, values)):
        return _covering(values)
    width = len(values[0]) if type(values[0]) is tuple else 0
    if width and all(type(v) is tuple and len(v) == width and all(map(_is_whole, v)) for v in values):
        return spaces.Tuple([_covering(column) for column in zip(*values, strict=True)])
    return Listed(values)
