"""Why a trained agent is not good enough, if it is not. No episode that it was chosen by can vouch for it."""

from collections.abc import Iterator

from morl_norms.learning.policies.episodes import on_the_model, sampled
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.random_numbers import stream
from morl_norms.planning.accuracy import SAME
from morl_norms.problem import Problem
from morl_norms.result import Diagnosis, diagnosis
from morl_norms.tradeoffs.criteria.audit import held_to_budgets
from morl_norms.tradeoffs.deep.aims import Aims, most_episodes
from morl_norms.tradeoffs.deep.idling import Idling

_WORTHWHILE = 0.1


def settled(policy: Actor, evaluation: Evaluation, steps: int, seed: int) -> Evaluation:
    """The evaluation or, if it leaves a budget in doubt, one of more episodes that are all new.

    Each of the two upper bounds is too low in 2.5% of the cases at most, so together they keep the 95%.
    """
    codes, doubts = (
        evaluation.codes,
        (each for each in evaluation.diagnoses if each.code == "budget_not_shown"),
    )
    if "budget_broken" in codes or not any(each.facts["at_most"] for each in doubts):
        return evaluation
    assert evaluation.episodes and evaluation.length
    if (episodes := most_episodes(steps, evaluation.length)) <= evaluation.episodes:
        return evaluation
    return held_to_budgets(policy.problem, sampled(policy, episodes, stream(seed, 9)))


def of_duties(problem: Problem, evaluation: Evaluation) -> Iterator[Diagnosis]:
    if problem.rulebook.needs_ending and evaluation.unfinished:
        yield diagnosis("duty_not_judged", norm=problem.rulebook.needs_ending[0])


def of_norms(policy: Actor, evaluation: Evaluation, aims: Aims) -> Iterator[Diagnosis]:
    """For the objectives that have no budget. The evaluation has already been held to the others."""
    problem = policy.problem
    known = evaluation if evaluation.exact else on_the_model(policy) or evaluation
    counts = (known.discounted if aims.discounted else known.violations) or {}
    for name, limit, budgeted in zip(problem.objectives, aims.limits.tolist(), aims.budgeted, strict=True):
        if not budgeted and counts[name] > limit * (1 + SAME):
            yield diagnosis("violations_remain", norm=name, count=counts[name], aim=limit)


def of_task(evaluation: Evaluation, idling: Idling, best: float) -> Iterator[Diagnosis]:
    """It must beat doing nothing beyond both intervals, and by a share of the way to the ``best`` known.

    The evaluation must be of episodes, as the others are: a model's value looks past a time limit.
    """
    assert evaluation.intervals
    low, high = evaluation.intervals["task"]
    bar, least = (
        idling.interval[1] + SAME * abs(evaluation.task),
        idling.task + _WORTHWHILE * (best - idling.task),
    )
    if low <= bar or evaluation.task < least:
        facts = {"task": evaluation.task, "idling": idling.task, "controller": idling.controller}
        refuted = high <= max(bar, least) or evaluation.task <= idling.task
        yield diagnosis("no_better_than_nothing" if refuted else "task_not_shown", **facts)
