"""Fingerprints, by which a policy or some experience is known to belong to a problem."""

import dataclasses
import hashlib
import inspect
import os
import re
import types
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning import code
from morl_norms.problem import Problem
from morl_norms.product.environments import core, layers

_DEEPEST = 8


def _essence(thing: Any, depth: int = 0) -> Any:
    """What stays the same of a setting from one process, folder or Python release to the next."""
    inner = partial(_essence, depth=depth + 1)
    if isinstance(thing, np.generic):
        thing = thing.item()
    if isinstance(thing, str | os.PathLike):
        return Path(thing).read_bytes().split() if os.path.isfile(thing) else os.fspath(thing)
    if isinstance(thing, int | float):
        return float(thing)
    if depth == _DEEPEST:
        return None
    if isinstance(thing, np.ndarray):
        return hashlib.sha256(thing.tobytes()).hexdigest() if thing.dtype != object else inner(list(thing))
    if isinstance(thing, Mapping):
        return sorted(repr((key, inner(value))) for key, value in thing.items())
    if isinstance(thing, set | frozenset):
        return sorted(repr(inner(item)) for item in thing)
    if isinstance(thing, list | tuple | range):
        return [inner(item) for item in thing]
    if isinstance(thing, partial):
        return inner([thing.func, thing.args, thing.keywords])
    if isinstance(thing, types.FunctionType | types.MethodType):
        if not hasattr(thing, "__code__"):
            return type(thing).__name__
        return code.logic(thing), inner(code.read_by(thing))
    if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
        return [inner(getattr(thing, each.name)) for each in dataclasses.fields(thing)]
    return type(thing).__name__


def _layer(layer: Any) -> list[Any]:
    """An environment's or wrapper's own code, and the arguments that it keeps under their own names."""
    kinds = [kind for kind in type(layer).__mro__ if not code.is_stock(kind)]
    own = {name: value for kind in kinds[::-1] for name, value in vars(kind).items() if name[:2] != "__"}
    methods = [
        each for kind in type(layer).__mro__ for each in vars(kind).values() if inspect.isfunction(each)
    ]
    given = inspect.signature(type(layer).__init__).parameters.keys() - {"render_mode"}
    settings = {name: value for name, value in own.items() if not inspect.isfunction(value)}
    settings |= {name: value for name, value in vars(layer).items() if name in given or name == "P"}
    running = [each for each in methods if each.__name__ != "__init__"]
    steering = [each for each in methods if each.__name__ != "render" and not code.is_stock(each)]
    return [type(layer).__name__, steering, code.unchanged(settings, running)]


def _digest(*things: Any) -> str:
    return hashlib.sha256(repr(_essence(things)).encode()).hexdigest()[:16]


def environment(problem: Problem) -> str:
    """Of the environment, its arguments, and the ``state`` function."""
    env = problem.env
    spec = env.unwrapped.spec
    arguments = {key: value for key, value in (spec.kwargs if spec else {}).items() if key != "render_mode"}
    # A space that holds a function, as MiniGrid's mission does, shows its address in this process.
    spaces = [re.sub(r" at 0x\w+", "", repr(space)) for space in (env.observation_space, env.action_space)]
    table = problem.model if problem.base.given is None else None
    return _digest(type(env.unwrapped).__name__, arguments, spaces, problem.state, table)


def dynamics(problem: Problem) -> str:
    """Of all that experience depends on: the ``environment``, its wrappers and the user's code in them."""
    acting = [each for each in layers(problem.env) if core(each) is each and not _only_watches(each)]
    return _digest(environment(problem), *(_digest(*_layer(each)) for each in acting))


def _only_watches(layer: Any) -> bool:
    """Whether this is a wrapper that may count or log steps, but hands them on as they are."""
    kind = type(layer)
    adds = hasattr(layer, "action_masks") or {"step", "reset"} & vars(layer).keys()
    return layer is not layer.unwrapped and not adds and all(map(code.forwards, (kind.step, kind.reset)))


def atoms(problem: Problem) -> str:
    """Of the labels and events."""
    return _digest(problem.observer.atoms, problem.labels, problem.events)


def monitors(problem: Problem) -> str:
    """Of the norms, the task machine and the horizon."""
    book = problem.rulebook
    return _digest(book.names, book.atoms, tuple(book.circuit), problem.effective_horizon)


_PARTS = {
    "environment": (environment, "another environment, other arguments or another state function"),
    "atoms": (atoms, "other labels or events"),
    "monitors": (monitors, "other norms, another order of them, another task or another horizon"),
}


def fingerprints_of(problem: Problem) -> dict[str, str]:
    return {"name": problem.name} | {part: of(problem) for part, (of, _) in _PARTS.items()}


def check_fingerprints(what: str, fingerprints: Mapping[str, Any], problem: Problem) -> None:
    for part, (of, difference) in _PARTS.items():
        if fingerprints[part] != of(problem):
            raise InputError(
                f"{what} was trained for another problem ({fingerprints['name']!r}), which has {difference}"
            )
