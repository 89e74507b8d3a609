"""Sending a problem of many agents to the command that can take it."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from morl_norms.agents.problem import MultiAgentProblem
from morl_norms.errors import InputError

_Command = TypeVar("_Command", bound=Callable[..., Any])
_FOR_MANY = ("policies", "rounds")


def or_many(for_one: _Command) -> _Command:
    """Let a command take a ``MultiAgentProblem``, by way of its namesake in ``commands.agents``."""

    @wraps(for_one)
    def command(problem: Any, *values: Any, **keywords: Any) -> Any:
        if not isinstance(problem, MultiAgentProblem):
            for name in _FOR_MANY:
                if keywords.pop(name, None) is not None:
                    raise InputError(f"{name} is for a problem of many agents, and this is one of one")
            return for_one(problem, *values, **keywords)
        from morl_norms.commands import agents

        for_many = getattr(agents, for_one.__name__)
        known, taken = (inspect.signature(function).parameters for function in (for_one, for_many))
        for name in (keywords.keys() & known.keys()) - taken.keys():
            if (value := keywords.pop(name)) != known[name].default:
                raise InputError(f"{name} = {value!r} is for one agent, and this problem has many")
        return for_many(problem, *values, **keywords)

    return cast(_Command, command)
