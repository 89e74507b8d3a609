"""Making a parallel environment, and presenting one of its agents as a Gymnasium environment."""

import copy
import importlib
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from morl_norms.checks import action_flags
from morl_norms.environment.making import as_limit, check_arguments, making, shortest
from morl_norms.environment.user_files import FileFunction, importing_from
from morl_norms.errors import InputError, unknown
from morl_norms.planning.model import Mask

Agent = Hashable
_DECLARED = ("action_names", "label_names", "event_names", "reward_names")
_CLOCKS = ("max_cycles", "max_episode_steps")


def parallel_class() -> Any:
    try:
        from pettingzoo import ParallelEnv
    except ModuleNotFoundError:
        raise InputError("many agents need the extra 'agents': pip install '.[agents]'") from None
    return ParallelEnv


def make_parallel(name: str, args: Mapping[str, Any], folder: Path | None = None, **more: Any) -> Any:
    """Call ``"module:function"`` or ``"file.py:function"``. A module alone means its ``parallel_env``."""
    with importing_from(folder), making(name):
        try:
            creator = find_creator(name, folder)
        except ModuleNotFoundError as error:
            if error.name == "pettingzoo" and error.__cause__ is None:
                parallel_class()
            raise InputError(f"cannot import {name}: {error}") from None
        check_arguments(name, creator, args)
        return creator(**{**copy.deepcopy(dict(args)), **more})


def find_creator(name: str, folder: Path | None) -> Any:
    module, _, function = name.rpartition(":") if ":" in name else (name, "", "parallel_env")
    if module.endswith(".py"):
        parallel_class()
        return FileFunction.named(f"{module}:{function}", folder or Path()).__wrapped__
    imported = importlib.import_module(module)
    if not hasattr(imported, function):
        raise InputError(f"{module}: {unknown('function', function, dir(imported))}")
    return getattr(imported, function)


def parts_of(env: Any) -> list[Any]:
    """The wrappers from the outside in, and last the environment itself."""
    parts = [env]
    while (inner := vars(parts[-1]).get("env", vars(parts[-1]).get("aec_env"))) is not None:
        if not hasattr(inner, "__dict__") or any(inner is part for part in parts):
            break  # an attribute that only shares the name
        parts.append(inner)
    return parts


def turns_of(env: Any) -> Any:
    """The environment inside ``turn_based_aec_to_parallel``, which ignores all but one agent's action."""
    from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper as converted

    return next((part.aec_env for part in parts_of(env) if isinstance(part, converted)), None)


class View(gym.Env[Any, Any]):
    """One agent's spaces and declarations. It hands on the step that it was last ``told`` of.

    So all that reads the steps of one agent reads those of many, unchanged.
    """

    def __init__(self, env: Any, agent: Agent, known_by: Mapping[str, Any]) -> None:
        """``known_by`` is what tells this environment from another, for the fingerprints of policies."""
        self.agent = agent
        self.observation_space = copy.deepcopy(env.observation_space(agent))
        self.action_space = copy.deepcopy(env.action_space(agent))
        self.spec = EnvSpec("morl_norms/Agent-v0", kwargs={**known_by, "agent": str(agent)})
        for name in (*_DECLARED, "reward_space"):
            value = getattr(env, name, getattr(env.unwrapped, name, None))
            if value is not None:
                own = value.get(agent) if isinstance(value, Mapping) else value
                setattr(self, name, own(agent) if callable(own) else own)
        clocks = (getattr(part, name, None) for part in parts_of(env) for name in _CLOCKS)
        self.max_episode_steps = shortest(*map(as_limit, clocks))
        self.idle_action = getattr(env.unwrapped, "idle_action", None)
        self._in_turns = turns_of(env) is not None
        self.told: tuple[Any, Any, bool, bool, dict[str, Any]] | None = None

    def _told(self) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self.told is None:
            raise InputError(
                f"{self.agent} cannot act without the other agents; problem.given({self.agent!r}, policies) "
                "is its problem when they follow those policies"
            )
        return self.told

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, *_, info = self._told()
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        return self._told()

    @property
    def waits(self) -> bool:
        """Whether it is another agent's turn, so that its only action is to idle."""
        return self._in_turns and self._told()[4]["active_agent"] != self.agent

    def action_masks(self) -> Mask:
        """PettingZoo's ``action_mask``, from the observation or from ``info``."""
        if not isinstance(space := self.action_space, spaces.Discrete):
            raise InputError(f"there are no masks for the actions {space}")
        observation, *_, info = self._told()
        if self.waits:
            return np.arange(space.n) == (0 if self.idle_action is None else self.idle_action - space.start)
        holder = observation if isinstance(observation, dict) and "action_mask" in observation else info
        mask = holder.get("action_mask")
        return np.ones(space.n, np.bool_) if mask is None else action_flags(mask, int(space.n))
