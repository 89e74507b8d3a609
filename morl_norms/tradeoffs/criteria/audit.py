"""Holding what a policy or a log was seen to do to the problem's budgets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isfinite

from morl_norms.learning.policies.evaluation import Evaluation, Interval
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning.accuracy import SAME
from morl_norms.problem import Problem
from morl_norms.result import Diagnosis, by_name, diagnosis
from morl_norms.tradeoffs.criteria.question import Question


def budgets_of(problem: Problem) -> tuple[dict[str, float], bool]:
    """The budgets, and whether they count discounted violations. Those from a slack need a model."""
    if problem.slack and problem.has_model:
        criterion = Question(Estimate(problem, problem.product)).asked.criterion
        limits = by_name(problem.objectives, criterion.limits)
        return {
            name: limit for name, limit in limits.items() if isfinite(limit)
        }, criterion.guarantee != "fewest"
    return problem.budgets, problem.guarantee != "fewest"


def breaches(
    problem: Problem, budgets: Mapping[str, float], counts: Mapping[str, Interval]
) -> Iterator[Diagnosis]:
    """``counts`` has the least and the most that each objective's expected count may be."""
    for name, (low, high) in counts.items():
        if name in budgets and high > budgets[name] * (1 + SAME):
            code = "budget_broken" if low > budgets[name] * (1 + SAME) else "budget_not_shown"
            yield diagnosis(code, norm=name, at_most=budgets[name], low=low, high=high)
    if (
        problem.slack
        and not problem.has_model
        and (unjudged := [name for name in counts if name not in budgets])
    ):
        yield diagnosis("slack_not_judged", norms=unjudged)


def held_to_budgets(problem: Problem, evaluation: Evaluation) -> Evaluation:
    if not problem.has_budgets:
        return evaluation
    budgets, discounted = budgets_of(problem)
    means = evaluation.discounted if discounted else evaluation.violations
    intervals = (evaluation.discounted_intervals if discounted else evaluation.intervals) or {}
    counts = {name: intervals.get(name, (mean, mean)) for name, mean in (means or {}).items()}
    found = (*evaluation.diagnoses, *breaches(problem, budgets, counts))
    sized = {norm.name for norm in problem.rulebook.norms if norm.is_sized}
    for name, members in problem.rulebook.members.items():
        if name in budgets and name in intervals and sized & {*members} and not evaluation.violations[name]:
            found += (diagnosis("cost_unseen", norm=name),)
    return replace(
        evaluation, at_most=budgets, guarantee="discounted" if discounted else "fewest", diagnoses=found
    )
