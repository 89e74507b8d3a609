"""The one change detector: digests of values, and of the source of the user's code and all that it uses.

A ``Digest`` is brief and forgiving. An ``Inventory`` follows objects, classes, functions and modules to the
end, and has a digest for each place that it finds, such as ``Desk.config.fee``. What the source shows to
change from step to step is state and no setting, and is left out.
"""

import ast
import dataclasses
import enum
import hashlib
import json
import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from morl_norms.changes.syntax import CALLED, Syntax, enclosed, outline, syntax_of, variables
from morl_norms.environment.streams import UNSEEDED, Generator
from morl_norms.environment.user_files import FileFunction

OURS = ("morl_norms", "morl_norms_envs")
_DEEPEST = 8
_LONG = 32
"""A longer container is read in bulk."""
_CONTAINERS = list, set, dict, deque, np.ndarray
_NO_SETTINGS = {
    *("_np_random", "_np_random_seed", UNSEEDED, "_abc_impl"),
    *("render", "render_mode", "metadata", "spec", "_cached_spec"),
}


def is_installed(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    shipped = package in sys.stdlib_module_names or "site-packages" in file or "dist-packages" in file
    return package in OURS or (shipped and package != "__main__")


def described(space: gym.Space[Any]) -> str:
    # A space that holds a function, as MiniGrid's mission does, shows its address in this process.
    return re.sub(r" at 0x\w+", "", repr(space))


def _hashed(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()


class Digest:
    """Stays the same in another process, folder or release of Python. Other objects count by their class."""

    def __call__(self, *things: Any) -> str:
        return _hashed(repr(self.value(things)).encode())[:16]

    def value(self, thing: Any, depth: int = 0) -> Any:
        inner = partial(self.value, depth=depth + 1)
        if isinstance(thing, np.generic):
            thing = thing.item()
        if isinstance(thing, str | os.PathLike):
            return self.text(os.fspath(thing))
        if isinstance(thing, int | float):
            return float(thing) if isinstance(thing, float) or abs(thing) < 2**53 else thing
        if depth == _DEEPEST:
            return self.too_deep(thing)
        if isinstance(thing, np.ndarray):
            return inner(list(thing.flat)) if thing.dtype == object else _hashed(thing.tobytes())
        if isinstance(thing, Mapping):
            return sorted(repr((self.key(key), inner(value))) for key, value in thing.items())
        if isinstance(thing, set | frozenset):
            return sorted(repr(inner(item)) for item in thing)
        if isinstance(thing, list | tuple | range):
            return [inner(item) for item in thing]
        if isinstance(thing, partial):
            return inner([thing.func, thing.args, thing.keywords])
        return self.other(thing, depth + 1)

    def text(self, text: str) -> Any:
        return Path(text).read_bytes().split() if os.path.isfile(text) else text

    def key(self, key: Any) -> Any:
        return key

    def too_deep(self, thing: Any) -> Any:
        return None

    def syntax(self, function: FunctionType) -> Syntax | None:
        return syntax_of(function)

    def other(self, thing: Any, depth: int) -> Any:
        if isinstance(thing, FileFunction | MethodType):
            return self.other(thing.__func__ if isinstance(thing, MethodType) else thing.__wrapped__, depth)
        if isinstance(thing, FunctionType):
            if is_installed(thing.__module__):
                return thing.__qualname__
            syntax = self.syntax(thing)
            used = variables(thing, syntax)
            # What it changes itself is no setting. Without source, that may be any list or dictionary.
            changed = {each[0] for each in syntax.writes} if syntax else ()
            logs = () if syntax else (list, dict)
            used = {k: value for k, value in used.items() if k not in changed and not isinstance(value, logs)}
            # A file that it names may be its log, so neither its contents nor its folder count.
            used |= {name: f"<{Path(value).name}>" for name, value in used.items() if _is_path(value)}
            return syntax and syntax.outline, self.value(
                [thing.__defaults__, thing.__kwdefaults__, used], depth
            )
        if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
            return [self.value(getattr(thing, each.name), depth) for each in dataclasses.fields(thing)]
        return type(thing).__name__


def _is_path(text: Any) -> bool:
    return isinstance(text, str | os.PathLike) and (os.path.isabs(text) or bool(Path(text).suffix))


class Inventory(Digest):
    """``places`` has a digest for each place under the ``roots``, but for the ``ignored`` objects."""

    running: Iterable[str] = ("step", "action", "observation", "reward", "action_masks", "render", "close")
    """The methods that change state, with all that they call."""

    def __init__(self, roots: Mapping[str, Any], ignored: Iterable[Any] = ()) -> None:
        self.complete = True
        """Whether all of the user's code had a source."""
        self._running = set(self.running)
        self._seen = {id(each): each for each in ignored}
        self._state: set[tuple[int, str]] = set()
        self._methods: dict[type, list[FunctionType]] = {}
        self._own = {
            type(each).__module__.partition(".")[0] for each in roots.values() if isinstance(each, gym.Env)
        }
        self._own -= {*OURS, "gymnasium", "mo_gymnasium"}
        self._queue = deque((name, False, root) for name, root in roots.items())
        self._state |= {(id(vars(each)), "env") for each in roots.values() if isinstance(each, gym.Wrapper)}
        found = defaultdict(list)
        while self._queue:
            self._place, self._optional, thing = self._queue.popleft()
            found[self._place, self._optional].append(self._read(thing))
        self.places: dict[str, str] = {}
        """One in a library's object ends in ``?``: another release, or use, may add or drop it."""
        for (place, optional), values in sorted(found.items(), key=lambda item: item[0]):
            self.places[place + ("?" if optional else "")] = _hashed(repr(values).encode())[:12]

    def is_library(self, module: str | None) -> bool:
        """A package that defines the environment is the user's, wherever it is installed."""
        return is_installed(module) and (module or "").partition(".")[0] not in self._own

    def library(self, module: str, name: str) -> Any:
        return name

    def named_files(self, function: FunctionType, syntax: Syntax) -> Iterator[Any]:
        """The modules beside its file that it imports only when it is called."""
        folder = Path(function.__code__.co_filename).parent
        for name in syntax.imports:
            with suppress(OSError, SyntaxError, ValueError):
                yield outline(ast.parse((folder / f"{name.replace('.', '/')}.py").read_bytes()))

    def text(self, text: str) -> Any:
        if _is_path(text) and os.path.isfile(text) and os.access(text, os.R_OK):
            return _hashed(b" ".join(super().text(text)))
        return os.path.basename(text) if os.path.isabs(text) else text

    def key(self, key: Any) -> Any:
        return key if isinstance(key, str) else self.value(key)

    def bulk(self, container: Any) -> bytes:
        return json.dumps(container, sort_keys=True, default=self.value).encode()

    def value(self, thing: Any, depth: int = 0) -> Any:
        if isinstance(thing, enum.Enum):
            return thing.name, super().value(thing.value, depth)
        if thing is None or isinstance(thing, bytes | complex | range):
            return repr(thing)
        if isinstance(thing, list | tuple | dict) and len(thing) > _LONG:
            with suppress(Exception):  # its keys or items are too unusual
                return _hashed(self.bulk(thing))
        shape = thing.shape if isinstance(thing, np.ndarray) else ()
        return super().value(thing, depth), *shape

    def too_deep(self, thing: Any) -> Any:
        return self.other(thing, 0) if id(thing) not in self._seen else None

    def other(self, thing: Any, depth: int) -> Any:
        self._queue.append((self._place, self._optional, thing))
        return "object"

    def _add(self, parts: Mapping[str, Any], owner: Any = None, optional: bool = False) -> None:
        for name in sorted(parts):
            if name not in _NO_SETTINGS and (id(owner), name) not in self._state:
                place = f"{self._place}.{name}" if self._place.count(".") < 4 else self._place
                self._queue.append((place, optional or self._optional, parts[name]))

    def _read(self, thing: Any) -> Any:
        """What a thing says by itself. Its parts join the queue."""
        named = isinstance(thing, dict) and len(thing) <= _LONG and all(isinstance(key, str) for key in thing)
        plain = (
            str | os.PathLike | int | float | complex | bytes | range | enum.Enum | np.generic | np.ndarray
        )
        if thing is None or isinstance(thing, plain):
            return self.value(thing)
        if isinstance(thing, Generator):
            return "generator"
        if isinstance(thing, gym.Space):
            return described(thing)
        if isinstance(thing, Mapping | list | tuple | set | frozenset | partial) and not named:
            self._seen[id(thing)] = thing
            return self.value(thing)
        if id(thing) in self._seen:
            return "seen", getattr(thing, "__name__", None) if isinstance(
                thing, type | FunctionType
            ) else None
        self._seen[id(thing)] = thing
        if named:
            self._add(thing, thing)
            return sorted(
                key for key in thing if key not in _NO_SETTINGS and (id(thing), key) not in self._state
            )
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, type | ModuleType):
            return self._namespace(thing)
        return self._object(thing)

    def _function(self, function: FunctionType) -> Any:
        if self.is_library(function.__module__):
            self._add(enclosed(function), optional=True)
            return self.library(function.__module__, function.__qualname__)
        syntax = self.syntax(function)
        self.complete &= syntax is not None
        used = variables(function, syntax)
        if syntax and function.__name__ in self._running:
            self._running |= syntax.names | syntax.attributes
            self._note_writes(function, None)
        for name, module in used.items():
            if syntax and isinstance(module, ModuleType) and not self.is_library(module.__name__):
                own = {key: vars(module)[key] for key in syntax.attributes & vars(module).keys()}
                used[name] = {
                    k: v for k, v in own.items() if (id(vars(module)), k) not in self._state
                } or module
        self._add(used, function.__globals__)
        defaults = self.value([function.__defaults__, function.__kwdefaults__])
        return defaults, syntax and (syntax.outline, list(self.named_files(function, syntax)))

    def _namespace(self, thing: type | ModuleType) -> Any:
        module = thing.__module__ if isinstance(thing, type) else thing.__name__
        if self.is_library(module):
            return self.library(module, thing.__name__)
        # Python and dataclasses write special names of their own, which differ between releases.
        own = {
            name: value
            for name, value in vars(thing).items()
            if not name.startswith("__")
            or (isinstance(value, FunctionType) and self._is_written(value, thing))
        }
        self._add(own, thing if isinstance(thing, type) else vars(thing))
        return self.value(getattr(thing, "__bases__", ()))

    def _is_written(self, method: FunctionType, kind: Any) -> bool:
        generated = (
            dataclasses.is_dataclass(kind) or issubclass(kind, tuple) if isinstance(kind, type) else True
        )
        return not self.is_library(method.__module__) and not (generated and syntax_of(method) is None)

    def _object(self, thing: Any) -> Any:
        kind = type(thing)
        if isinstance(thing, MethodType):
            return self.value([thing.__self__, thing.__func__])
        if isinstance(thing, property | cached_property):
            return self.value(thing.fget if isinstance(thing, property) else thing.func)
        if isinstance(thing, FileFunction | classmethod | staticmethod) or "__wrapped__" in _attributes(
            thing
        ):
            return self.value(thing.__wrapped__)
        foreign = self.is_library(kind.__module__)
        if foreign and not isinstance(thing, gym.Env) and not dataclasses.is_dataclass(thing):
            return self.value(kind), self._pickled(thing)
        for method in self._running_methods(kind):
            self._note_writes(method, thing)
        own = {
            name: value
            for name, value in _attributes(thing).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }
        self._add(own, getattr(thing, "__dict__", thing), foreign)
        return self.value(kind)

    def _pickled(self, thing: Any) -> Any:
        """A library's object: its numbers if it is like an array, and otherwise what pickling would keep."""
        with suppress(Exception):  # a handle, which has nothing to tell
            if hasattr(thing, "tolist") or hasattr(thing, "__array__"):
                return self.value(thing.tolist() if hasattr(thing, "tolist") else np.asarray(thing))
            reduced: Any = thing.__reduce_ex__(4)
            if isinstance(reduced, str):
                return reduced
            arguments, state, items = reduced[1], next(iter(reduced[2:]), None), reduced[3:5]
            if isinstance(state, dict):
                self._add(state, getattr(thing, "__dict__", None), optional=True)
                state = None
            return self.value([arguments, state, *(list(each) for each in items if each)])
        return None

    def _running_methods(self, kind: type) -> list[FunctionType]:
        if kind not in self._methods:
            classes = [each for each in kind.__mro__ if each.__module__ != "gymnasium.core"]
            if not issubclass(kind, gym.Env):
                classes = [each for each in classes if not self.is_library(each.__module__)]
            left = [m for each in classes for m in vars(each).values() if isinstance(m, FunctionType)]
            found = self._methods[kind] = []
            while reached := [each for each in left if each.__name__ in self._running and each not in found]:
                found += reached
                for syntax in filter(None, map(self.syntax, reached)):
                    self._running |= (syntax.names | syntax.attributes) - {"__init__"}
        return self._methods[kind]

    def _note_writes(self, function: FunctionType, instance: Any) -> None:
        syntax = self.syntax(function)
        for root, *path in syntax.writes if syntax else ():
            owner: Any = function.__globals__
            name = root
            thing = instance if root == "self" else enclosed(function).get(root, owner.get(root))
            for name in (each for each in path if each != CALLED):
                owner = thing if isinstance(thing, dict | type) else getattr(thing, "__dict__", thing)
                thing = (thing if isinstance(thing, dict) else _attributes(thing)).get(name)
            if owner is not None and (CALLED not in path or isinstance(thing, _CONTAINERS)):
                self._state.add((id(owner), name))


def _attributes(thing: Any) -> dict[str, Any]:
    slots = [name for kind in type(thing).__mro__ for name in vars(kind).get("__slots__", ())]
    held = {name: getattr(thing, name, None) for name in slots if not name.startswith("__")}
    return held | dict(getattr(thing, "__dict__", {}))


def differences(then: Mapping[str, str], now: Mapping[str, str]) -> set[str]:
    """The places in which two inventories differ."""
    lone = {place for place in then.keys() ^ now.keys() if not place.endswith("?")}
    return lone | {place for place in then.keys() & now.keys() if then[place] != now[place]}
