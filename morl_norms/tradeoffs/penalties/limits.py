"""Budgets: some norms may be violated up to an expected count, and the others no more often than before.

A budget is no property of single choices, as compliance is. Weights are checked against it by finding, for
each norm, the optimal policy that violates it most.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import linprog

from morl_norms.errors import InputError
from morl_norms.planning import graph
from morl_norms.planning.accuracy import TIE, Undecided
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Indices, Mask, Model
from morl_norms.planning.solver import scalarise, solve_rewards
from morl_norms.tradeoffs.penalties.goal import Goal


def with_budget(strict: Goal, at_most: Mapping[int, float]) -> Goal:
    """The goal in which the norms with these numbers may reach these counts."""
    if strict.everywhere:
        raise InputError('a budget counts from the start, so it needs the guarantee "fewest" or "discounted"')
    limits = strict.compliance.least.copy()
    limits[list(at_most)] = list(at_most.values())
    return replace(strict, limits=limits)


def within_limits(goal: Goal, optimal: Mask) -> bool:
    """Whether every policy of ``optimal`` choices is proven to keep the goal's limits, if it has any."""
    if goal.limits is None:
        return True
    model = graph.restrict(goal.model, optimal, from_start=True).model
    return all(
        _most(model, norm, goal.count_discount) <= limit * (1 + TIE)
        for norm, limit in enumerate(goal.limits)
        if limit < np.inf
    )


def _most(model: Model, norm: int, discount: float) -> float:
    """An upper bound on any policy's count of one norm."""
    offending = model.any_choice(model.offends(norm))
    exposed = graph.distances(model, model.every_choice(), offending) >= 0
    if not exposed[model.starts].any():
        return 0.0
    rest = graph.restrict(model, exposed[model.owner], from_start=False).model
    _, count = scalarise(rest, model.weighing(1 + norm))
    try:
        worst = solve_rewards(rest, count, count, discount)
    except Undecided:
        return np.inf
    return worst.start_value + float(worst.error[rest.starts].max())


def weigh_up(goal: Goal, policies: Iterable[Indices]) -> tuple[Mask, float | None]:
    """Which policies keep the limits, and the task value of the best lottery over them all that does."""
    assert goal.limits is not None
    limits = goal.limits * (1 + TIE)
    rows = np.array(
        [[evaluate(goal.model, each, goal.discount).start[0], *goal.counts(each)] for each in policies]
    ).reshape(-1, 1 + len(limits))
    affordable = np.asarray((rows[:, 1:] <= limits).all(axis=1))
    binding = (limits > 0) & (limits < np.inf)
    usable = rows[
        np.isfinite(rows[:, 1:][:, binding]).all(axis=1) & (rows[:, 1:][:, limits == 0] == 0).all(axis=1)
    ]
    if not len(usable):
        return affordable, None
    task, shares = usable[:, 0], usable[:, 1:][:, binding] / limits[binding]
    cost = -task / (np.abs(task).max() or 1.0)
    lottery = linprog(cost, shares.T, np.ones(shares.shape[1]), np.ones((1, len(task))), [1.0])
    return affordable, float(task @ lottery.x) if lottery.success else None
