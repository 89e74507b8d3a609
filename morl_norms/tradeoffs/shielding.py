"""Working out a shield. ``portable/shielding.py`` says why its costs keep a budget."""

from dataclasses import dataclass, replace

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.learning.samples.experience import MISS, RARE
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.learning.samples.ties import choice_counts, strict_ties, tolerant_ties
from morl_norms.learning.saved.states import States
from morl_norms.learning.shields.shield import Shield
from morl_norms.planning.accuracy import DRIFT, Undecided, difference
from morl_norms.planning.compliance import COMPLIANT, comply
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.planning.solver import back_up, best_within, scalarise, solve
from morl_norms.planning.worst_case import most_violations
from morl_norms.problem import Problem
from morl_norms.result import by_name, diagnosis
from morl_norms.tradeoffs.answers import caveats
from morl_norms.tradeoffs.criteria.question import Question
from morl_norms.tradeoffs.penalties.criterion import Criterion


@dataclass(frozen=True, eq=False)
class _Rule:
    """What a shield offers on a model."""

    offered: Mask
    followed: Mask
    """The choices by which the task is valued, after the one in question."""
    costs: Floats
    credit: dict[str, float]
    bound: Floats
    guarantee: str
    as_asked: bool = True


def find_shield(problem: Problem, sampling: Sampling) -> Shield:
    if not problem.objectives:
        raise InputError("the problem has no norm for a shield to keep (one with `weight` has its price)")
    if not problem.observer.n_actions:
        raise InputError(f"a shield needs Discrete actions, but they are {problem.env.action_space}")
    problem.require_one_task()
    try:
        estimate = sampling.estimate(problem, lambda candidate: strict_ties(candidate).policy)
        if estimate.misleading:
            reasons = " ".join(map(str, estimate.diagnoses("undecided")))
            raise InputError(f"no shield can be made from these samples. {reasons}")
        doubt = _doubt(estimate)
        rule = _budgeted(estimate, doubt > 0) if problem.has_budgets else _strict(_charged(estimate, doubt))
        return _shield(estimate, rule, doubt > 0)
    except Undecided as error:
        raise InputError(f"no shield can be made. {error.diagnosis}") from None


def _doubt(estimate: Estimate) -> Floats:
    """For each choice that was tried too seldom, the largest chance of an outcome that it may be hiding.

    A controller takes every action that it is allowed, and not only the well-tried ones that a policy picks.
    Enough tries would have shown an outcome as rare as the rarest seen, in all actions; or one of ``RARE``.
    """
    product, seen = estimate.product, estimate.experience
    if seen is None or not seen.stochastic.any():
        return np.zeros(product.model.n_choices)
    rarest = product.table.probability.min()
    enough = min(np.log(MISS / seen.draws.sum().clip(1)) / np.log1p(-rarest), np.log(MISS) / np.log1p(-RARE))
    made = product.base_state[product.model.owner], product.model.action
    tries = np.where(seen.draws[made], seen.tries[made], 0)
    return np.where((tries > 0) & (tries < enough), 1 - MISS ** (1 / np.maximum(tries, 1)), 0.0)


def _charged(estimate: Estimate, doubt: Floats) -> Estimate:
    """The estimate in which what a choice may be hiding violates every norm."""
    if not doubt.any():
        return estimate
    model = estimate.product.model
    counts = (
        model.charges[model.charge] + np.repeat(doubt, np.diff(model.first_outcome))[:, None] * estimate.units
    )
    charged = replace(model, charges=counts, charge=np.arange(len(counts), dtype=np.int32))
    return replace(estimate, product=replace(estimate.product, model=charged))


def _strict(estimate: Estimate) -> _Rule:
    """From samples, choices within noise of the best are allowed if even the worst use of them stays so."""
    model, measure, ties = estimate.product.model, estimate.count_discount, strict_ties(estimate)
    allowed = ties.ruled_out_by == COMPLIANT
    least, bound = comply(model, measure).least, most_violations(model, allowed, measure)
    # Ties can add up, so the bound is checked. Below an infinite count, `least` is of other choices.
    judged = np.isfinite(least.cumsum())
    if as_asked := bool((bound <= least * (1 + DRIFT))[judged].all()):
        bound = np.where(judged, least, bound)
    if estimate.resampled:
        error, wider = estimate.noise(ties.policy, None, measure), tolerant_ties(estimate, ties)
        if (
            (worst := most_violations(model, wider.ruled_out_by == COMPLIANT, measure)) <= least + error
        ).all():
            allowed, bound = wider.ruled_out_by == COMPLIANT, worst
        bound = bound + error
    guarantee = "fewest" if estimate.problem.guarantee == "fewest" else "discounted"
    rule = _Rule(allowed, allowed, np.zeros((model.n_choices, 0)), {}, bound, guarantee, as_asked)
    if np.isfinite(bound).all():
        return rule
    bound = most_violations(model, allowed, discount := estimate.problem.discount)
    bound += estimate.noise(ties.policy, None, discount)
    return replace(rule, bound=bound, guarantee="discounted", as_asked=False)


