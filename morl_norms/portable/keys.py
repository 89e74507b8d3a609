"""Observations as dictionary keys."""

import dataclasses
from collections.abc import Hashable, Mapping
from enum import Enum
from typing import Any

import numpy as np


def key_of(observation: Any) -> Hashable:
    """A key that is the same for equal observations, whichever container and number type they come in."""
    if type(observation) is int:
        return observation
    if type(observation) is np.ndarray and observation.ndim == 1:
        return tuple(observation.tolist())
    if isinstance(observation, np.ndarray | np.generic):
        return observation.item() if observation.ndim == 0 else tuple(observation.ravel().tolist())
    if isinstance(observation, Mapping):
        return tuple((name, key_of(observation[name])) for name in sorted(observation))
    if isinstance(observation, tuple | list):
        return tuple([part if type(part) is int else key_of(part) for part in observation])
    # These become strings and tuples, which a saved policy can hold.
    if isinstance(observation, Enum) and not isinstance(observation, int | str):
        return type(observation).__name__, observation.name
    if isinstance(observation, frozenset):
        return "frozenset", *sorted(map(key_of, observation), key=repr)
    if dataclasses.is_dataclass(observation):
        names = [each.name for each in dataclasses.fields(observation) if each.compare]
        return type(observation).__name__, *(key_of(getattr(observation, name)) for name in names)
    return observation
