"""The product's observations, which add the monitors' states to the environment's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.environment.observations import snapshot, typed

MEMORY_KEY = "norms"
"""The entry of a dictionary observation that holds the monitors' states."""


_ONE_HOT_UP_TO = 32


class ObservationLayout:
    """How a base observation, the monitors' states and the step number make one observation.

    The *memory* is the states of the monitors that have more than one, then the step number if there is a
    horizon. Whole-number observations get it as further numbers. All others get it as features for a network:
    one-hot, except that the step number and long counters are scaled to [0, 1].
    """

    def __init__(self, base: spaces.Space[Any], sizes: Sequence[int], horizon: int | None) -> None:
        self.base, self.horizon, self._n_monitors = base, horizon, len(sizes)
        self._kept = [i for i, size in enumerate(sizes) if size > 1]
        kept = [int(sizes[i]) for i in self._kept]
        self._sizes = np.array(kept + ([horizon + 1] if horizon else []), np.int64)
        self._one_hot = [size <= _ONE_HOT_UP_TO for size in kept] + ([False] if horizon else [])
        self._key = MEMORY_KEY
        self.space: spaces.Space[Any] = self._choose_space()

    def _choose_space(self) -> spaces.Space[Any]:
        base, sizes = self.base, self._sizes
        parts = base.spaces if isinstance(base, spaces.Tuple) else [base]
        self._form = "whole"
        if len(counted := [part for part in parts if isinstance(part, spaces.Discrete)]) == len(parts):
            self._offset = np.array([part.start for part in counted], np.int64)
            self._first = int(counted[0].start)
            self._form = "discrete" if isinstance(base, spaces.Discrete) else "whole"
            return spaces.MultiDiscrete([*(part.n for part in counted), *sizes])
        if not sizes.size:
            self._form = "same"
            return base
        if isinstance(base, spaces.MultiDiscrete):
            self._offset = base.start.ravel().astype(np.int64)
            return spaces.MultiDiscrete([*base.nvec.ravel(), *sizes])
        if isinstance(base, spaces.MultiBinary):
            self._offset = np.zeros(np.prod(base.shape), np.int64)
            return spaces.MultiDiscrete([*(self._offset + 2), *sizes])
        width = int(np.where(self._one_hot, sizes, 1).sum())
        if isinstance(base, spaces.Box) and len(base.shape) < 3:
            low, high = base.low.ravel(), base.high.ravel()
            if base.low.dtype.kind == "f":
                self._form = "features"
                low, high = (np.append(x, np.full(width, end, x.dtype)) for x, end in ((low, 0), (high, 1)))
                return spaces.Box(low, high, dtype=low.dtype.type)
            if len(base.shape) < 2 or base.dtype != np.uint8:  # otherwise a grey image
                self._offset = np.zeros(low.size, np.int64)
                return spaces.Box(np.append(low, 0 * sizes), np.append(high, sizes - 1), dtype=np.int64)
        self._form = "entry" if isinstance(base, spaces.Dict) else "pair"
        entries = dict(base.spaces) if isinstance(base, spaces.Dict) else {"observation": base}
        while self._key in entries:
            self._key += "_"
        return spaces.Dict({**entries, self._key: spaces.Box(0, 1, (width,), np.float32)})

    def memory(self, states: Sequence[int]) -> Any:
        """The monitors' part of an observation, which ``join`` completes. It can be kept and used again."""
        values = [states[i] for i in self._kept] + ([0] if self.horizon else [])
        if self._is_whole:
            return np.array([0] * len(self._offset) + values, np.int64)
        features: list[float] = []
        for value, size, one_hot in zip(values, self._sizes, self._one_hot, strict=True):
            features += [value == state for state in range(size)] if one_hot else [value / (size - 1)]
        return np.array(features, np.float32)

    @property
    def _is_whole(self) -> bool:
        return self._form in ("discrete", "whole")

    @property
    def offset(self) -> Any:
        """What is taken off the numbers of the base observation."""
        return self._offset if self._is_whole else np.array(0)

    @property
    def step_unit(self) -> int | None:
        """What the step number is divided by."""
        return 1 if self._is_whole else self.horizon

    def own_memory(self, states: Sequence[int]) -> Any:
        """``memory`` without the room for the base observation."""
        return self.memory(states)[len(self._offset) if self._is_whole else 0 :]

    def origin(self, path: tuple[Any, ...]) -> tuple[tuple[Any, ...] | None, bool]:
        """For one array of an observation: its path in the base one, if any, and whether memory follows."""
        if self._form not in ("entry", "pair"):
            return path, self._form != "same"
        return (None, True) if path == (self._key,) else (path[self._form == "pair" :], False)

    def of(self, observation: Any, states: Sequence[int], step: int) -> Any:
        """The product's observation, given the monitors' states."""
        return self.join(observation, self.memory(states), step)

    def join(self, observation: Any, memory: Any, step: int) -> Any:
        """The product's observation. It shares no buffer with its arguments."""
        form, joined = self._form, memory.copy()
        if form == "discrete" or form == "whole":
            if form == "discrete":
                joined[0] = observation - self._first
            else:
                joined[: len(self._offset)] = np.ravel(observation) - self._offset
            if self.horizon:
                joined[-1] = step
            return joined
        if form == "same":
            return snapshot(observation)
        if self.horizon:
            joined[-1] = step / self.horizon
        if form == "features":
            return np.concatenate((np.ravel(observation), joined), dtype=self.space.dtype)
        entries = snapshot(observation) if form == "entry" else {"observation": snapshot(observation)}
        return {**entries, self._key: joined}

    def split(self, joined: Any) -> tuple[Any, tuple[int, ...], int]:
        """The base observation, the joint monitor state and the step number (0 without a horizon)."""
        if self._form == "same":
            return joined, (0,) * self._n_monitors, 0
        if self._is_whole:
            width = len(self._offset)
            observation, values = typed(self.base, joined[:width] + self._offset), list(joined[width:])
        elif self._form == "features":
            width = spaces.flatdim(self.base)
            observation, values = typed(self.base, joined[:width]), self._decode(joined[width:])
        else:
            rest = {name: part for name, part in joined.items() if name != self._key}
            observation = rest if self._form == "entry" else rest["observation"]
            values = self._decode(joined[self._key])
        states = dict(zip(self._kept, map(int, values), strict=False))
        step = int(values[-1]) if self.horizon else 0
        return observation, tuple(states.get(i, 0) for i in range(self._n_monitors)), step

    def _decode(self, features: Any) -> list[int]:
        values, at = [], 0
        for size, one_hot in zip(self._sizes, self._one_hot, strict=True):
            values.append(
                int(features[at : at + size].argmax() if one_hot else round(features[at] * (size - 1)))
            )
            at += size if one_hot else 1
        return values