def _budgeted(estimate: Estimate, doubtful: Mask) -> _Rule:
    model, names = estimate.product.model, estimate.problem.objectives
    criterion, policy, slack = _reference(Question(estimate))
    limits, measure = criterion.limits, criterion.count_discount
    costs, credit = [], {}
    room = limits - estimate.noise(policy, None, measure)
    for norm in np.flatnonzero(np.isfinite(limits)).tolist():
        counts = choice_counts(model, policy, norm, measure)
        own = counts[policy][model.owner]
        with np.errstate(invalid="ignore"):  # where the policy's own count is infinite, only it is offered
            costs.append(
                np.where(np.isinf(counts + own), np.inf, difference(counts, own, np.maximum(counts, own)))
            )
        credit[names[norm]] = max(float(room[norm] - model.from_start(counts[policy[model.starts]])), 0.0)
    table = np.array(costs).T
    table[doubtful] = np.inf
    table[policy] = 0.0
    return _Rule(
        np.isfinite(table).all(axis=1),
        model.only(policy),
        table,
        credit,
        limits,
        criterion.guarantee,
        not slack,
    )


def _reference(question: Question) -> tuple[Criterion, Indices, float]:
    """The budgets, a policy that keeps them, and the slack that went into them.

    It is that of the minimal weights or, if no weights keep the budgets, the one with the fewest violations.
    """
    attempt = question.attempt(question.slack)
    if attempt.weights is None:
        criterion, cautious = attempt.judged.criterion, strict_ties(question.estimate).policy
        if np.isfinite(criterion.limits).all() and criterion.keeps(criterion.counts(cautious)):
            return criterion, cautious, attempt.slack
        attempt = question.settled
    if attempt.weights is None:
        why = attempt.obstacle or attempt.judged.criterion.why_no_weights(
            question.estimate.problem.objectives
        )
        raise InputError(
            f"a shield needs a deterministic policy that keeps the budgets, and none was found. {why}"
        )
    criterion = attempt.judged.criterion
    return criterion, criterion.solve(attempt.weights).policy, attempt.slack


def _gives_up(estimate: Estimate, policy: Indices) -> str | None:
    product, discount = estimate.product, estimate.problem.discount
    free = solve(product.model, product.model.weighing(0), discount).policy
    signs = caveats.gives_up(estimate.behaviour(policy), estimate.behaviour(free), product.time_limit)
    if "ends" in signs:
        return f"ends only {signs['ends']:.1%} of its episodes" if signs["ends"] else "never ends its episode"
    return "earns none of the task's rewards" if signs else None


def _shield(estimate: Estimate, rule: _Rule, doubtful: Mask) -> Shield:
    problem, product, seen = estimate.problem, estimate.product, estimate.experience
    model, offered = product.model, rule.offered
    if seen is not None:
        offered = offered & (seen.tries[product.base_state[model.owner], model.action] > 0)
    choices, best = (
        model.choices[offered],
        best_within(model, rule.followed, model.weighing(0), problem.discount),
    )
    reward = scalarise(model, model.weighing(0))[0]
    status = "estimated" if not estimate.exact else "guaranteed" if rule.as_asked else "bounded"
    remarks = [*caveats.of_problem(estimate), *estimate.diagnoses(status)]
    if sign := _gives_up(estimate, best.policy):
        remarks.insert(0, diagnosis("shield_gives_up", sign=sign))
    bound = by_name(problem.objectives, rule.bound)
    if doubtful.any():
        remarks.insert(0, diagnosis("seldom_tried", count=int(doubtful.sum())))
    if rule.guarantee == "discounted" and problem.guarantee == "fewest":
        remarks.insert(0, diagnosis("no_finite_bound"))
    return Shield(
        status=status,
        guarantee=rule.guarantee,
        bound=bound,
        first_credit=rule.credit,
        task=best.start_value,
        n_states=int(model.any_choice(offered).sum()),
        evidence=estimate.evidence,
        problem=problem,
        states=States.of(product.table, problem.observer.n_actions) if seen is None else seen.states,
        tables={
            "rows": Policy.rows_of(product).astype(np.int32, copy=False)[model.owner[choices]],
            "actions": model.action[choices],
            "values": back_up(model, reward, problem.discount, best.value)[choices],
            "costs": rule.costs[choices],
        },
        diagnoses=tuple(remarks),
    )
