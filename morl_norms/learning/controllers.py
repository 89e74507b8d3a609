"""A user's own controller, as evaluation drives it."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.errors import InputError
from morl_norms.learning.evaluation import Evaluation, exactly
from morl_norms.planning.model import Indices
from morl_norms.problem import Problem
from morl_norms.product.atoms import UserFunction
from morl_norms.product.failures import users_code
from morl_norms.product.live import ProductEnv
from morl_norms.product.observations import in_words, key_of, snapshot, typed
from morl_norms.product.table import holding


class Controller:
    """Calls ``function(obs)`` or ``function(obs, info)``, and its ``reset()`` before each episode if any."""

    def __init__(self, problem: Problem, function: Callable[..., Any], on_product: bool, pure: bool) -> None:
        """One that is said to be ``pure`` is refused if it answers one observation in two ways."""
        self._problem, self._on_product = problem, on_product
        self._function = UserFunction("the controller", function, ("obs", "info"))
        self._reset = getattr(function, "reset", None)
        self._answers: dict[Hashable, Any] | None = {} if pure else None

    def _ask(self, observation: Any, info: Mapping[str, Any]) -> Any:
        action, space = self._function(observation, info), self._problem.env.action_space
        if isinstance(space, spaces.Discrete):
            number = action.item() if getattr(action, "shape", None) in ((), (1,)) else action
            if not isinstance(number, int) or not space.start <= number < space.start + space.n:
                raise InputError(
                    f"the controller, at observation {in_words(observation)}: "
                    f"{action!r} is no action of {space}"
                )
            action = int(number)
        if self._answers is not None and self._answers.setdefault(
            key_of(observation), key_of(action)
        ) != key_of(action):
            raise InputError(
                f"the controller gave two actions at observation {in_words(observation)}, so it is not "
                "deterministic; leave out deterministic=True to sample it"
            )
        return action

    def act(self, env: ProductEnv, observation: Any, info: Mapping[str, Any]) -> tuple[Any, bool]:
        if env.steps == 0 and self._reset is not None:
            with users_code("the controller's reset()"):
                self._reset()
        if env.observer.n_actions:
            info = {"action_mask": env.action_masks(), **info}
        return self._ask(observation if self._on_product else snapshot(env.base_observation), info), True

    def exactly(self) -> Evaluation | None:
        """Its value on the problem's model; ``None`` if it takes a masked action, which no model covers."""
        problem, product, masked = self._problem, self._problem.product, []

        def choose(state: int, actions: Indices) -> tuple[int, bool]:
            seen = typed(problem.env.observation_space, product.base_observation(state))
            if self._on_product:
                memory = problem.layout.memory(product.monitor_states(state))
                seen = problem.layout.join(seen, memory, int(product.step_number[state]))
            mask = np.isin(np.arange(problem.observer.n_actions), actions)
            info = {"action_mask": mask, "labels": holding(product.table.labels, product.base_state[state])}
            action = self._ask(seen, info) - problem.observer.first_action
            masked.append(not mask[action])
            return action, True

        evaluation = exactly(problem, product, choose)
        return None if any(masked) else evaluation
