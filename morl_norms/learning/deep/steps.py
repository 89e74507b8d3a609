"""The product as a deep learner sees it, and the record of its steps.

Steps are kept with their vector rewards, so those taken under some weights teach under any others.
"""

import copy
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, fields
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from morl_norms.environment.failures import users_code
from morl_norms.learning.deep.encoding import Encoding, Row, Rows
from morl_norms.learning.deep.policy import as_action, n_outputs
from morl_norms.learning.policies.episodes import LONGEST, Act
from morl_norms.learning.saved import archive
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.problem import Problem, make
from morl_norms.progress import announce


@dataclass(frozen=True, eq=False)
class Steps:
    before: Row
    action: Indices
    """Counted from 0; always 0 where actions are continuous, since those are not replayed."""
    reward: Row
    """The task, and minus each objective's violations."""
    after: Row
    terminated: Mask

    @classmethod
    def of(cls, record: list[tuple[Any, ...]]) -> "Steps":
        kinds = (np.float32, np.int32, np.float32, np.float32, np.bool_)
        return cls(
            *(np.array(each, kind) for each, kind in zip(zip(*record, strict=True), kinds, strict=True))
        )

    def __len__(self) -> int:
        return len(self.action)

    def packed(self) -> dict[str, NDArray[Any]]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def unpacked(cls, arrays: Mapping[str, NDArray[Any]], problem: Problem) -> "Steps":
        n, width = len(arrays["action"]), len(Rows(problem).low)
        return cls(
            archive.checked(arrays["before"], np.float32, (n, width)),
            archive.checked(arrays["action"], np.int32, (n,), n_outputs(problem)),
            archive.checked(arrays["reward"], np.float32, (n, 1 + len(problem.objectives))),
            archive.checked(arrays["after"], np.float32, (n, width)),
            archive.checked(arrays["terminated"], np.bool_, (n,)),
        )

    def then(self, later: "Steps", most: int) -> "Steps":
        """These and the later ones, thinned out evenly if they are more than ``most``."""
        total = len(self) + len(later)
        kept = np.arange(min(total, most)) * total // min(total, most)
        pairs = zip(self.packed().values(), later.packed().values(), strict=True)
        return Steps(*(np.concatenate(pair)[kept] for pair in pairs))


class Encoded(gym.Env[Any, Any]):
    """The product with a network's inputs as observations, and the reward times ``mix``."""

    def __init__(
        self, problem: Problem, encoding: Encoding | None, mix: Floats, record: list[tuple[Any, ...]] | None
    ) -> None:
        """Without an ``encoding`` it gives plain rows. Steps are appended to ``record``."""
        self.product, self._rows, self._encoding = make(problem), Rows(problem), encoding
        self._task, self._mix, self._record = problem.task_vector, mix, record
        self._longest = problem.longest_episode or LONGEST
        self.product.episode.stop_at(self._longest)
        width = encoding.width if encoding else len(self._rows.low)
        self.observation_space = spaces.Box(-np.inf, np.inf, (width,))
        self._discrete, n = isinstance(self.product.action_space, spaces.Discrete), n_outputs(problem)
        self.action_space = spaces.Discrete(n) if self._discrete else spaces.Box(-1, 1, (n,))
        self.is_shared = self.product.env.unwrapped is problem.env.unwrapped
        """Whether the environment cannot be copied, so that there can be only one of these at a time."""

    def _see(self, observation: Any) -> Row:
        self._mask = self.product.action_masks() if self._rows.n_masked else None
        self._row = self._rows(observation, self._mask)
        return self._encoding(self._row) if self._encoding else self._row

    def action_masks(self) -> Mask | None:
        return self._mask

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        with users_code("the environment"):
            return self._see(self.product.reset(seed=seed)[0]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        product, before, n_task = self.product, self._row, len(self._task)
        with users_code("the environment"):
            observation, whole, terminated, truncated, info = product.step(
                as_action(product.action_space, action)
            )
            inputs = self._see(observation)
        vector = whole if n_task == 1 else np.append(whole[:n_task] @ self._task, whole[n_task:])
        if self._record is not None:
            self._record.append((before, action if self._discrete else 0, vector, self._row, terminated))
        truncated = truncated or (product.episode.steps >= self._longest and not terminated)
        return (
            inputs,
            float(vector @ self._mix),
            terminated,
            truncated,
            {"violated": info["violated"], "vector_reward": whole},
        )

    def close(self) -> None:
        self.product.close()


def at_random(problem: Problem, n: int, seed: int) -> Steps:
    """Steps with random allowed actions, which show the sizes of observations and rewards."""
    record: list[tuple[Any, ...]] = []
    with closing(Encoded(problem, None, np.zeros(1 + len(problem.objectives)), record)) as env:
        env.reset(seed=seed)
        env.action_space.seed(seed)
        for step in range(n):
            if step % 100 == 0:
                announce("Taking random steps", step, n)
            if any(env.step(_random_action(env.action_space, env.action_masks()))[2:4]):
                env.reset()
    return Steps.of(record)


def randomly(problem: Problem, seed: int) -> Act:
    space, masked = copy.deepcopy(problem.env.action_space), Rows(problem).n_masked
    space.seed(seed)
    return lambda episode, mask: (_random_action(space, mask if masked else None), True)


def _random_action(space: spaces.Space[Any], mask: Mask | None) -> Any:
    return space.sample() if mask is None else space.sample(mask.astype(np.int8))
