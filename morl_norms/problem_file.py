"""Reading a problem file. Loading runs no code but the modules and functions that the file names."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from morl_norms.environment.making import make_env
from morl_norms.environment.user_files import FileFunction
from morl_norms.errors import InputError, located, unknown
from morl_norms.files import PathLike, read_within
from morl_norms.logs.standalone import without_environment
from morl_norms.multiagent.environments import make_parallel
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.norms import Norm, Permission, RewardMachine
from morl_norms.problem import Problem
from morl_norms.sources.model_files.table import table_from_file

_SETTINGS = (
    "discount",
    "margin",
    "guarantee",
    "slack",
    "horizon",
    "task_weights",
    "atoms",
    "max_states",
    "max_runs",
    "observe",
    "ignore",
    "name",
)
_FUNCTIONS = ("labels", "events", "state")
_KEYS = (*_SETTINGS, *_FUNCTIONS, "env", "model", "task", "norm", "permission")
_NAMES_A_FUNCTION = re.compile(r".*:\s*\w+\s*")  # which no expression ends like
_ENV_KEYS = ("id", "parallel", "args", "actions")
_MODEL_KEYS = ("file", "constants", "reward", "events", "terminal", "rename", "max_states")


def load(problem: PathLike) -> Problem | MultiAgentProblem:
    """Read a TOML problem file, or the bundled example of this name.

    The result is a ``Problem`` or, if the file's environment is ``parallel``, a ``MultiAgentProblem``.
    """
    path = _find(problem)
    with located(path):
        return _problem(_document(path), path)


def load_norms(problem: PathLike) -> Problem | MultiAgentProblem:
    """As ``load``, for ``monitor``, whose file needs no environment and then no discount."""
    path = _find(problem)
    with located(path):
        return _problem(_document(path), path, needs_env=False)


def _find(given: PathLike) -> Path:
    from morl_norms_envs import examples

    if not isinstance(given, str | os.PathLike):
        raise InputError(f"a problem is a file's path or an example's name, got {given!r}")
    name, bundled = os.path.expanduser(given), examples.paths()
    if name in bundled and not os.path.isfile(name):
        return bundled[name]
    if os.path.exists(name) or "." in name or os.path.dirname(name):
        return Path(name)
    if os.path.isfile(f"{name}.toml"):
        return Path(f"{name}.toml")
    raise InputError(f"there is no file {name!r}, and it is an {unknown('example', name, bundled)}")


def _document(path: Path) -> dict[str, Any]:
    text = read_within(path, "problem file")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None


def _table(place: str, value: Any, keys: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place} must be a table, got {value!r}")
    with located(place or None):
        for key in value:
            if key in _KEYS and key not in keys:
                raise InputError(f"{key!r} belongs at the top of the file, before the first [table]")
            if key not in keys:
                raise InputError(unknown("key", key, keys))
        for key in required:
            if key not in value:
                raise InputError(f"the key {key!r} is missing")
    return value


def _text(place: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{place} must be text, got {value!r}")
    return value.strip()


def _entries(document: dict[str, Any], key: str, kind: type, folder: Path) -> list[Any]:
    """The norms or the permissions."""
    tables = document.get(key, [])
    if not isinstance(tables, list):
        raise InputError(f"write each {key} under [[{key}]], with double brackets")
    keywords = {each.name.rstrip("_"): each.name for each in dataclasses.fields(kind) if each.init}
    made = []
    for number, table in enumerate(tables, 1):
        name = table.get("name") if isinstance(table, dict) else None
        place = f"{key} {name!r}" if name else f"{key} number {number}"
        values = dict(_table(place, table, keywords, ["name"] if kind is Norm else []))
        if "machine" in values:
            values["machine"] = folder / _text(f"{place}: machine", values["machine"])
        if isinstance(cost := values.get("cost"), str) and _NAMES_A_FUNCTION.fullmatch(cost):
            with located(f"{place}: cost"):
                values["cost"] = FileFunction.named(cost, folder)
        made.append(kind(**{keywords[written]: value for written, value in values.items()}))
    return made


def _modelled(keys: dict[str, Any], norms: list[Any], path: Path, settings: dict[str, Any]) -> Problem:
    file = path.parent / os.path.expanduser(_text("[model] file", keys["file"]))
    table = table_from_file(**{**keys, "file": file})
    try:
        return Problem(norms=norms, model=table, path=path, **settings)
    except InputError as error:
        # The file has some names that could not become atoms, and the reason helps more than a near miss.
        for name, reason in table.left_out.items():
            before, found, _ = str(error).partition(f"unknown atom {name!r}")
            if found:
                raise InputError(before + reason) from None
        raise


def _problem(document: dict[str, Any], path: Path, needs_env: bool = True) -> Problem | MultiAgentProblem:
    folder = path.parent.absolute()
    _table("", document, _KEYS)
    env = _table("[env]", document.get("env", {}), _ENV_KEYS)
    alone = not needs_env and "model" not in document and env.keys() <= {"actions"}
    if "model" in document:
        if "env" in document:
            raise InputError("a [model] is simulated as it is, and takes no [env]; give one of them")
        _table("[model]", document["model"], _MODEL_KEYS, ["file"])
    elif "parallel" not in env and not alone:
        _table("[env]", env, _ENV_KEYS, ["id"])
    elif "id" in env:
        raise InputError("[env] has both id, for one agent, and parallel, for many; give one of them")
    if not isinstance(args := env.get("args", {}), dict):
        raise InputError(f"[env] args must be a table, such as {{ is_slippery = false }}, got {args!r}")
    settings = {key: document[key] for key in (*_SETTINGS, *_FUNCTIONS) if key in document}
    settings.setdefault("name", path.stem)
    norms = [*_entries(document, "norm", Norm, folder), *_entries(document, "permission", Permission, folder)]
    if "task" in document:
        machine = _table("[task]", document["task"], ["machine"], ["machine"])["machine"]
        settings["task"] = RewardMachine.read(folder / _text("[task] machine", machine))
    for kind in ("labels", "events"):
        # A setting typed under [labels] would otherwise be reported as a strange label.
        if isinstance(rules := settings.get(kind), dict):
            misplaced = {key: rule for key, rule in rules.items() if not isinstance(rule, list | str)}
            _table(f"[{kind}]", misplaced, misplaced.keys() - set(_KEYS))
    _table("", document, _KEYS, [] if alone else ["discount"])
    for key in _FUNCTIONS:
        if isinstance(settings.get(key), str):
            with located(key):
                settings[key] = FileFunction.named(settings[key], folder)
    if alone:
        return without_environment(norms, actions=env.get("actions"), path=path, **settings)
    if "model" in document:
        return _modelled(document["model"], norms, path, settings)
    if "parallel" in env:
        maker = partial(make_parallel, _text("[env] parallel", env["parallel"]), args, folder)
        return MultiAgentProblem(maker, norms, actions=env.get("actions"), path=path, **settings)
    maker = partial(make_env, _text("[env] id", env["id"]), args, folder)
    return Problem(maker, norms, actions=env.get("actions"), path=path, **settings)
