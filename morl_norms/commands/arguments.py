"""What every command does with its arguments."""

from typing import Any

from morl_norms.errors import InputError
from morl_norms.problem import Problem


def configured(problem: Problem, **settings: Any) -> Problem:
    """The problem with those of the settings that are not ``None``."""
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem, such as morl_norms.load(path) returns, got {problem!r}")
    changes = {key: value for key, value in settings.items() if value is not None}
    return problem.replace(**changes) if changes else problem
