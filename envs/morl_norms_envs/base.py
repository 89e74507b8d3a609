"""What the bundled environments share: names for their atoms, checks of their input, and rendering."""

import operator
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from morl_norms_envs.scene import Scene

Observation = NDArray[np.int64]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]


def check_number(name: str, value: Any, kind: type, most: float) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not is_number or not 0 <= value <= most:
        number = "a whole number" if kind is Integral else "a number"
        raise ValueError(f"{name} must be {number} from 0 to {most:,}, got {value!r}")


class MapEnv(gym.Env[Observation, Any], ABC):
    """An agent on a map, which declares its actions, labels and events."""

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    action_names: tuple[str, ...]
    label_names: tuple[str, ...]
    event_names: tuple[str, ...]
    path_args: ClassVar[tuple[str, ...]] = ()
    """The constructor's arguments that may be paths."""
    grid: tuple[str, ...]
    """The map, one character a cell, the top row first."""

    def __init__(self, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise ValueError(f"render_mode must be 'ansi', 'rgb_array' or None, got {render_mode!r}")
        self.render_mode = render_mode
        self.action_space = gym.spaces.Discrete(len(self.action_names))

    @abstractmethod
    def scene(self, observation: Any) -> Scene:
        """What there is to see at an observation."""

    @abstractmethod
    def _observe(self) -> Observation:
        """The current observation, in an array of its own."""

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        scene = self.scene(self._observe())
        if self.render_mode == "ansi":
            return scene.text()
        from morl_norms_envs.drawing import picture

        return picture(scene)

    def _action_index(self, action: Any) -> int:
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < len(self.action_names):
            choices = ", ".join(f"{number} ({name})" for number, name in enumerate(self.action_names))
            raise ValueError(f"the action must be one of {choices}, got {action!r}")
        return index

    def _entries(self, observation: Any) -> list[int]:
        values = np.asarray(observation)
        if not self.observation_space.contains(values):
            raise ValueError(f"the observation must be in {self.observation_space}, got {observation!r}")
        return [int(value) for value in values]
