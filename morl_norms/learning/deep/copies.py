"""Copies of the product that run side by side, as Stable-Baselines3's learners step them.

Each episode has a number, and a seed of its own from that. An episode under way can therefore be taken up
in another process, by playing its actions again.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from morl_norms.environment.failures import users_code
from morl_norms.learning.deep.encoding import Encoding, Row
from morl_norms.learning.deep.steps import Copy, Steps
from morl_norms.learning.policies.episodes import Totals
from morl_norms.learning.random_numbers import stream
from morl_norms.problem import Problem

_COPIES = 8


class Copies(VecEnv):
    """Its reward is 0. The learners take the vector rewards from ``taken``."""

    def __init__(self, problem: Problem, encoding: Encoding, seed: int) -> None:
        first = Copy(problem)
        self.copies = [first] if first.is_shared else [first, *(Copy(problem) for _ in range(_COPIES - 1))]
        self.encoding, self._first_seed = encoding, stream(seed, 6)
        self.numbers = np.arange(len(self.copies))
        """The number of each copy's episode."""
        self.finished: list[tuple[int, Totals]] = []
        """Episodes with their numbers, until someone takes them."""
        self._record: list[tuple[Any, ...]] = []
        super().__init__(len(self.copies), spaces.Box(-np.inf, np.inf, (encoding.width,)), first.action_space)
        self._replay([[]] * self.num_envs)

    def _replay(self, actions: list[Any]) -> None:
        with users_code("the environment"):
            for copy, number, own in zip(self.copies, self.numbers.tolist(), actions, strict=True):
                copy.reset(self._first_seed + number)
                for action in own:
                    # Chance that no seed governs can make the episode go another way.
                    if (copy.mask is not None and not copy.mask[action]) or copy.step(action)[-1]:
                        copy.reset(self._first_seed + number)
                        break

    def take_back(self) -> None:
        """Go on after others have run episodes, which they did on this environment if it is shared."""
        if self.copies[0].is_shared:
            self._replay([self.copies[0].actions])

    def reset(self) -> Row:
        return self.encoding(np.array([copy.row for copy in self.copies]))

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = list(actions) if actions.ndim > 1 else actions.tolist()

    def step_wait(self) -> tuple[Row, Row, NDArray[np.bool_], list[dict[str, Any]]]:
        ended = np.zeros(self.num_envs, np.bool_)
        with users_code("the environment"):
            for place, copy in enumerate(self.copies):
                self._record.append(step := copy.step(self._actions[place]))
                if step[-1]:
                    self.finished.append((int(self.numbers[place]), copy.totals(step[-2])))
                    self.numbers[place], ended[place] = self.numbers.max() + 1, True
                    copy.reset(self._first_seed + int(self.numbers[place]))
        return self.reset(), np.zeros(self.num_envs, np.float32), ended, [{}] * self.num_envs

    def taken(self) -> Steps:
        """The steps since this was last called."""
        record, self._record = self._record, []
        return Steps.of(record, self.num_envs)

    def packed(self) -> dict[str, NDArray[Any]]:
        actions = {f"actions{place}": np.array(copy.actions) for place, copy in enumerate(self.copies)}
        return {"numbers": self.numbers.copy(), **actions}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.numbers[:] = arrays["numbers"]
        self._replay([list(arrays[f"actions{place}"]) for place in range(self.num_envs)])

    def close(self) -> None:
        for copy in self.copies:
            copy.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None if attr_name == "render_mode" else getattr(c.product, attr_name) for c in self.copies]

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> list[Any]:
        """MaskablePPO asks for ``action_masks``, and nothing else is asked for."""
        return [copy.mask for copy in self.copies]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(attr_name)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
