"""``weights`` and ``verify`` from experience: the planned answer, held against its own evidence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from morl_norms.learning.estimate import Estimate
from morl_norms.learning.gathering import Agent
from morl_norms.learning.replay import as_policy
from morl_norms.planning.accuracy import TIE
from morl_norms.planning.model import Floats, Indices
from morl_norms.product.planned import Product
from morl_norms.summary import shown
from morl_norms.tradeoffs.answers.basis import Basis
from morl_norms.tradeoffs.answers.verdict import Verdict, plan_verdict
from morl_norms.tradeoffs.answers.weights import Weights, plan_weights
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.tolerant import TolerantGoal, goal_of, search_with_noise

_HIDDEN = (
    "The observations hide part of the state, so no model of them can be trusted. Add what is missing to the "
    "observation, or give the problem a `state` function that takes it from `info`."
)
_REFUTED = (
    "The observations, or the `state` function, may hide something that matters, or the samples may be too "
    "few."
)
_TIGHT = "The samples are too few to tell whether any weights keep this budget."
_CAREFUL = "Smaller weights keep the budget on the samples, but not beyond their error."
_ATTEMPTS = 10

_Answer = TypeVar("_Answer", Weights, Verdict)
Gather = Callable[[Agent], Estimate]
"""Gets the estimate to answer from, having tried the answer's agent out on the way."""


def _from_samples(gather: Gather, answer: Callable[[Estimate], tuple[_Answer, Indices | None]]) -> _Answer:
    """The answer depends on the final experience alone, so that a rerun on it gives the same."""
    answers: dict[Product, tuple[_Answer, Indices | None]] = {}

    def remembered(estimated: Estimate) -> tuple[_Answer, Indices | None]:
        if estimated.product not in answers or estimated.misleading:
            answers.clear()
            answers[estimated.product] = answer(estimated)
        return answers[estimated.product]

    estimated = gather(lambda candidate: remembered(candidate)[1])
    result, choices = remembered(estimated)
    if estimated.exact:
        return result
    basis = Basis(estimated, None if choices is None else as_policy(estimated, choices), estimated.fresh)
    result = replace(result, basis=basis)
    if result.status == "undecided" and not basis.evidence.hidden and basis.evidence.unseen:
        return replace(result, notes=(*result.notes, f"{basis.evidence.more_steps}."))
    return result


def _doubt(estimated: Estimate) -> str | None:
    if not estimated.misleading:
        return None
    return _REFUTED if estimated.experience and estimated.experience.refuted else _HIDDEN


def weights_from(gather: Gather, at_most: Mapping[int, float] | None = None) -> Weights:
    return _from_samples(gather, lambda estimated: _weights(estimated, at_most))


def _weights(estimated: Estimate, at_most: Mapping[int, float] | None) -> tuple[Weights, Indices | None]:
    problem = estimated.problem
    if estimated.exact:
        return plan_weights(problem, estimated.product, at_most=at_most), None
    # A budget is itself a tolerance, so it needs none for ties.
    goal = Goal.of(problem, estimated.product) if at_most else goal_of(estimated)
    asked = problem.margin or goal.default_margin
    undecided = Weights("undecided", goal.guarantee, goal.discount, asked, estimated.product.horizon)
    if doubt := _doubt(estimated):
        return replace(undecided, notes=(doubt,)), None
    if at_most:
        result = _within_budget(estimated, goal, at_most, undecided)
    else:
        result = plan_weights(problem, estimated.product, goal, search_with_noise)
    if result.status == "impossible":
        notes = tuple(
            f"Samples cannot prove that there are no weights, but they show none. {note}"
            for note in result.notes
        )
        return replace(result, status="undecided", notes=notes), None
    if result.weights is None:
        return result, None
    notes = (*result.notes, *(() if at_most else _tolerated(result)))
    if result.margin > asked:
        notes += (f"The margin is {shown(asked)} plus {result.margin - asked:.2g} for the sampling error.",)
    return replace(result, notes=notes), goal.solve(problem.weight_vector(result.weights)).policy


