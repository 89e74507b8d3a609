"""Small deterministic worlds whose whole state is the agent's cell, and whose episodes never terminate."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from morl_norms_envs.base import MapEnv, Observation, Step
from morl_norms_envs.scene import Cell, Scene

_OFFSETS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


@dataclass(frozen=True)
class Position:
    """Where an observation is on ``grid``."""

    row: int
    column: int


@dataclass(frozen=True)
class _Move:
    cell: Cell
    reward: float
    events: frozenset[str]


class GridWorld(MapEnv):
    """An observation is ``[x, y]``, from the bottom left. A move into a wall leaves the agent where it is.

    The rules are applied once, to fill a table of moves that both ``step`` and the model read.
    """

    action_names = tuple(_OFFSETS)
    home: Cell
    places: ClassVar[dict[str, str]]
    """The label of each kind of cell that has one."""
    partitions: frozenset[tuple[Cell, Cell]] = frozenset()
    """Thin walls between neighbouring cells, the upper or left cell first."""
    step_reward = 0.0

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.label_names = tuple(self.places.values())
        self.observation_space = gym.spaces.MultiDiscrete([len(self.grid[0]), len(self.grid)])
        self._cell = self.home
        self._moves: dict[Cell, list[_Move]] = {}
        self._labels: dict[Cell, frozenset[str]] = {}
        queue = [self.home]
        for cell in queue:
            if cell not in self._moves:
                kind = self.grid[cell[0]][cell[1]]
                self._labels[cell] = frozenset([self.places[kind]] if kind in self.places else [])
                self._moves[cell] = [self._move(cell, action) for action in self.action_names]
                queue += [move.cell for move in self._moves[cell]]

    @abstractmethod
    def _enter(self, kind: str, action: str) -> tuple[float, frozenset[str]]:
        """What entering a cell of this kind adds to ``step_reward``, and its events."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._cell = self.home
        return self._observe(), {"labels": self._labels[self._cell]}

    def step(self, action: Any) -> Step:
        action = self._action_index(action)
        move = self._moves[self._cell][action]
        self._cell = move.cell
        info = {"labels": self._labels[move.cell], "events": move.events, "action": action}
        return self._observe(), move.reward, False, False, info

    def tabular_model(self) -> dict[str, Any]:
        """Every reachable state, numbered breadth-first, and every outcome, sorted by state and action."""
        numbers = {cell: number for number, cell in enumerate(self._moves)}
        moves = [move for row in self._moves.values() for move in row]
        states, actions = np.divmod(np.arange(len(moves)), len(self.action_names))
        return {
            "state": states,
            "action": actions,
            "next_state": np.array([numbers[move.cell] for move in moves]),
            "probability": np.ones(len(moves)),
            "reward": np.array([move.reward for move in moves]),
            "terminated": np.zeros(len(moves), np.bool_),
            "start": np.array([cell == self.home for cell in numbers], np.float64),
            "labels": {
                name: np.array([name in self._labels[c] for c in numbers]) for name in self.label_names
            },
            "events": {name: np.array([name in move.events for move in moves]) for name in self.event_names},
            "observations": np.array([self._coordinates(cell) for cell in numbers]),
        }

    def decode(self, observation: Any) -> Position:
        x, y = self._entries(observation)
        return Position(len(self.grid) - 1 - y, x)

    def scene(self, observation: Any) -> Scene:
        position = self.decode(observation)
        names = {kind: label.removeprefix("at_") for kind, label in self.places.items()}
        return Scene(self.grid, (position.row, position.column), partitions=self.partitions, places=names)

    def _move(self, cell: Cell, action: str) -> _Move:
        down, right = _OFFSETS[action]
        row, column = target = cell[0] + down, cell[1] + right
        on_map = 0 <= row < len(self.grid) and 0 <= column < len(self.grid[0])
        if (
            not on_map
            or self.grid[row][column] == "X"
            or (min(cell, target), max(cell, target)) in self.partitions
        ):
            return _Move(cell, self.step_reward, frozenset())
        reward, events = self._enter(self.grid[row][column], action)
        return _Move(target, self.step_reward + reward, events)

    def _observe(self) -> Observation:
        return self._coordinates(self._cell)

    def _coordinates(self, cell: Cell) -> Observation:
        return np.array((cell[1], len(self.grid) - 1 - cell[0]), np.int64)
