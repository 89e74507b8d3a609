"""What every command does with its arguments."""

from collections.abc import Mapping
from typing import Any

from morl_norms.errors import InputError, located
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.problem import Problem


def configured[P: Problem | MultiAgentProblem](
    problem: P, at_most: Mapping[str, float] | None = None, **settings: Any
) -> P:
    """The problem with the settings that are not ``None``. ``at_most`` replaces only what it names."""
    if not isinstance(problem, Problem | MultiAgentProblem):
        raise InputError(f"expected a Problem, such as morl_norms.load(path) returns, got {problem!r}")
    own: Any = problem.first if isinstance(problem, MultiAgentProblem) else problem
    with located(own.path):
        own.base.check_functions()
    if at_most is not None:
        settings["at_most"] = own.budgets | own.by_objective(at_most)
    changes = {key: value for key, value in settings.items() if value is not None}
    return problem.replace(**changes) if changes else problem  # type: ignore[return-value]


def of_one_agent(problem: Problem | MultiAgentProblem) -> Problem:
    if isinstance(problem, MultiAgentProblem):
        raise InputError(
            f"{problem.name!r} has {len(problem.agents)} agents, and this command is for one. train, "
            "evaluate, "
            "weights, verify and sweep take many. In Python, every command takes problem.given(agent, "
            "policies), one agent's problem given the others' policies"
        )
    return problem


def only_for(use: str, **given: Any) -> None:
    """Refuse those of the keywords that are not ``None``, since they would be ignored."""
    if stray := [key for key, value in given.items() if value is not None]:
        raise InputError(f"{stray[0]} is only for {use}")
