"""A digest of everything that a problem's runs depend on.

A needless difference costs a run, and a missed one gives a wrong result. So the versions of installed
packages count too, and so do the files that the code names.
"""

import os
import sys
from collections.abc import Iterator
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator

from morl_norms.changes.fingerprint import OURS, Digest, Inventory
from morl_norms.changes.syntax import Syntax
from morl_norms.environment.making import layers
from morl_norms.multiagent.environments import find_creator, make_parallel
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.sweeps.pickled import keywords, packed
from morl_norms.sweeps.plan import AnyProblem

_distributions = cache(metadata.packages_distributions)


@cache
def _version(package: str) -> list[str]:
    if package in sys.stdlib_module_names:
        return []
    names = ["morl-norms"] if package in OURS else _distributions().get(package, ())
    return sorted({metadata.version(name) for name in names})


class _Strict(Inventory):
    def library(self, module: str, name: str) -> Any:
        return module, name, _version(module.partition(".")[0])

    def text(self, text: str) -> Any:
        return text, super().text(os.path.abspath(text)) if os.path.isfile(text) else None

    def named_files(self, function: FunctionType, syntax: Syntax) -> Iterator[Any]:
        yield from super().named_files(function, syntax)
        folder = Path(function.__code__.co_filename).parent
        yield from (
            self.text(path)[1] for text in syntax.texts for path in (text, os.path.join(folder, text))
        )


class _Shared(_Strict):
    """A worker is sent the functions of a script or a notebook, and cannot read their source."""

    def syntax(self, function: FunctionType) -> Syntax | None:
        sent = function.__module__ == "__main__" or not os.path.isfile(function.__code__.co_filename)
        return None if sent else super().syntax(function)


def _parts(problem: AnyProblem) -> dict[str, Any]:
    given = {key: value for key, value in keywords(problem).items() if key not in ("name", "path")}
    env = problem.env
    if isinstance(problem, MultiAgentProblem):
        made: list[Any] = [type(env), type(env.unwrapped)]
        if isinstance(source := problem.source, partial) and source.func is make_parallel:
            made.append(find_creator(source.args[0], source.args[2] if source.args[2:] else None))
    else:
        table = problem.table if problem.unenumerated.has_model else None
        arrays = table and [value for value in vars(table).values() if isinstance(value, np.ndarray)]
        made = [[type(layer) for layer in layers(env)], env.spec, arrays]
        if env.spec and isinstance(env.spec.entry_point, str):
            made.append(load_env_creator(env.spec.entry_point))
    return {"given": given, "made": made, "version": _version("morl_norms")}


def shared_fingerprint(problem: AnyProblem) -> str:
    """The same in every process that makes the same problem of a pickled."""
    return Digest()(_Shared(_parts(problem)).places)


def fingerprint(problem: AnyProblem) -> str:
    """Code without a source is known only as it is pickled, which seldom outlasts the process."""
    inventory = _Strict(_parts(problem))
    return Digest()(
        inventory.places, None if inventory.complete else np.frombuffer(packed(problem), np.uint8)
    )
