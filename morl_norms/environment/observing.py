"""Letting the agent see attributes that an environment's observations leave out."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from morl_norms.checks import name_list
from morl_norms.environment.failures import users_code
from morl_norms.environment.making import Env, core, layers
from morl_norms.environment.streams import independent_copy
from morl_norms.errors import InputError, unknown

OWN = "observation"
"""The entry that holds the environment's own observation."""
Observed = Mapping[str, Callable[[Any], Any] | None]
"""Attributes, each with the function that picks out the part of it that matters, if not all does."""


def as_observed(given: Any) -> Observed:
    if not isinstance(given, Mapping):
        given = dict.fromkeys(name_list("observe", given))
    if stray := [name for name, part in given.items() if name == OWN or not (part is None or callable(part))]:
        raise InputError(
            f"observe takes attributes' names, or a function for each; got {stray[0]!r}: {given[stray[0]]!r}"
        )
    return given


class Observing(gym.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: Env, observed: Observed) -> None:
        super().__init__(env)
        self._observed = observed
        with users_code("the environment"):
            (trial := independent_copy(env)).reset(seed=0)
        known = {name for layer in layers(trial) for name in vars(layer)}
        if stray := observed.keys() - known:
            raise InputError(f"observe: {unknown('attribute', min(stray), known)}")
        self._shapes = {name: each.shape for name, each in self._parts(trial).items()}
        boxes = {name: spaces.Box(-np.inf, np.inf, shape, np.float64) for name, shape in self._shapes.items()}
        self.observation_space = spaces.Dict({OWN: env.observation_space, **boxes})

    def _parts(self, env: Env) -> dict[str, Any]:
        parts = {}
        for name, part in self._observed.items():
            value = env.get_wrapper_attr(name)
            try:
                shown = part(value) if part else -1 if value is None else value
                parts[name] = np.array(shown, np.float64).ravel()
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"observe: {name!r} must give numbers, and a function can make them of {value!r:.80}: "
                    f"{error}"
                ) from None
            if np.isnan(parts[name]).any():
                raise InputError(
                    f"observe: {name!r} must give numbers, and a function can make them of {value!r:.80}"
                )
        return parts

    def observation(self, observation: Any) -> Any:
        parts = self._parts(self.env)
        if stray := [name for name, each in parts.items() if each.shape != self._shapes[name]]:
            raise InputError(
                f"observe: {stray[0]!r} must always give as many numbers; give a function that does"
            )
        return {OWN: observation, **parts}


def observing(make: Callable[..., Env], observed: Observed, **keywords: Any) -> Env:
    """A new environment that shows these attributes. Its time limit and the like stay outermost."""
    env = make(**keywords)
    inner = core(env)
    outer = next((layer for layer in layers(env) if getattr(layer, "env", None) is inner), None)
    if not isinstance(outer, gym.Wrapper):
        return Observing(env, observed)
    outer.env = Observing(inner, observed)
    return env
