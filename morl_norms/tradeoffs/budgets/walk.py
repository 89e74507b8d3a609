"""With one norm and a budget: a walk along the front, from cheap weights to dear, until the budget is kept.

A dearer weight never raises the discounted count, and no measure counts less than that one. So a stretch of
the front is skipped unseen if even its dear end has a discounted count beyond the budget.
"""

from typing import NamedTuple

import numpy as np

from morl_norms.planning.accuracy import TIE, difference
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Floats, Indices
from morl_norms.planning.solver import Solution, solve
from morl_norms.progress import announce
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.targets import most_solves


class _Stop(NamedTuple):
    policy: Indices
    value: Floats
    size: Floats


def walk(goal: Goal) -> tuple[Indices | None, list[Indices]]:
    """The front's first policy within the budget, if one was found, and all the policies that were met."""
    assert goal.limits is not None
    model, limit = goal.model, goal.limits[0] * (1 + TIE)
    most = 3 * most_solves(goal)
    met: list[Indices] = []
    last: Solution | None = None

    def stop(*weights: float) -> _Stop:
        nonlocal last
        announce("Finding the front", len(met))
        last = solve(model, np.array(weights), goal.discount, last)
        met.append(last.policy)
        values = evaluate(model, last.policy, goal.discount)
        return _Stop(last.policy, values.start, values.start_size)

    ahead, here = [stop(0.0, 1.0)], stop(1.0, 0.0)
    while -here.value[1] > limit or goal.counts(here.policy)[0] > limit:
        while ahead and -ahead[-1].value[1] <= limit and len(met) < most:
            lost, spared = difference(ahead[-1].value, here.value, here.size) * [-1, 1]
            if spared <= 0:
                break
            weights = np.array([1.0, max(lost, 0.0) / spared])
            between = stop(*weights)
            if (between.value - here.value) @ weights <= 4 * TIE * (here.size @ weights):
                break
            ahead.append(between)
        if not ahead or len(met) >= most:
            return None, met
        here = ahead.pop()
    return here.policy, met


def edge_below(goal: Goal, weight: float, margin: float) -> float | None:
    """If weights just below this one are safe too, one at the low end of that safe stretch."""

    def safe(weight: float) -> bool:
        return weight >= 0 and bool(check(goal, np.array([weight])).safe)

    fine = 1e-7 * max(weight, margin)
    high, step = weight, fine
    while safe(high - step):
        high, step = high - step, 2 * step
    if high == weight:
        return None
    while (step := step / 2) > fine / 4:
        high -= step * safe(high - step)
    return high
