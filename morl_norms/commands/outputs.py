"""Refusing, before any work, the outputs that would replace an input, saved work or each other."""

import itertools
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from morl_norms.environment.making import layers
from morl_norms.errors import InputError
from morl_norms.files import PathLike, check_writable, real_path, same_file
from morl_norms.learning.saved.archive import holds
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.problem import Problem
from morl_norms.reporting.formats import picture_format

_SAVED_WORK = {"experience": "experience", "checkpoint": "search checkpoint"}
"""The keywords whose file is read and then added to, and the kind of archive that it is."""


def check_outputs(problem: Problem | MultiAgentProblem, log: object = None, **given: Any) -> None:
    """``given`` has a command's keywords that name a file to write, and ``log`` is what else it reads."""
    if given.get("plot") is not None:
        picture_format(given["plot"])
    if not isinstance(given.get("experience"), str | os.PathLike):
        given.pop("experience", None)
    outputs = {name: path for name, path in given.items() if path is not None}
    for name, path in outputs.items():
        # Saved work that is only read may be read-only, and its loader refuses any other file.
        if name not in _SAVED_WORK or not _is_file(path):
            check_writable(path)
            if cause := _loss(problem, log, name, real_path(path)):
                raise InputError(f"cannot write {path}: {cause}")
    for (one, first), (other, second) in itertools.combinations(outputs.items(), 2):
        if _collide(real_path(first), real_path(second)):
            raise InputError(f"{one} ({first}) and {other} ({second}) each need a file of their own")


def _is_file(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and os.path.isfile(os.path.expanduser(path))


def _collide(first: Path, second: Path) -> bool:
    nested = first.is_relative_to(second) or second.is_relative_to(first)
    return (nested or same_file(first, second)) and not first.is_char_device()


def _loss(problem: Problem | MultiAgentProblem, log: object, name: str, target: Path) -> str | None:
    """What writing there would cost, beyond what ``check_writable`` knows of."""
    if not target.is_file():
        return f"the {name} needs an ordinary file" if name in _SAVED_WORK and target.exists() else None
    if isinstance(log, str | os.PathLike) and same_file(real_path(log), target):
        return f"it would replace {log}, which is being read"
    if any(same_file(file, target) for file in _named_files(problem)):
        return "it would replace a file that the problem names"
    for kind in _SAVED_WORK.values():
        if holds(target, kind):
            return f"it holds saved {kind}; choose another file, or delete that one"
    return None


def _named_files(problem: Problem | MultiAgentProblem) -> Iterator[Path]:
    """The problem's file, its model's, and whatever among its environment's arguments could be a path."""
    named: list[Any] = [problem.source if isinstance(problem, MultiAgentProblem) else problem.base.given]
    for layer in layers(problem.env):
        named.append(getattr(getattr(layer, "spec", None), "kwargs", None))
        # An attribute that is one bare word is a name, such as the environment's own.
        named += [path for path in vars(layer).values() if _is_file(path) and not str(path).isidentifier()]
    own = problem.first if isinstance(problem, MultiAgentProblem) else problem
    folders = [Path(), own.path.parent] if own.path else [Path()]
    for folder, path in itertools.product(
        folders, _paths([own.path, getattr(own.model, "file", None), *named])
    ):
        yield folder / os.path.expanduser(path)


def _paths(value: object) -> Iterator[PathLike]:
    if isinstance(value, str | os.PathLike):
        yield value
    elif isinstance(value, partial):
        yield from _paths([value.args, value.keywords])
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)
