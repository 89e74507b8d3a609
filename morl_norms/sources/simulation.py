"""An environment that plays a transition table, for problems that are given as a model alone."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from morl_norms.errors import InputError
from morl_norms.planning.model import Floats, Mask
from morl_norms.sources.outcomes import numbers
from morl_norms.sources.table import BaseTable, holding


def _observation_space(table: BaseTable) -> spaces.Space[Any]:
    if table.observations is None:
        return spaces.Discrete(table.n_states)
    numbers("observations", table.observations)
    seen = np.asarray(table.observations)
    if seen.dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, seen.shape[1:], seen.dtype.type)
    seen = seen.astype(np.int64)
    if seen.ndim == 1:
        return spaces.Discrete(int(np.ptp(seen)) + 1, start=int(seen.min()))
    return spaces.MultiDiscrete(np.ptp(seen, axis=0) + 1, start=seen.min(axis=0))


class TableEnv(gym.Env[Any, Any]):
    """A masked action is carried out as the first allowed one, and ``info["action"]`` says so."""

    def __init__(self, table: BaseTable) -> None:
        self._table, self._state = table, 0
        self._start = np.cumsum(table.start)
        self._n_actions, self._as_given = table.n_actions, table.space is not None
        self.observation_space = _observation_space(table) if table.space is None else copy.copy(table.space)
        self.action_space = spaces.Discrete(self._n_actions)
        self.action_names, self.reward_names = table.action_names, table.reward_names
        self.label_names, self.event_names = tuple(table.labels), tuple(table.events)
        if (components := table.reward.shape[1]) > 1:
            self.reward_space = spaces.Box(-np.inf, np.inf, (components,), np.float64)

    def _draw(self, cumulative: Floats) -> int:
        return int(cumulative.searchsorted(self.np_random.random() * cumulative[-1], "right"))

    def _seen(self) -> Any:
        seen = self._table.observation(self._state)
        return np.array(seen) if isinstance(seen, list | tuple) and not self._as_given else seen

    def describe_observation(self, observation: Any) -> str:
        return self._table.describe(observation)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self._state = self._draw(self._start)
        return self._seen(), {"labels": tuple(sorted(holding(self._table.labels, self._state)))}

    def action_masks(self) -> Mask:
        allowed = np.zeros(self._n_actions, np.bool_)
        allowed[self._table.action[self._table.choices(self._state)]] = True
        return allowed

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        table = self._table
        if not (choices := table.choices(self._state)):
            raise table.dead_end(self._state)
        if not 0 <= action < self._n_actions:
            raise InputError(f"{action!r} is no action of {self.action_space}")
        choice = next((c for c in choices if table.action[c] == action), choices[0])
        outcomes = table.outcomes(choice)
        outcome = outcomes[self._draw(table.probability[outcomes.start : outcomes.stop].cumsum())]
        self._state = int(table.next_state[outcome])
        info = {
            "labels": tuple(sorted(holding(table.labels, self._state))),
            "events": tuple(sorted(holding(table.events, outcome))),
            "action": table.action_of(choice, outcome),
        }
        return self._seen(), table.reward_of(outcome), bool(table.terminated[outcome]), False, info
