"""Norms and atoms with no environment, which is all that an audit needs."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import gymnasium as gym
from gymnasium import spaces

from morl_norms.checks import name_list
from morl_norms.errors import InputError
from morl_norms.problem import Problem


class NoEnvironment(gym.Env[Any, Any]):
    """Declares names, takes any observation, and cannot be run."""

    def __init__(self, actions: Sequence[str], names: Mapping[str, Sequence[str]]) -> None:
        self.observation_space = spaces.Space()
        self.action_space = spaces.Discrete(len(actions)) if actions else spaces.Space()
        self.label_names, self.event_names = names.get("labels"), names.get("events")

    def reset(self, **_: Any) -> NoReturn:
        raise InputError("the problem has no environment")


def without_environment(norms: Any, *, actions: Any = None, **settings: Any) -> Problem:
    """``settings`` are those of ``Problem``, but ``labels`` and ``events`` may be lists of names."""
    names = {}
    for kind in ("labels", "events"):
        rules = settings.get(kind)
        if isinstance(rules, list | tuple):
            names[kind] = name_list(kind, settings.pop(kind))
        elif isinstance(rules, Mapping):
            _check_no_lists(kind, rules)
    actions = name_list("actions", actions)
    settings = {"discount": 1.0, **settings, "max_runs": 0}
    return Problem(NoEnvironment(actions, names), norms, actions=actions or None, **settings)


def _check_no_lists(kind: str, rules: Mapping[str, Any]) -> None:
    """With no space to check them against, observations written in another way would just never match."""
    for name, rule in rules.items():
        if not (isinstance(rule, str) or callable(rule)):
            variable = "obs" if kind == "labels" else "next_obs"
            raise InputError(
                f"{kind[:-1]} {name!r} lists observations, which needs an environment; "
                f'write a comparison, such as "{variable} in [5, 7]"'
            )
