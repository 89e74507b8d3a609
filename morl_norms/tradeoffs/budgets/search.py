"""The search for the least weights that keep a budget.

Any vertex of the front that keeps it may be the cheapest to make optimal. One norm's front is walked only as
far as the budget. Where there are too many vertices, bisection finds weights that are near the least.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from morl_norms.planning.accuracy import TIE, Undecided
from morl_norms.planning.model import Floats, Indices
from morl_norms.planning.parallel import spread
from morl_norms.tradeoffs.budgets.bisection import affordable_policy
from morl_norms.tradeoffs.budgets.walk import edge_below, walk
from morl_norms.tradeoffs.penalties.cuts import Proposal
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.limits import weigh_up
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.search import (
    Found,
    among,
    certain_prober,
    cheapest_first,
    least_threshold,
)
from morl_norms.tradeoffs.penalties.targets import Target, targets


def search_within_budget(goal: Goal, margin: float | None) -> Found:
    """As ``search``, for the goal that ``with_budget`` made."""
    assert goal.limits is not None
    prober, limits, wanted = certain_prober(goal), goal.limits, margin or goal.default_margin
    if len(limits) == 1 and limits[0] > 0:
        with suppress(Undecided):
            if (found := _walked(prober, limits[0], wanted)) is not None:
                return found
    vertices, exhaustive = targets(goal, prober)
    affordable, randomised = weigh_up(goal, (target.policy for target in vertices))
    candidates = list(compress(vertices, affordable))
    found = None if exhaustive else _bisected(prober, limits, wanted)
    if found is None and len(limits) == 1:
        with suppress(Undecided):
            found = _nudged(goal, least_threshold(candidates, wanted), wanted, exhaustive=exhaustive)
    try:
        found = found or among(candidates, exhaustive, prober, margin)
    except Undecided:
        if not exhaustive or (found := _bisected(prober, limits, wanted)) is None:
            raise
    if not found.exhaustive and found.policy is not None:
        randomised = weigh_up(goal, chain([found.policy], (target.policy for target in vertices)))[1]
    return replace(found, randomised=randomised)


def _walked(prober: Prober, limit: float, margin: float) -> Found | None:
    """The usual answer for one norm, without the whole front; ``None`` if that is needed."""
    goal = prober.goal
    strict = Goal(goal.model, goal.discount, goal.guarantee).compliance
    if strict.certain and limit < strict.least[0] * (1 - 1e-6):
        return Found(margin)
    first, met = walk(goal)
    threshold = _threshold_of(first, prober)
    # The walk goes by the start's value, which does not show a cheaper policy that parts in rare states.
    if threshold is not None and (lower := edge_below(goal, threshold.weights[0], margin)) is not None:
        threshold = _threshold_of(goal.solve(np.array([lower])).policy, prober)
    found = _nudged(goal, threshold, margin)
    return found and replace(found, randomised=weigh_up(goal, met)[1])


def _bisected(prober: Prober, limits: Floats, margin: float) -> Found | None:
    """Safe weights near the least. Each attempt that fails leaves the next more of the budget to spare."""
    for spare in (0.0, 0.02, 0.2):
        policy = affordable_policy(prober.goal, limits * (1 + TIE - spare), margin)
        if (threshold := _threshold_of(policy, prober)) is None:
            break
        # The policies within the margin can be tempted a little more than this one.
        for extra in (0.0, 0.05, 1.0) if (limits == 0).any() else (0.0,):
            if found := _nudged(prober.goal, threshold, margin, extra * (limits == 0), exhaustive=False):
                return found
    return None


def _threshold_of(policy: Indices | None, prober: Prober) -> Proposal | None:
    found = cheapest_first([] if policy is None else [Target(prober.goal, policy, prober)], 0.0)
    return next((proposal for _, proposal in found), None)


def _nudged(
    goal: Goal,
    threshold: Proposal | None,
    margin: float,
    extra: Floats | float = 0.0,
    exhaustive: bool = True,
) -> Found | None:
    """The threshold, an ``extra`` share of it and the margin, if the budget holds a margin to each side.

    Under chance the optimal policy can change many times within a margin, which is harmless within a budget.
    """
    if threshold is None:
        return None
    weights = threshold.weights * (1 + extra) + margin
    steps = margin * np.eye(len(weights))
    probes = [weights, *(weights - 0.999 * steps), *(weights + steps)]
    if not all(spread(goal.model, lambda probe: check(goal, probe).safe, probes)):
        return None
    safe = Proposal(weights, margin, threshold.binding)
    return Found(margin, safe, goal.solve(weights).policy, threshold.weights, exhaustive=exhaustive)
