"""Fingerprints, by which a policy or some experience is known to belong to a problem."""

import dataclasses
import hashlib
import os
import re
import types
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.problem import Problem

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
        # Byte code differs between releases, so a function is known by the names and constants that it uses.
        code = thing.__code__
        constants = [each for each in code.co_consts if isinstance(each, int | float | str | tuple)]
        return sorted(code.co_names), sorted(map(repr, constants))
    if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
        return [inner(getattr(thing, each.name)) for each in dataclasses.fields(thing)]
    return type(thing).__name__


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


def atoms(problem: Problem) -> str:
    """Of the labels and events."""
    return _digest(problem.observer.atoms, problem.labels, problem.events)


def monitors(problem: Problem) -> str:
    """Of the norms, the task machine and the horizon."""
    book = problem.rulebook
    return _digest(book.names, book.atoms, tuple(book.circuit), problem.effective_horizon)
