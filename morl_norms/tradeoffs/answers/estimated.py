"""``weights`` and ``verify`` from experience: the planned answer, held against its own evidence."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from morl_norms.learning.episodes import EPISODES, following, sampled
from morl_norms.learning.estimate import SIGMAS, Estimate
from morl_norms.learning.evaluation import Evaluation
from morl_norms.learning.replay import as_policy
from morl_norms.planning.accuracy import TIE
from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.model import Floats, Indices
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
_TIGHT = "The samples are too few to tell whether any weights keep this budget; more steps may settle it."
_CAREFUL = "Smaller weights keep the budget on the samples, but not beyond their error."
_ATTEMPTS = 10
_MISSED = 10
"""What is expected this often in the fresh episodes is all but sure to show in one."""


def estimated_weights(
    estimated: Estimate, episodes: int | None, seed: int, at_most: Mapping[int, float] | None = None
) -> Weights:
    problem = estimated.problem
    # A budget is itself a tolerance, so it needs none for ties.
    goal = Goal.of(problem, estimated.product) if at_most else goal_of(estimated)
    asked, basis = problem.margin or goal.default_margin, Basis(estimated)
    undecided = Weights("undecided", goal.guarantee, goal.discount, asked, estimated.product.horizon)
    if estimated.misleading:
        return replace(undecided, basis=basis, notes=(_HIDDEN,))
    if at_most:
        result = _within_budget(estimated, goal, at_most, undecided)
    else:
        result = plan_weights(problem, estimated.product, goal, search_with_noise)
    result = replace(result, basis=basis)
    if result.weights is None:
        if result.status == "impossible" and basis.evidence.untried:
            note = (
                "No weights are safe among the actions tried, but others are left; more steps may find some."
            )
            return replace(undecided, basis=basis, notes=(note,))
        return result
    basis, doubt = _tried_out(estimated, goal, problem.weight_vector(result.weights), episodes, seed)
    if doubt:
        return replace(undecided, basis=basis, notes=(doubt,))
    if result.margin > asked:
        note = f"The margin is {shown(asked)} plus {shown(result.margin - asked)} for the sampling error."
        result = replace(result, notes=(*result.notes, note))
    return replace(result, basis=basis, notes=(*result.notes, *(() if at_most else _tolerated(result))))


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


def estimated_verdict(estimated: Estimate, weights: Floats, episodes: int | None, seed: int) -> Verdict:
    problem, goal, basis = estimated.problem, goal_of(estimated), Basis(estimated)
    result = plan_verdict(problem, estimated.product, weights, goal, search_with_noise)
    doubt = _HIDDEN if estimated.misleading else None
    noisy = not doubt and result.safe is not None
    if noisy and isinstance(goal, TolerantGoal) and (against := goal.dissent(weights, bool(result.safe))):
        doubt = (
            f"These weights lie within the sampling error of the threshold: {against} of {len(goal.others)} "
            "resampled models give the other verdict."
        )
    if not doubt and result.safe:
        basis, doubt = _tried_out(estimated, goal, weights, episodes, seed)
    if doubt:
        return Verdict(None, False, result.guarantee, result.weights, basis=basis, notes=(doubt,))
    return replace(result, basis=basis, notes=(*result.notes, *(_tolerated(result) if result.safe else ())))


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


def _tried_out(
    estimated: Estimate, goal: Goal, weights: Floats, episodes: int | None, seed: int
) -> tuple[Basis, str | None]:
    """Run the agent that the weights give, and say what speaks against the estimate, if anything does."""
    choices = goal.solve(weights).policy
    policy = as_policy(estimated, choices)
    if episodes is None:
        episodes = EPISODES if estimated.new_steps else 0
    fresh = sampled(estimated.problem, following(policy), episodes, seed) if episodes else None
    surprise = _surprise(estimated, choices, fresh, episodes) if fresh else None
    doubt = surprise and (
        f"Fresh episodes contradict the experience: {surprise}. More steps may settle it, unless the "
        "observations, or the `state` function, hide something that matters."
    )
    return Basis(estimated, policy, fresh), doubt


def _surprise(estimated: Estimate, choices: Indices, fresh: Evaluation, episodes: int) -> str | None:
    problem, model, intervals = estimated.problem, estimated.product.model, fresh.intervals or {}
    merged = problem.state is not None
    expected = zip(problem.objectives, violations(model, choices), estimated.noise(choices), strict=True)
    for name, count, noise in expected:
        mean = fresh.violations[name]
        # Twice a 95% interval is about SIGMAS standard errors.
        slack = noise + 2 * (intervals[name][1] - mean) if count or merged else 0.0
        if mean > count + slack:
            return f"they had {shown(mean)} violations of {name} each, where {shown(count)} were expected"
    if fresh.ends == 1 and not merged:
        task, *others = (
            evaluate(m, choices, problem.discount).start[0] for m in (model, *estimated.resampled)
        )
        starts = evaluate(model, choices, problem.discount).at(model.starts)[0][:, 0]
        noise = np.std(others or 0.0) + np.ptp(starts) / np.sqrt(Basis(estimated).evidence.episodes)
        # Under chance a rare reward may be in none of the episodes, whose interval then has no width.
        unseen = _MISSED / episodes if others else 1e-6
        slack = SIGMAS * noise + 2 * (intervals["task"][1] - fresh.task) + unseen * np.abs(model.task).max()
        if abs(fresh.task - task) > slack:
            return f"their task value was {shown(fresh.task)}, where {shown(task)} was expected"
    return None
