"""The product as a Gymnasium environment."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from morl_norms.checks import action_flags
from morl_norms.environment.atoms import remember
from morl_norms.environment.clocks import Lift
from morl_norms.environment.failures import has_a_sixth_value, raised
from morl_norms.environment.making import copy_env, declared
from morl_norms.environment.streams import seed_copy
from morl_norms.errors import InputError
from morl_norms.planning.model import Floats, Mask
from morl_norms.product.layout import ObservationLayout
from morl_norms.product.reader import Reader
from morl_norms.product.tracker import Tracker
from morl_norms.sources.base import Base


class ProductEnv(gym.Env[Any, Any]):
    """An environment with the monitors of its norms. ``make`` makes one from a problem.

    It holds the base environment instead of wrapping it, since MO-Gymnasium's tools take ``reward_space``
    from ``unwrapped``. The reward is the task's components and then minus each objective's violations; or,
    given one of ``weights`` for each of those, their weighted sum.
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
        self.episode, self._lift = Tracker(base.observer, reader, layout.horizon), Lift(env, layout.horizon)
        self._memories: dict[tuple[int, ...], Any] = {}
        self._scalars: dict[bytes, float] = {}
        self._running = False

    @property
    def np_random(self) -> np.random.Generator:
        """The base environment's generator, since the product draws nothing itself."""
        return self.env.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.env.np_random = generator

    @property
    def np_random_seed(self) -> int:
        return self.env.np_random_seed

    def _memory(self, states: tuple[int, ...]) -> Any:
        memory = self._memories.get(states)
        return remember(self._memories, states, self.layout.memory(states)) if memory is None else memory

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        if self._shared is not None:
            self._shared.user = self
        seed_copy(self.env, seed)
        observation, info = self.env.reset(seed=seed, options=options)
        self._lift()
        info = {**info, "violated": {}, "excused": {}, "episode_start": True}
        self.episode.begin(observation, info)
        self._running = True
        return self.layout.join(observation, self._memory(self.episode.monitors), 0), info

    def _require_reset(self) -> None:
        if not self._running:
            raise gym.error.ResetNeeded("call reset() before the first step, and after an episode terminates")

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if not self._running:
            self._require_reset()
        if self._shared is not None and self._shared.user is not self:
            raise InputError(
                "the environment was reset elsewhere in mid-episode. It is shared because it cannot be "
                "copied or the problem's functions hold on to it; give the problem a function that makes "
                "one, and read labels from obs and info"
            )
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
        except Exception as error:
            if has_a_sixth_value(error):
                raise InputError(f"the environment raised {raised(error)}") from error
            raise
        episode = self.episode
        (monitors, ends, _, violated, excused), vector = episode.step(
            action, observation, reward, terminated, truncated, info
        )
        self._running, truncated = not ends, bool(truncated and not episode.ends_at_truncation)
        info = episode.info = {**info, "violated": violated.copy(), "excused": excused.copy()}
        joined = self.layout.join(observation, self._memory(monitors), episode.steps)
        if self.weights is None:
            return joined, vector.copy(), ends, truncated, info
        if (scalar := self._scalars.get(key := vector.tobytes())) is None:
            scalar = remember(self._scalars, key, float(vector.dot(self.weights)))
        info["vector_reward"] = vector.copy()
        return joined, scalar, ends, truncated, info

    def action_masks(self) -> Mask:
        """Which actions are allowed now: all, unless the base environment has ``action_masks()``."""
        if self._masks is not None:
            return action_flags(self._masks(), self.observer.n_actions)
        if not self.observer.n_actions:
            raise InputError(f"there are no masks for the actions {self.action_space}")
        return np.ones(self.observer.n_actions, np.bool_)

    def __deepcopy__(self, memo: dict[int, Any]) -> ProductEnv:
        twin = memo[id(self)] = object.__new__(type(self))
        # The plain deep copy of an environment that uses EzPickle would lose its episode.
        copy_env(self.env, memo)
        memo.update(
            {id(part): part for part in (self.observer, self.reader, self.episode.memo, self._memories)}
        )
        vars(twin).update(copy.deepcopy({**vars(self), "_shared": None}, memo))
        return twin

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        if self._shared is None:
            self.env.close()
