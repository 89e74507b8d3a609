"""What every command does with its arguments."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from morl_norms.agents.problem import MultiAgentProblem
from morl_norms.checks import choice
from morl_norms.errors import InputError, located
from morl_norms.problem import Problem

if TYPE_CHECKING:
    from morl_norms.tradeoffs.answers.weights import Weights

TABULAR = ("lexicographic", "scalarised")
_Problem = TypeVar("_Problem", Problem, MultiAgentProblem)


def configured(problem: Problem, **settings: Any) -> Problem:
    """The problem with those of the settings that are not ``None``."""
    if isinstance(problem, MultiAgentProblem):
        raise problem.refusal()
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem, such as morl_norms.load(path) returns, got {problem!r}")
    with located(problem.path):
        problem.base.check_functions()
    return overridden(problem, settings)


def overridden(problem: _Problem, settings: Mapping[str, Any]) -> _Problem:
    changes = {key: value for key, value in settings.items() if value is not None}
    return problem.replace(**changes) if changes else problem


def chosen_learner(learner: str | None, learners: Sequence[str], *, priced: bool) -> str:
    """By default the scalarised one if the norms are ``priced`` by weights or a margin."""
    learner = learner or TABULAR[priced]
    choice("learner", learner, learners)
    if priced and learner == "lexicographic":
        raise InputError("weights and margin are for the scalarised learner, not the lexicographic one")
    return learner


def to_train_with(found: "Weights") -> dict[str, float]:
    if found.weights is None:
        raise InputError(
            f"there are no minimal weights to train with, as their status is {found.status}. "
            f"{' '.join(found.notes)} Give weights, or use the lexicographic learner."
        )
    return found.weights


def observes_product(observes: str) -> bool:
    choice("value of observes", observes, ("environment", "product"))
    return observes == "product"


def refuse(meant_for: str, **given: Any) -> None:
    """Refuse those of the keywords that are not ``None``, since they would be ignored."""
    for key, value in given.items():
        if value is not None:
            raise InputError(f"{key} is only for {meant_for}")
