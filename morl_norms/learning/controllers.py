"""A user's own controller: under evaluation, or as a policy's fallback."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.errors import InputError
from morl_norms.planning.model import Mask
from morl_norms.problem import Problem
from morl_norms.product.atoms import UserFunction
from morl_norms.product.environments import declared
from morl_norms.product.failures import NoModel, users_code
from morl_norms.product.labelling import NoInfo
from morl_norms.product.live import ProductEnv
from morl_norms.product.observations import in_words, key_of, snapshot, typed
from morl_norms.product.planned import Product


class _MaskAlone(NoInfo):
    """All that a model knows of ``info``. A look at anything else is noticed."""

    def __init__(self, mask: Mask) -> None:
        self._mask = mask

    def __getitem__(self, key: str) -> Any:
        return self._mask if key == "action_mask" else super().__getitem__(key)

    def __bool__(self) -> bool:
        return True


class Controller:
    """Calls ``function(obs)`` or ``function(obs, info)``, and its ``reset()`` before each episode if any."""

    def __init__(
        self,
        problem: Problem,
        function: Callable[..., Any],
        on_product: bool = False,
        pure: bool = False,
        place: str = "the controller",
    ) -> None:
        """One that is said to be ``pure`` is refused if it answers one observation in two ways."""
        self._problem, self._on_product, self._place = problem, on_product, place
        self._function = UserFunction(place, function, ("obs", "info"))
        self._reset = getattr(function, "reset", None)
        self._answers: dict[Hashable, Any] | None = {} if pure else None
        self._own_mask = False
        """Whether the environment was seen to put an ``action_mask`` of its own in ``info``."""

    def _ask(self, observation: Any, info: Mapping[str, Any]) -> Any:
        action, space = self._function(observation, info), self._problem.env.action_space
        if isinstance(space, spaces.Discrete):
            number = action.item() if getattr(action, "shape", None) in ((), (1,)) else action
            if not isinstance(number, int) or not space.start <= number < space.start + space.n:
                raise InputError(
                    f"{self._place}, at observation {in_words(observation)}: "
                    f"{action!r} is no action of {space}"
                )
            action = int(number)
        if self._answers is not None and self._answers.setdefault(
            key_of(observation), key_of(action)
        ) != key_of(action):
            raise InputError(
                f"{self._place} gave two actions at observation {in_words(observation)}, so it is not "
                "deterministic; leave out deterministic=True to sample it"
            )
        return action

    def reset(self) -> None:
        if self._reset is not None:
            with users_code(f"{self._place}'s reset()"):
                self._reset()

    def __call__(self, observation: Any, info: Mapping[str, Any], mask: Any) -> Any:
        """The action after a real step. ``mask`` is ``None`` if nobody said which actions are allowed."""
        n_actions = self._problem.observer.n_actions
        if mask is None and n_actions and declared(self._problem.env, "action_masks") is None:
            mask = np.ones(n_actions, np.bool_)
        return self._ask(observation, info if mask is None else {"action_mask": mask, **info})

    def watch(self, env: ProductEnv, info: Mapping[str, Any]) -> None:
        """Take note of a real step, whoever acts on it."""
        self._own_mask |= "action_mask" in info
        if env.steps == 0:
            self.reset()

    def live(self, env: ProductEnv, observation: Any, info: Mapping[str, Any]) -> Any:
        seen = observation if self._on_product else snapshot(env.base_observation)
        return self(seen, info, env.action_masks() if env.observer.n_actions else None)

    def act(self, env: ProductEnv, observation: Any, info: Mapping[str, Any]) -> tuple[Any, bool]:
        """As ``episodes.sampled`` asks."""
        self.watch(env, info)
        return self.live(env, observation, info), True

    def planned(self, product: Product, state: int, mask: Mask) -> int:
        """The action in a state of the model, counted from 0. It must have watched real steps first.

        Raises ``NoModel`` if it reads what only real steps can tell, or takes a masked action.
        """
        problem = self._problem
        seen = typed(problem.env.observation_space, product.base_observation(state))
        if self._on_product:
            memory = problem.layout.memory(product.monitor_states(state))
            seen = problem.layout.join(seen, memory, int(product.step_number[state]))
        info = NoInfo() if self._own_mask else _MaskAlone(mask.copy())
        try:
            action = self._ask(seen, info) - problem.observer.first_action
        except InputError:
            if not info.read:
                raise
        if info.read or not mask[action]:
            raise NoModel
        return action