def _within_budget(
    estimated: Estimate, goal: Goal, at_most: Mapping[int, float], undecided: Weights
) -> Weights:
    """Weights that keep a budget beyond the sampling error.

    The budget is lowered by the error of the agent's counts, and the margin grows until the agents that are
    optimal on the resampled models keep the budget too.
    """
    problem, measure = estimated.problem, goal.count_discount
    norms, limits = list(at_most), np.array(list(at_most.values()), float)
    result = first = plan_weights(problem, estimated.product, goal, at_most=at_most)
    if not estimated.resampled:
        return first
    if first.weights is None:
        if first.status != "impossible" or len(goal.endless):
            return first
        counts, noise = (
            goal.counts(goal.best_compliant),
            estimated.noise(goal.best_compliant, discount=measure),
        )
        # A violation that was seen is no noise, so it does rule out a budget of 0.
        clear = np.where(limits > 0, (counts - noise)[norms], counts[norms]) > limits
        return first if clear.any() else replace(undecided, notes=(_TIGHT,))
    lowered, allowed = limits, limits * (1 + TIE)
    for _ in range(_ATTEMPTS):
        if result.weights is None:
            break
        weights = problem.weight_vector(result.weights)
        policy = goal.solve(weights).policy
        noise = estimated.noise(policy, discount=measure)[norms]
        if (goal.counts(policy)[norms] + noise > allowed).any():
            lowered = np.clip(limits - noise, 0.0, lowered)
        elif any((goal.counts(rival)[norms] > allowed).any() for rival in _rivals(estimated, goal, weights)):
            problem = problem.replace(margin=3 * result.margin)
        else:
            notes = (*result.notes, *[_CAREFUL] * (result is not first))
            return replace(result, at_most=first.at_most, notes=notes)
        result = plan_weights(
            problem, estimated.product, goal, at_most=dict(zip(norms, lowered, strict=True))
        )
    return replace(undecided, notes=(_TIGHT,))


def _rivals(estimated: Estimate, goal: Goal, weights: Floats) -> Iterator[Indices]:
    """The optimal policies of the resampled models, each moved twice as far from the observed one.

    The resampled models span about two standard errors, and these about ``SIGMAS``.
    """
    model, first = goal.model, goal.model.first_outcome
    for other in estimated.resampled:
        chance = other.probability**2 / model.probability
        chance /= np.repeat(np.add.reduceat(chance, first[:-1]), np.diff(first))
        yield replace(goal, model=replace(model, probability=chance)).solve(weights).policy


def verdict_from(gather: Gather, weights: Floats) -> Verdict:
    return _from_samples(gather, lambda estimated: _verdict(estimated, weights))


def _verdict(estimated: Estimate, weights: Floats) -> tuple[Verdict, Indices | None]:
    if estimated.exact:
        return plan_verdict(estimated.problem, estimated.product, weights), None
    problem, goal = estimated.problem, goal_of(estimated)
    result = plan_verdict(problem, estimated.product, weights, goal, search_with_noise)
    doubt = _doubt(estimated)
    noisy = not doubt and result.safe is not None
    if noisy and isinstance(goal, TolerantGoal) and (against := goal.dissent(weights, bool(result.safe))):
        doubt = (
            f"These weights lie within the sampling error of the threshold: {against} of {len(goal.others)} "
            "resampled models give the other verdict."
        )
    if doubt:
        return Verdict(None, False, result.guarantee, result.weights, notes=(doubt,)), None
    if not result.safe:
        return result, None
    return replace(result, notes=(*result.notes, *_tolerated(result))), goal.solve(weights).policy


def _tolerated(result: Weights | Verdict) -> list[str]:
    """Say so where the agent complies only as far as the samples can tell."""
    if result.guarantee != "fewest" or result.agent is None or result.fewest is None:
        return []
    gaps = {name: count - result.fewest[name] for name, count in result.agent.violations.items()}
    return [
        f"The agent has {shown(gap)} more violations of {name} than the fewest, which may be noise and "
        "counts as a tie."
        for name, gap in gaps.items()
        if gap > 1e-9 * result.fewest[name]
    ]
