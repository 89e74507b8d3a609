"""The product as a Gymnasium environment."""

import copy
import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from morl_norms.errors import InputError
from morl_norms.planning.model import Floats, Mask
from morl_norms.product.atoms import MEMO_SIZE, NOTHING
from morl_norms.product.base import Base
from morl_norms.product.environments import declared, time_limit
from morl_norms.product.observations import ObservationLayout, snapshot
from morl_norms.product.reader import Reader


class ProductEnv(gym.Env[Any, Any]):
    """An environment with the monitors of its norms. ``make`` makes one from a problem.

    It holds the base environment instead of wrapping it, since MO-Gymnasium's tools take ``reward_space``
    from ``unwrapped``. The reward is the task's components and then minus each objective's violations, or with
    ``weights``, which has an entry for each of those, their weighted sum.
    """

    def __init__(
        self,
        base: Base,
        reader: Reader,
        layout: ObservationLayout,
        reward_names: tuple[str, ...],
        weights: Floats | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.env = env = base.new_env(render_mode)
        self.observer, self.reader, self.weights = base.observer, reader, weights
        self.layout, self.horizon = layout, layout.horizon
        self.observation_space, self.action_space = copy.deepcopy(layout.space), env.action_space
        self.metadata, self.render_mode = env.metadata, env.render_mode
        self.action_names, self.reward_names = base.observer.action_names, reward_names
        if weights is None:
            high = np.where(np.arange(len(reward_names)) < reader.n_task, np.inf, 0)
            self.reward_space = spaces.Box(np.full(len(high), -np.inf), high, dtype=np.float64)
            self.reward_dim = len(reward_names)
        self._shared = base if env.unwrapped is base.env.unwrapped else None
        self._masks = declared(env, "action_masks")
        self._time_limit = time_limit(env) or math.inf
        self._memories: dict[tuple[int, ...], Any] = {}
        self.base_observation: Any = None
        self.labels, self.monitor_states, self.steps = NOTHING, reader.initial, 0
        self._running = False

    def _observe(self, observation: Any) -> Any:
        self.base_observation = snapshot(observation) if self.observer.reads_before else observation
        memory = self._memories.get(self.monitor_states)
        if memory is None:
            if len(self._memories) >= MEMO_SIZE:
                self._memories.clear()
            memory = self._memories[self.monitor_states] = self.layout.memory(self.monitor_states)
        return self.layout.join(observation, memory, self.steps)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        if self._shared is not None:
            self._shared.user = self
        observation, info = self.env.reset(seed=seed, options=options)
        self.labels = self.observer.start(observation, info)
        self.monitor_states, self.steps, self._running = self.reader.initial, 0, True
        return self._observe(observation), {**info, "violated": {}, "excused": {}}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("call reset() before the first step, and after an episode terminates")
        if self._shared is not None and self._shared.user is not self:
            raise InputError(
                "the environment was reset elsewhere in mid-episode. It cannot be copied, or the problem's "
                "functions hold on to it; give the problem a function that makes one, and read labels from info"
            )
        observation, reward, terminated, truncated, info = self.env.step(action)
        carried_out, events, labels = self.observer.step(
            self.base_observation, action, reward, observation, info
        )
        self.steps += 1
        ends = bool(terminated) or self.steps == self.horizon
        move = self.reader.read(self.monitor_states, self.labels, carried_out, events, labels, ends)
        self.labels, self.monitor_states = labels, move.states
        if self.horizon and self.steps >= self._time_limit:
            truncated = False  # the horizon takes the time limit's place
        self._running = not move.terminated
        vector = self.reader.reward(move, reward)
        info = {**info, "violated": move.violated.copy(), "excused": move.excused.copy()}
        if self.weights is None:
            return self._observe(observation), vector, move.terminated, bool(truncated), info
        info["vector_reward"] = vector
        return (
            self._observe(observation),
            float(vector.dot(self.weights)),
            move.terminated,
            bool(truncated),
            info,
        )

    def action_masks(self) -> Mask:
        """Which actions are allowed now: all, unless the base environment has ``action_masks()``."""
        if self._masks is not None:
            return np.array(self._masks(), np.bool_)
        if not self.observer.n_actions:
            raise InputError(f"there are no masks for the actions {self.action_space}")
        return np.ones(self.observer.n_actions, np.bool_)

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        if self._shared is None:
            self.env.close()
