"""A digest of everything that a problem's runs depend on.

The fingerprints in policy files forgive what they can, so that a file outlives a new Python. This one must
not: a needless difference costs a run, and a missed one gives a wrong result. So it follows functions into
their byte code, closures and globals, and modules and file names into the files. An installed package is
known by its version.
"""

import hashlib
import os
import sys
import types
from collections.abc import Iterator
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator

from morl_norms.agents.environments import find_creator, make_parallel
from morl_norms.agents.problem import MultiAgentProblem
from morl_norms.files import PathLike
from morl_norms.product.environments import layers
from morl_norms.product.references import nested_code
from morl_norms.product.user_files import FileFunction
from morl_norms.sweeps.parcel import keywords
from morl_norms.sweeps.plan import AnyProblem

_OURS = ("morl_norms", "morl_norms_envs")
_NOT_ESSENTIAL = {
    *("_np_random", "_np_random_seed"),  # which each run seeds
    *("__dict__", "__weakref__", "__doc__", "__slotnames__", "_abc_impl", "__annotations__"),
    *("__dataclass_fields__", "__dataclass_params__", "__firstlineno__"),
}


def fingerprint(problem: AnyProblem) -> str:
    given = {key: value for key, value in keywords(problem).items() if key not in ("name", "path")}
    env = problem.env
    if isinstance(problem, MultiAgentProblem):
        made: list[Any] = [type(env), type(env.unwrapped)]
        if isinstance(source := problem.source, partial) and source.func is make_parallel:
            made.append(find_creator(source.args[0], source.args[2] if source.args[2:] else None))
    else:
        table = problem.base.table() if problem.has_model else None
        arrays = table and [value for value in vars(table).values() if isinstance(value, np.ndarray)]
        made = [[type(layer) for layer in layers(env)], env.spec, arrays]
        if env.spec and isinstance(env.spec.entry_point, str):
            made.append(load_env_creator(env.spec.entry_point))
    walk = _Walk()
    walk.add((_version("morl_norms"), given, made))
    return walk.digest.hexdigest()


@cache
def _distributions() -> Any:
    return metadata.packages_distributions()


@cache
def _version(package: str) -> list[str]:
    if package in sys.stdlib_module_names:
        return []
    names = ["morl-norms"] if package in _OURS else _distributions().get(package, ())
    return sorted({metadata.version(name) for name in names})


def _installed(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    shipped = package != "__main__" and ("site-packages" in file or "dist-packages" in file)
    return package in _OURS or (package in sys.stdlib_module_names and package != "__main__") or shipped


class _Walk:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._open: dict[int, int] = {}
        self._files: set[str] = set()
        self._definitions: dict[int, Any] = {}

    def _write(self, *parts: Any) -> None:
        self.digest.update(repr(parts).encode())

    def _file(self, path: PathLike) -> None:
        if os.path.isfile(path) and (real := os.path.realpath(path)) not in self._files:
            self._files.add(real)
            if os.access(real, os.R_OK):
                with open(real, "rb") as file:
                    self.digest.update(hashlib.file_digest(file, "sha256").digest())

    def add(self, thing: Any) -> None:
        if isinstance(thing, str | Path):
            self._write(os.fspath(thing))
            self._file(thing)
        elif thing is None or isinstance(thing, int | float | complex | bytes | range | np.generic):
            self._write(thing)
        elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            self._write(thing.dtype.str, thing.shape)
            self.digest.update(thing.tobytes())
        elif id(thing) in self._open:
            self._write("itself", self._open[id(thing)])
        else:
            self._open[id(thing)] = len(self._open)
            self._write("(")
            for part in self._parts(thing):
                self.add(part)
            self._write(")")
            del self._open[id(thing)]

    def _parts(self, thing: Any) -> Iterator[Any]:
        if isinstance(thing, list | tuple):
            yield from thing
        elif isinstance(thing, set | frozenset):
            yield from sorted(thing, key=repr)
        elif isinstance(thing, dict | types.MappingProxyType):
            yield from (pair for pair in thing.items() if pair[0] not in _NOT_ESSENTIAL)
        elif isinstance(thing, types.CodeType):
            yield from (thing.co_code, thing.co_names, thing.co_consts, thing.co_exceptiontable)
        elif isinstance(thing, types.ModuleType | types.FunctionType | type):
            yield from self._definition(thing)
        elif isinstance(thing, FileFunction):
            yield from (thing.path, thing.__wrapped__)
        elif isinstance(thing, types.MethodType):
            yield from (thing.__self__, thing.__func__)
        elif isinstance(thing, property):
            yield from (thing.fget, thing.fset)
        elif callable(inner := getattr(type(thing), "__call__", None)) and hasattr(thing, "__wrapped__"):  # noqa: B004
            yield from (type(thing), inner, thing.__wrapped__)
        elif isinstance(thing, classmethod):
            yield thing.__func__
        else:
            yield type(thing)
            yield from _contents(thing)

    def _definition(self, thing: Any) -> Iterator[Any]:
        is_module = isinstance(thing, types.ModuleType)
        module = thing.__name__ if is_module else thing.__module__
        self._write(getattr(thing, "__qualname__", module))
        if isinstance(thing, types.FunctionType):
            yield [cell.cell_contents for cell in thing.__closure__ or () if cell != types.CellType()]
        if _installed(module):
            self._write(module, _version(module.partition(".")[0]))
        elif id(thing) not in self._definitions:
            self._definitions[id(thing)] = thing
            if is_module:
                self._file(getattr(thing, "__file__", None) or "")
                yield {name: value for name, value in vars(thing).items() if not name.startswith("__")}
            elif isinstance(thing, type):
                yield from (thing.__bases__, sorted(_attributes(thing).items()))
            else:
                yield from self._function(thing)

    def _function(self, function: types.FunctionType) -> Iterator[Any]:
        codes = nested_code(function)
        names, scope = sorted({name for code in codes for name in code.co_names}), function.__globals__
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        yield {name: scope[name] for name in names if name in scope and not name.startswith("__")}
        # What it imports or opens only when it is called.
        folder = Path(function.__code__.co_filename).parent
        texts = [text for code in codes for text in code.co_consts if isinstance(text, str)]
        for file in (*(f"{name.replace('.', '/')}.py" for name in names), *texts):
            self._file(os.path.join(folder, file))


def _attributes(thing: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(thing).items() if name not in _NOT_ESSENTIAL}


def _contents(thing: Any) -> Iterator[Any]:
    """An object's state: its attributes, and whatever else pickling would keep."""
    if hasattr(thing, "__dict__"):
        yield sorted(_attributes(thing).items())
    try:
        reduced: Any = thing.__reduce_ex__(4)
    except Exception:  # a handle, which has no state to tell
        return
    if isinstance(reduced, str):
        yield reduced
        return
    arguments, state, items = reduced[1], next(iter(reduced[2:]), None), reduced[3:5]
    yield from (arguments, None if state is getattr(thing, "__dict__", None) else state)
    yield [list(each) for each in items if each is not None]
