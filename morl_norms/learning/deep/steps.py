"""The product as a deep learner sees it, and the record of its steps.

Steps are kept with their vector rewards, so those taken under some weights teach under any others.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from morl_norms.environment.failures import users_code
from morl_norms.learning.deep.encoding import Row, Rows
from morl_norms.learning.deep.policy import as_action, n_outputs
from morl_norms.learning.policies.episodes import LONGEST, Totals
from morl_norms.learning.saved import archive
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.problem import Problem, make
from morl_norms.progress import announce

_KINDS = (np.float32, np.int32, np.float32, np.float32, np.bool_, np.bool_)


@dataclass(frozen=True, eq=False)
class Steps:
    """The first axis is time. Where copies of the environment run side by side, the second is the copy."""

    before: Row
    action: Indices
    """Counted from 0; always 0 where actions are continuous, since those are not replayed."""
    reward: Row
    """The task, and minus each objective's violations."""
    after: Row
    terminated: Mask
    last: Mask
    """Whether the next step, if any, is of another episode."""

    @classmethod
    def of(cls, record: Sequence[tuple[Any, ...]], *shape: int) -> Steps:
        columns = (np.array(*each) for each in zip(zip(*record, strict=True), _KINDS, strict=True))
        return cls(*(column.reshape(-1, *shape, *column.shape[1:]) for column in columns))

    @classmethod
    def empty(cls, problem: Problem, *shape: int) -> Steps:
        row, reward = (*shape, len(Rows(problem).low)), (*shape, 1 + len(problem.objectives))
        return cls(*map(np.zeros, (row, shape, reward, row, shape, shape), _KINDS, strict=True))

    def __len__(self) -> int:
        return len(self.action)

    def packed(self) -> dict[str, NDArray[Any]]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def unpacked(cls, arrays: Mapping[str, NDArray[Any]], problem: Problem) -> Steps:
        like, below = cls.empty(problem, *arrays["action"].shape).packed(), {"action": n_outputs(problem)}
        return cls(
            *(
                archive.checked(arrays[name], array.dtype.type, array.shape, below.get(name))
                for name, array in like.items()
            )
        )


class Copy:
    """One copy of the product, with observations as rows of numbers, and its episode so far."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.product, self._rows = problem, make(problem), Rows(problem)
        self._task, self._longest = problem.task_vector, problem.longest_episode or LONGEST
        self.product.episode.stop_at(self._longest)
        self._discrete, n = isinstance(self.product.action_space, spaces.Discrete), n_outputs(problem)
        self.action_space = spaces.Discrete(n) if self._discrete else spaces.Box(-1, 1, (n,))
        self.is_shared = self.product.env.unwrapped is problem.env.unwrapped
        """Whether the environment cannot be copied, so that there can be only one of these at a time."""
        self.actions: list[Any] = []
        self._rewards: list[Floats] = []

    def _see(self, observation: Any) -> None:
        self.mask = self.product.action_masks() if self._rows.n_masked else None
        self.row = self._rows(observation, self.mask)

    def reset(self, seed: int | None) -> None:
        self.actions, self._rewards = [], []
        self._see(self.product.reset(seed=seed)[0])

    def step(self, action: Any) -> tuple[Row, int, Floats, Row, bool, bool]:
        """One entry of ``Steps``."""
        product, before, n_task = self.product, self.row, len(self._task)
        observation, whole, terminated, truncated, _ = product.step(as_action(product.action_space, action))
        self._see(observation)
        self.actions.append(action)
        self._rewards.append(whole)
        vector = whole if n_task == 1 else np.append(whole[:n_task] @ self._task, whole[n_task:])
        last = terminated or truncated or len(self.actions) >= self._longest
        return before, action if self._discrete else 0, vector, self.row, terminated, last

    def totals(self, terminated: bool) -> Totals:
        return Totals.of(self.problem, self._rewards, terminated, 0, False)

    def close(self) -> None:
        self.product.close()


def at_random(problem: Problem, n: int, seed: int) -> Steps:
    """Steps with random allowed actions, which show the sizes of observations and rewards."""
    record = []
    with closing(Copy(problem)) as copy, users_code("the environment"):
        copy.reset(seed)
        copy.action_space.seed(seed)
        for step in range(n):
            if step % 100 == 0:
                announce("Taking random steps", step, n)
            record.append(copy.step(random_action(copy.action_space, copy.mask)))
            if record[-1][-1]:
                copy.reset(None)
    return Steps.of(record)


def random_action(space: spaces.Space[Any], mask: Mask | None) -> Any:
    return space.sample() if mask is None else space.sample(mask.astype(np.int8))
