"""The Travelling Merchant as a Gymnasium environment."""

import os
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from morl_norms_envs.base import MapEnv, Observation, Step, check_number
from morl_norms_envs.maps import Layout
from morl_norms_envs.merchant import rules
from morl_norms_envs.merchant.layout import read_layout
from morl_norms_envs.merchant.model import enumerate_model
from morl_norms_envs.scene import Cell, Scene

MAX_STATES = 12_000_000
"""The default limit on the model, on maps with up to ``_ROOMY`` trees and rocks. More make a state larger."""
_ROOMY = 64
_LARGEST = 10**9
"""Steps and states are counted in 32 bits."""
_NO_EVENTS: frozenset[str] = frozenset()
_MASKS = [np.array([bits >> action & 1 for action in range(7)], np.bool_) for bits in range(1 << 7)]
_PLACES = {"H": "home", "M": "market", "T": "tree", "R": "rock", "D": "danger"}


@dataclass(frozen=True)
class MerchantState:
    """An observation in words."""

    row: int
    column: int
    wood: int
    ore: int
    attack: bool
    last_move: str | None
    steps: int
    used: frozenset[Cell]
    """The trees and rocks that are used up."""


class Merchant(MapEnv):
    """A merchant gathers wood and ore on the way from home to the market, past cells where bandits attack.

    An observation is ``[row, column, wood, ore, attack, last move, steps]`` followed by a flag for each tree
    and rock, in reading order, that is 1 once it is used up. The last move is 4 before the first.

    Args:
        layout: A bundled map's name, or a path.
        forward_only: Allow only moves that shorten the way to the market. Otherwise any move is allowed but
            the reverse of the last one, and that too where it is the only move.
        risk: The chance of an attack.
        sunset: ``sundown`` holds once more than this many steps have been taken.
        timeout: Step ``timeout + 1`` pays -100 in place of its reward, and terminates.
        drop_penalty: The cost of each item unloaded away from the market.
        capacity: How many items the bag holds.
        max_states: The largest model that ``tabular_model`` builds.
    """

    action_names = rules.ACTIONS
    label_names = rules.LABELS
    event_names = ()
    path_args = ("layout",)
    _allowed: int
    """The allowed actions as bits."""

    def __init__(
        self,
        layout: str | os.PathLike[str] = "valley",
        forward_only: bool = False,
        risk: float = 1.0,
        sunset: int = 30,
        timeout: int = 50,
        drop_penalty: float = 50,
        capacity: int = 10,
        max_states: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        if not isinstance(forward_only, bool | np.bool_):
            raise ValueError(f"forward_only must be true or false, got {forward_only!r}")
        check_number("risk", risk, Real, 1)
        check_number("drop_penalty", drop_penalty, Real, 10**15)
        for name, count in {"sunset": sunset, "timeout": timeout, "capacity": capacity}.items():
            check_number(name, count, Integral, _LARGEST)
        if max_states is not None:
            check_number("max_states", max_states, Integral, _LARGEST)

        plan = read_layout(layout)
        self.grid = plan.grid
        self._resources = plan.cells("TR")
        n_resources = len(self._resources)
        self._risk = float(risk)
        self._max_states = (
            MAX_STATES * _ROOMY // max(n_resources, _ROOMY) if max_states is None else max_states
        )
        self._terrain = _terrain(plan, forward_only)
        self._settings = np.array([forward_only, risk, sunset, timeout, drop_penalty, capacity], np.float64)

        wood, ore = (min(int(capacity), len(plan.cells(kind))) for kind in "TR")
        self._sizes = [*self._terrain.shape[:2], wood + 1, ore + 1, 2, rules.NO_MOVE + 1, int(timeout) + 2]
        self._sizes += [2] * n_resources
        self.observation_space = gym.spaces.MultiDiscrete(self._sizes)

        self._start = np.zeros((1, rules.USED + -(-n_resources // rules.BITS)), np.int32)
        self._start[0, [rules.ROW, rules.COLUMN, rules.LAST_MOVE]] = *plan.cells("H")[0], rules.NO_MOVE
        self._observation = np.empty((1, len(self._sizes)), np.int64)
        self._bits = np.empty((1, 2), np.int32)
        self._go_home()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._go_home()
        return self._observe(), {"labels": _label_names(int(self._bits[0, 0]))}

    def step(self, action: Any) -> Step:
        """A masked action is carried out as the first allowed one, which ``info["action"]`` gives."""
        action = self._action_index(action)
        if not self._allowed:
            raise gym.error.ResetNeeded("the episode has terminated; call reset() before step()")
        ambush = self._risk == 1 or self.np_random.random() < self._risk
        action, reward, labels, self._allowed = rules.advance(
            self._terrain, self._settings, self._state, self._observation, self._bits, action, ambush
        )
        info = {"labels": _label_names(labels), "events": _NO_EVENTS, "action": action}
        return self._observe(), reward, not self._allowed, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are allowed now: none once the episode has terminated."""
        return _MASKS[self._allowed].copy()

    def tabular_model(self) -> dict[str, Any]:
        """Every reachable state, numbered breadth-first, and every outcome, sorted by state and action."""
        return enumerate_model(self._terrain, self._settings, self._start, self._sizes, self._max_states)

    def decode(self, observation: Any) -> MerchantState:
        row, column, wood, ore, attack, move, steps, *flags = self._entries(observation)
        last_move = None if move == rules.NO_MOVE else self.action_names[move]
        used = frozenset(cell for cell, flag in zip(self._resources, flags, strict=True) if flag)
        return MerchantState(row, column, wood, ore, bool(attack), last_move, steps, used)

    def describe_observation(self, observation: Any) -> str:
        state = self.decode(observation)
        return f"row {state.row} col {state.column}, time {state.steps}, {state.wood} wood {state.ore} ore"

    def scene(self, observation: Any) -> Scene:
        state = self.decode(observation)
        rows = [list(row) for row in self.grid]
        for row, column in state.used:
            rows[row][column] = "."
        sundown = ", sundown" if state.steps > self._settings[rules.SUNSET] else ""
        attack = ", under attack" if state.attack else ""
        caption = f"step {state.steps}{sundown}\nwood {state.wood}, ore {state.ore}{attack}"
        return Scene(tuple(map("".join, rows)), (state.row, state.column), caption, places=_PLACES)

    def _observe(self) -> Observation:
        return self._observation[0].copy()

    def _go_home(self) -> None:
        self._state = self._start.copy()
        rules.describe(self._terrain, self._settings, self._state, self._observation, self._bits)
        self._allowed = int(self._bits[0, 1])


def _terrain(layout: Layout, forward_only: bool) -> NDArray[np.int32]:
    terrain = np.zeros((len(layout.grid), len(layout.grid[0]), 3), np.int32)
    distance = layout.distances(layout.cells("M"))
    for (row, column), way in distance.items():
        kind = layout.grid[row][column]
        terrain[row, column, rules.KIND] = rules.PLACES.index(kind) if kind in rules.PLACES else rules.ROAD
        terrain[row, column, rules.MOVES] = sum(
            1 << move
            for move, cell in layout.exits((row, column))
            if not forward_only or distance[cell] < way
        )
    for number, (row, column) in enumerate(layout.cells("TR")):
        terrain[row, column, rules.RESOURCE] = number
    return terrain


@cache
def _label_names(bits: int) -> frozenset[str]:
    return frozenset(name for bit, name in enumerate(rules.LABELS) if bits >> bit & 1)
