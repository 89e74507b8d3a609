"""A problem as bytes, from which any process can make it anew."""

import dataclasses
import io
import pickle
import threading
from types import FunctionType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from gymnasium.utils import EzPickle

from morl_norms.changes.fingerprint import is_installed
from morl_norms.changes.syntax import keep_syntax
from morl_norms.environment.failures import raised, users_code
from morl_norms.errors import InputError
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.problem import Problem
from morl_norms.sweeps.plan import AnyProblem

_importing = threading.Lock()
"""A Dask worker's threads share the import path, and the files that a problem names."""


def keywords(problem: AnyProblem) -> dict[str, Any]:
    """All that the problem was made from."""
    own = problem.first if isinstance(problem, MultiAgentProblem) else problem
    given = {each.name: getattr(own, each.name) for each in dataclasses.fields(own) if each.init}
    return given | {"env": problem.source if isinstance(problem, MultiAgentProblem) else own.base.given}


def _restore(thing: Any, attributes: dict[str, Any]) -> None:
    vars(thing).update(attributes)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, EzPickle):  # which would lose what was changed after construction
            return object.__new__, (type(thing),), vars(thing), None, None, _restore
        if isinstance(thing, FunctionType) and not is_installed(thing.__module__):
            keep_syntax(thing)
        return super().reducer_override(thing)


def packed(problem: AnyProblem) -> bytes:
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump((type(problem), keywords(problem)))
    except Exception as error:
        raise InputError(
            f"the problem cannot be sent to other processes ({raised(error)}). Give it a function that makes "
            "its environment, and functions that hold no open file, window or connection"
        ) from None
    return buffer.getvalue()


def unpacked(pickled: bytes) -> Problem | MultiAgentProblem:
    with _importing, users_code("making the problem in a worker"):
        kind, given = pickle.loads(pickled)
        return kind(**given)
