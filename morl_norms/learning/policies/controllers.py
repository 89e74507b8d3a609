"""A user's own controller: under evaluation, or as a policy's fallback."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.environment.atoms import UserFunction
from morl_norms.environment.failures import NoModel, users_code
from morl_norms.environment.making import declared
from morl_norms.environment.observations import in_words, key_of, snapshot, typed
from morl_norms.errors import InputError
from morl_norms.learning.policies.protocol import Chances
from morl_norms.planning.model import Mask
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.product.tracker import Tracker
from morl_norms.sources.labelling import NoInfo


class _MaskAlone(NoInfo):
    """All that a model knows of ``info``. A look at anything else is noticed."""

    def __getitem__(self, key: str) -> Any:
        return dict.__getitem__(self, key) if key == "action_mask" else super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key == "action_mask" else super().get(key, default)

    def __bool__(self) -> bool:
        return True


def product_observation(problem: Problem, product: Product, state: int) -> Any:
    """A state of the model as ``make(problem)`` shows it."""
    seen = typed(problem.env.observation_space, product.base_observation(state))
    return problem.layout.of(seen, product.monitor_states(state), int(product.step_number[state]))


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
        self.problem, self.function, self._on_product, self._place = problem, function, on_product, place
        self._call = UserFunction(place, function, ("obs", "info"))
        self._answers: dict[Hashable, Any] | None = {} if pure else None
        self._episode: tuple[Tracker, int] | None = None
        self._own_mask = False
        """Whether the environment was seen to put an ``action_mask`` of its own in ``info``."""

    def on(self, problem: Problem) -> Controller:
        return self

    @property
    def plans(self) -> list[tuple[float, Controller]]:
        return [(1.0, self)]

    def seeded(self, seed: int) -> Controller:
        return self

    def with_fallback(self, fallback: Any) -> Controller:
        if fallback is not None:
            raise InputError(
                "fallback is for the states that a policy has not learned, but this is a function"
            )
        return self

    def _ask(self, observation: Any, info: Mapping[str, Any]) -> Any:
        action, space = self._call(observation, info), self.problem.env.action_space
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

    def __call__(self, observation: Any, info: Mapping[str, Any], mask: Any) -> Any:
        """The action after a real step. ``mask`` is ``None`` if nobody said which actions are allowed."""
        n_actions = self.problem.observer.n_actions
        if mask is None and n_actions and declared(self.problem.env, "action_masks") is None:
            mask = np.ones(n_actions, np.bool_)
        return self._ask(observation, info if mask is None else {"action_mask": mask, **info})

    def watch(self, episode: Tracker) -> None:
        """Take note of a real step, whoever acts on it."""
        self._own_mask |= "action_mask" in episode.info
        if self._episode != (episode, episode.episodes):
            self._episode = episode, episode.episodes
            with users_code(f"{self._place}'s reset()"):
                getattr(self.function, "reset", lambda: None)()

    def act(self, episode: Tracker, mask: Any) -> tuple[Any, bool]:
        self.watch(episode)
        seen = snapshot(episode.observation)
        if self._on_product:
            seen = self.problem.layout.of(seen, episode.monitors, episode.steps)
        return self(seen, episode.info, mask), True

    def planned(self, product: Product, state: int, mask: Mask) -> tuple[Chances, bool]:
        """Only a pure one can tell, and only after real steps have given it the chance to show otherwise."""
        if self._answers is None or self._episode is None:
            raise NoModel
        problem = self.problem
        seen = typed(problem.env.observation_space, product.base_observation(state))
        info = NoInfo() if self._own_mask else _MaskAlone(action_mask=mask.copy())
        try:
            asked = product_observation(problem, product, state) if self._on_product else seen
            action = self._ask(asked, info) - problem.observer.first_action
        except InputError:
            if not info.read:
                raise
        if info.read or not mask[action]:  # no model covers a masked action
            raise NoModel
        return {action: 1.0}, True
