"""Seeing at once whether anything has changed in what is taken to be constant, and putting it back."""

import io
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial, singledispatchmethod
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from morl_norms.changes.edits import pickled
from morl_norms.changes.fingerprint import is_installed
from morl_norms.environment.draws import generator_state
from morl_norms.environment.failures import NoModel
from morl_norms.environment.making import package_of
from morl_norms.environment.streams import Generator
from morl_norms.sources.enumeration.freezing import ATOMS, is_atom, slots_of
from morl_norms.sources.enumeration.script import Stop
from morl_norms.sources.enumeration.takeover import Takeover

_COPIES: dict[type, Callable[[Any], Any]] = {
    dict: dict,
    list: list,
    set: set,
    deque: deque,
    bytearray: bytearray,
}
_NOTHING = object()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _differ(now: Any, then: Any) -> bool:
    try:
        return now is not then and bool(now != then)
    except ValueError, Stop:  # an array or a stand-in was put in its place
        return True


class Watch:
    """It keeps a shallow copy of every container. Items are then the same objects, so comparing is quick.

    A place belongs to an attribute of the environment, or is *outside*: a global, a class's attribute or a
    closure's variable that the environment's code names. Each generator that it meets is replaced.
    """

    def __init__(self, takeover: Takeover, layers: Collection[Any], ignored: Collection[str]) -> None:
        self._takeover, self._ignored = takeover, ignored
        self._packages = {kind.__module__.partition(".")[0] for each in layers for kind in type(each).__mro__}
        self._packages -= {"builtins", "typing", "abc"}
        self.fixed = {id(each): each for each in (*layers, *takeover.generators.values())}
        """All that is watched, by identity. A snapshot refers to these, and does not copy them."""
        self._containers: list[Any] = []
        self._copies: list[Any] = []
        self._arrays: list[Any] = []
        self._bytes: list[bytes] = []
        self._getters: list[Callable[[], Any]] = []
        self._values: list[Any] = []
        self._places: list[tuple[Any, Callable[[], Any], Any, Callable[[], Any] | None]] = []
        """Each with its owner, how to read it, what that gave, and how to put that back."""
        self._named: set[tuple[int, str]] = set()
        self._replaced: list[Callable[[], None]] = []
        takeover.callback(self._close)
        self.size = 0
        """About how many items ``moved`` compares."""

    def moved(self) -> bool:
        """A quick look, which leaves out the objects of other libraries."""
        try:
            return (
                self._containers != self._copies
                or list(map(np.ndarray.tobytes, self._arrays)) != self._bytes
                or [get() for get in self._getters] != self._values
            )
        except ValueError, Stop:
            return True

    def put_back(self) -> list[Any]:
        """Undo all changes, as far as that can be done, and say whose they were."""
        changed = [(owner, undo) for owner, read, then, undo in self._places if _differ(read(), then)]
        for _, undo in changed:
            if undo is not None:
                undo()
        return [owner for owner, _ in changed]

    def _close(self) -> None:
        self.put_back()
        for put in reversed(self._replaced):
            put()

    def add_namespace(self, owner: str, namespace: Mapping[str, Any]) -> None:
        """Notice if it gains a name."""

        def names() -> set[str]:
            return {name for name in list(namespace) if not name.startswith("__")}

        if (id(namespace), "") not in self._named:
            self._named.add((id(namespace), ""))
            self._places.append((owner, names, names(), None))

    def add(self, owner: Any, value: Any) -> None:
        """``owner`` is an attribute's layer and name, or the name of something outside."""
        waiting = [(owner, value)]
        while waiting:
            owner, value = waiting.pop()
            if type(value) in ATOMS or id(value) in self.fixed:
                continue
            self.fixed[id(value)] = value
            if isinstance(value, FunctionType | type):
                waiting += self._outside(value) if self._is_users(value.__module__) else ()
            elif not is_atom(value):
                waiting += [(owner, part) for part in self._parts(owner, value)]

    def _is_users(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        return not is_installed(module) or (package in self._packages and module != "gymnasium.core")

    def _parts(self, owner: Any, value: Any) -> Iterable[Any]:
        if isinstance(value, np.ndarray):
            self._arrays.append(value)
            self._bytes.append(value.tobytes())
            self._places.append(
                (owner, value.tobytes, self._bytes[-1], partial(np.copyto, value, value.copy()))
            )
            self.size += 3 + value.nbytes // 200
            base = [value.base] if isinstance(value.base, np.ndarray) else []
            return [*base, *value.ravel()] if value.dtype == object else base
        if isinstance(value, tuple | frozenset):
            return value
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if kind := next((kind for kind in _COPIES if isinstance(value, kind)), None):
            return [
                *self._container(owner, value, kind),
                *(self._attributes(owner, value) if type(value) is not kind else ()),
            ]
        if callable(value) and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if isinstance(value, Generator):  # one that could not be replaced
            self._places.append((owner, partial(generator_state, value), generator_state(value), None))
            return ()
        if isinstance(value, gym.Space) and not hasattr(value, "spaces"):
            _ = value.np_random  # which is made on first use, and must be there to be replaced
        plain = type(value).__module__ in ("types", "argparse") or isinstance(value, gym.Space)
        if (plain or self._is_users(type(value).__module__)) and not isinstance(value, Iterator | ModuleType):
            return [type(value), *self._attributes(owner, value)]
        return self._opaque(owner, value)

    def _container(self, owner: Any, value: Any, kind: type) -> Iterable[Any]:
        if kind in (dict, list) and not ATOMS.issuperset(
            map(type, value.values() if kind is dict else value)
        ):
            for key, item in list(value.items() if kind is dict else enumerate(value)):
                self._replace(item, partial(value.__setitem__, key))
        copy = _COPIES[kind](value)

        def undo() -> None:
            value.clear()
            (value.update if kind in (dict, set) else value.extend)(copy)

        self._containers.append(value)
        self._copies.append(copy)
        self._places.append((owner, lambda: value, copy, undo))
        self.size += 2 + len(value)
        return [*copy, *copy.values()] if kind is dict else copy

    def _attributes(self, owner: Any, value: Any) -> list[Any]:
        own = getattr(value, "__dict__", None)
        whole = own is not None and own.keys().isdisjoint(self._ignored)
        names = [*slots_of(type(value)), *(() if whole else own or ())]
        return [
            *([own] if whole else ()),
            *(self._variable(owner, value, name) for name in names if name not in self._ignored),
        ]

    def _variable(self, owner: Any, holder: Any, name: str) -> Any:
        """Watch one entry of a namespace, or one attribute, and return its value."""
        get: Any = partial(holder.get if type(holder) is dict else partial(getattr, holder), name, _NOTHING)
        put: Any = partial(holder.__setitem__ if type(holder) is dict else partial(setattr, holder), name)
        self._replace(get(), put)
        self._getters.append(get)
        self._values.append(value := get())
        self._places.append((owner, get, value, None if value is _NOTHING else partial(put, value)))
        self.size += 4
        return None if value is _NOTHING else value

    def _replace(self, value: Any, put: Callable[[Any], None]) -> None:
        if (ours := self._takeover.stand_in(value)) is not None:
            put(ours)
            self._replaced.append(partial(put, value))

    def _opaque(self, owner: Any, value: Any) -> Iterable[Any]:
        """An object of another library is known by its pickle."""
        if isinstance(value, ModuleType | io.IOBase | logging.Logger) or package_of(value) in (
            "morl_norms",
            "numba",
        ):
            return ()
        if callable(value) and not isinstance(getattr(value, "__self__", None), ModuleType | None):
            return [value.__self__]
        with suppress(Exception, Stop):  # it may hold a scripted generator
            if not isinstance(value, Iterator) or isinstance(owner, str):
                self._places.append((owner, partial(pickled, value), pickled(value), None))
                return ()
        if isinstance(owner, str) and not isinstance(value, Iterator):
            return ()
        name = owner if isinstance(owner, str) else owner[1]
        if name in self._ignored:
            return ()
        raise NoModel(f"{name!r} holds a {type(value).__name__}, whose state cannot be saved and restored")

    def _outside(self, code: FunctionType | type) -> Iterator[tuple[str, Any]]:
        """Watch what a class or a function can name, and yield each value with its name."""
        self.add_namespace(f"an attribute of {code.__name__}", vars(code))
        if isinstance(code, type):
            yield from ((base.__name__, base) for base in code.__bases__)
            for name, value in list(vars(code).items()):
                if isinstance(value, property):
                    yield from ((name, value.fget), (name, value.fset))
                elif isinstance(value, FunctionType | staticmethod | classmethod):
                    yield name, getattr(value, "__func__", value)
                elif isinstance(value, singledispatchmethod):
                    yield from ((name, each) for each in value.dispatcher.registry.values())
                elif hasattr(value, "__get__"):  # such as a cached_property
                    yield from (
                        (name, each) for each in getattr(value, "__dict__", {}).values() if callable(each)
                    )
                elif not (name.startswith("__") or name == "_abc_impl" or name in self._ignored):
                    yield name, self._variable(name, code, name)
            return
        names = set(_names(code.__code__)).difference(self._ignored)
        scopes = [code.__globals__]
        for scope in scopes:
            self.add_namespace(f"a global of {scope.get('__name__')}", scope)
            generators = {name for name, value in list(scope.items()) if isinstance(value, Generator)}
            for name in sorted(names & scope.keys() | generators):
                value = scope[name]
                if isinstance(value, ModuleType):
                    if not is_installed(value.__name__) and not any(vars(value) is each for each in scopes):
                        scopes.append(vars(value))
                elif isinstance(value, FunctionType | type) and self._takeover.stand_in(value) is None:
                    yield name, value
                elif (id(scope), name) not in self._named:
                    self._named.add((id(scope), name))
                    yield name, self._variable(name, scope, name)
        for name, cell in zip(code.__code__.co_freevars, code.__closure__ or (), strict=True):
            if name not in self._ignored:
                with suppress(ValueError):  # it has no value yet
                    yield name, self._variable(name, cell, "cell_contents")
        if vars(code):
            yield code.__name__, vars(code)
        yield from (
            (f"a default argument of {code.__name__}", each)
            for each in (code.__defaults__, code.__kwdefaults__)
        )
