"""Making, copying and looking into Gymnasium environments."""

import copy
import importlib
import inspect
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Real
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.registration import get_env_id, load_env_creator, parse_env_id

from morl_norms.checks import flag
from morl_norms.environment.failures import users_code
from morl_norms.environment.user_files import importing_from
from morl_norms.errors import InputError, unknown

Env = gym.Env[Any, Any]

_HARMLESS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RenderCollection,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
)
_HARMLESS_ELSEWHERE = {("mo_gymnasium", "MORecordEpisodeStatistics"), ("stable_baselines3", "Monitor")}
_ROUNDED_BOUNDS = ("ignore", re.compile(r".*Box (low|high)'s precision lowered"), UserWarning, None, 0)


@contextmanager
def making(what: str) -> Iterator[None]:
    """``users_code`` for making an environment, without Gymnasium's warning that a ``Box`` rounds its bounds.

    Many of MO-Gymnasium's environments cause that warning, and their users can do nothing about it.
    """
    # ``catch_warnings`` would undo the filters of modules imported meanwhile, and is not safe in threads.
    filters: Any = warnings.filters
    filters.insert(0, _ROUNDED_BOUNDS)
    try:
        with users_code(f"making {what}"):
            yield
    finally:
        with suppress(ValueError):  # the block has reset the filters
            filters.remove(_ROUNDED_BOUNDS)


def _registered(name: str) -> gym.envs.registration.EnvSpec:
    module, _, name = name.rpartition(":")
    namespace, bare, version = parse_env_id(name)
    # MO-Gymnasium is slow to import, so it comes last, and only if needed.
    for package in (module or "gymnasium", "morl_norms_envs", "mo_gymnasium"):
        with users_code(f"importing {package!r}"):
            importlib.import_module(package)
        if name in gym.registry:
            return gym.registry[name]
        versions = [s.version for s in gym.registry.values() if (s.namespace, s.name) == (namespace, bare)]
        if version is None and versions:
            return gym.registry[get_env_id(namespace, bare, max(v or 0 for v in versions))]
    raise InputError(unknown("environment", name, gym.registry))


def make_env(name: str, args: Mapping[str, Any], folder: Path | None = None, **more: Any) -> Env:
    """``gymnasium.make``. Arguments that the class lists in ``path_args`` may name files in ``folder``."""
    with importing_from(folder if ":" in name else None), making(name):
        spec = _registered(name)
        creator = (
            load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        )
        # The checker would object to a vector reward.
        given = {"disable_env_checker": True, **copy.deepcopy(dict(args)), **more}
        check_arguments(name, creator, args)
        for key in getattr(creator, "path_args", ()):
            if folder and isinstance(given.get(key), str) and (folder / given[key]).is_file():
                given[key] = str(folder / given[key])
        return gym.make(spec.id, **given)


def check_arguments(name: str, creator: Any, args: Mapping[str, Any]) -> None:
    own, shared = (inspect.signature(function).parameters for function in (creator, gym.make))
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values())
    if not takes_any and (stray := args.keys() - own.keys() - shared.keys()):
        raise InputError(f"the arguments of {name}: {unknown('argument', min(stray), own)}")
    for key in args.keys() & own.keys():
        if isinstance(own[key].default, bool) and isinstance(args[key], str):  # "false" would be true
            flag(f"the argument {key} of {name}", args[key])


def layers(env: Env) -> Iterator[Env]:
    """The wrappers from the outside in, and last the environment itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def declared(env: Env, name: str, default: Any = None) -> Any:
    """An attribute of the outermost layer that has it."""
    return next((getattr(layer, name) for layer in layers(env) if hasattr(layer, name)), default)


def package_of(thing: object) -> str:
    return type(thing).__module__.partition(".")[0]


def core(env: Env) -> Env:
    """The environment without those outer wrappers that are known to leave its steps as they are."""
    for layer in layers(env):
        kind = type(layer)
        known = kind in _HARMLESS or (package_of(layer), kind.__name__) in _HARMLESS_ELSEWHERE
        passive = kind.step is gym.Wrapper.step and kind.reset is gym.Wrapper.reset
        adds = {"step", "reset"} & set(vars(layer)) or {"action_masks", "tabular_model"} & set(dir(layer))
        if adds or not (known or passive):
            break
    return layer


def limit_wrappers(env: Env) -> list[tuple[wrappers.TimeLimit[Any, Any], int]]:
    """Each ``TimeLimit`` wrapper with its limit, which has no public name unless there is a ``spec``."""
    return [(each, each._max_episode_steps) for each in layers(env) if isinstance(each, wrappers.TimeLimit)]


def declared_clock(env: Env) -> int | None:
    """The step at which the environment says that it truncates episodes itself."""
    limit, inner = declared(env, "max_episode_steps"), env.unwrapped
    is_minigrid = any(kind.__module__.startswith("minigrid.") for kind in type(inner).__mro__)
    # BabyAI's levels can set a new limit for each mission.
    if limit is None and is_minigrid and getattr(inner, "fixed_max_steps", True):
        limit = declared(inner, "max_steps")
    return as_limit(limit)


def as_limit(value: object) -> int | None:
    """A number of steps. Environments write "no limit" as ``None``, 0, -1 or infinity."""
    return math.ceil(float(value)) if isinstance(value, Real) and 0 < float(value) < math.inf else None


def shortest(*limits: int | None) -> int | None:
    return min(filter(None, limits), default=None)


def time_limit(env: Env) -> int | None:
    """The step at which every episode is truncated, as far as that is known without taking any."""
    return shortest(declared_clock(env), *(limit for _, limit in limit_wrappers(env)))


def copy_env(env: Env, memo: dict[int, Any] | None = None) -> Env:
    """A deep copy that keeps what was changed after construction, which ``EzPickle`` would lose."""
    memo = {} if memo is None else memo
    if isinstance(table := getattr(env.unwrapped, "P", None), dict):
        memo[id(table)] = table  # large, and only read
    return copy_layers(list(layers(env)), memo)


def copy_layers(parts: list[Any], memo: dict[int, Any]) -> Any:
    """A copy of the first of ``parts``, each of which is copied by its attributes."""
    before = dict(memo)
    twin = _by_attributes(parts, memo)
    # A plain copy parts an array from its views, so if there are such, they are made first and it is done
    # again.
    arrays = [each for each in memo.get(id(memo), ()) if type(each) is np.ndarray]
    owners = Counter(id(each if each.base is None else each.base) for each in arrays)
    views = [
        (each, each.base) for each in arrays if type(each.base) is np.ndarray and owners[id(each.base)] > 1
    ]
    if not views:
        return twin
    memo.clear()
    memo.update(before)
    for view, base in views:
        if base.flags.forc and base.dtype != object:
            offset = view.ctypes.data - base.ctypes.data
            whole = copy.deepcopy(base, memo).ravel("K")
            memo[id(view)] = np.ndarray(view.shape, view.dtype, whole, offset, view.strides)
    return _by_attributes(parts, memo)


def _by_attributes(parts: list[Any], memo: dict[int, Any]) -> Any:
    memo.update({id(part): object.__new__(type(part)) for part in parts})
    for part in parts:
        vars(memo[id(part)]).update(copy.deepcopy(vars(part), memo))
    return memo[id(parts[0])]
