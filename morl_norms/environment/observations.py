"""Observations as dictionary keys, as text, and in the types of their spaces."""

import copy
from collections.abc import Hashable
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.portable.keys import key_of as key_of


def leaves_of(key: Hashable) -> list[Any]:
    """The numbers and texts in a key."""
    if type(key) is not tuple or not key:
        return [key]
    return [leaf for part in key for leaf in leaves_of(part)] if tuple in map(type, key) else list(key)


def snapshot(observation: Any) -> Any:
    """A copy that the environment cannot change when it reuses its buffers."""
    if type(observation) is int:
        return observation
    return observation.copy() if isinstance(observation, np.ndarray) else copy.deepcopy(observation)


def _without_numpy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_numpy(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_without_numpy, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def in_words(observation: Any) -> str:
    """An observation in a message."""
    text = str(_without_numpy(observation))
    return text if len(text) <= 80 else text[:79] + "…"


def typed(space: spaces.Space[Any], written: Any) -> Any:
    """An observation written with lists and numbers, in the types of its space. ValueError if it has none."""
    if isinstance(space, spaces.Dict):
        if set(written) != set(space.spaces):
            raise ValueError(written)
        return {name: typed(part, written[name]) for name, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(typed(part, value) for part, value in zip(space.spaces, written, strict=True))
    if space.shape is None or space.dtype is None:
        return written
    array = np.array(written, space.dtype).reshape(space.shape)
    if space.dtype.kind != "f" and not np.array_equal(array.ravel(), np.ravel(written)):
        raise ValueError(written)
    return int(array) if isinstance(space, spaces.Discrete) else array
