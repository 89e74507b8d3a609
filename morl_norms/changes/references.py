"""Whether a user's functions hold on to an environment, so that a copy of it would not do."""

import functools
import types
from collections.abc import Iterable
from typing import Any

from morl_norms.changes.fingerprint import is_installed
from morl_norms.changes.syntax import enclosed, syntax_of, variables
from morl_norms.environment.making import Env, layers


def _referents(thing: Any) -> Iterable[Any]:
    if isinstance(thing, types.FunctionType):
        # A library's globals hold no environment of the user's, and its source is slow to parse.
        used = enclosed(thing) if is_installed(thing.__module__) else variables(thing, syntax_of(thing))
        return [*used.values(), thing.__defaults__, thing.__kwdefaults__]
    if isinstance(thing, types.MethodType):
        return [thing.__self__, thing.__func__]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, dict | list | tuple):
        return () if len(thing) > 100 else thing.values() if isinstance(thing, dict) else thing
    if isinstance(thing, type | types.ModuleType) or not hasattr(thing, "__dict__"):
        return ()
    return [*vars(thing).values(), vars(type(thing)).get("__call__")]


def _contents(env: Env, kind: Any) -> list[Any]:
    return [value for layer in layers(env) for value in vars(layer).values() if isinstance(value, kind)]


def stored_functions(env: Env) -> list[Any]:
    """The functions kept in an environment's attributes, which a copy of it would share."""
    return _contents(env, types.FunctionType)


def holds_on_to(env: Env, functions: Iterable[Any], containers: bool) -> bool:
    """Whether these functions refer to this very environment or, if asked, to its ``containers``.

    They would go on reading it while a copy is stepped.
    """
    targets = {id(part) for part in (*layers(env), *_contents(env, dict | list | set if containers else ()))}
    seen: set[int] = set()
    frontier = list(functions)
    for _ in range(6):
        fresh = {id(thing): thing for thing in frontier if id(thing) not in seen}
        if targets & fresh.keys():
            return True
        seen |= fresh.keys()
        frontier = [inner for thing in fresh.values() for inner in _referents(thing)]
    return False
