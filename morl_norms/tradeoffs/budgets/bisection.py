"""A policy within a budget, where the front has too many vertices to try them all.

Among the choices that keep the norms without a budget, each other norm's weight is raised in turn, by
bisection, until its count fits. That can push another's count up again, so the turns are repeated.
"""

import numpy as np

from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats, Indices
from morl_norms.planning.solver import Solution, solve
from morl_norms.progress import announce
from morl_norms.tradeoffs.penalties.goal import Goal

_TURNS = 8
_DEAREST = 1e10
"""In margins. Beyond it a margin is lost in the size of the values."""


def affordable_policy(goal: Goal, aims: Floats, margin: float) -> Indices | None:
    """One that is optimal among those choices at some weights, and whose counts are within ``aims``."""
    part, weights = goal.compliant_part, np.zeros(len(aims))
    latest: Solution | None = None

    def tried(norm: int, weight: float) -> tuple[Indices, Floats]:
        nonlocal latest
        announce("Searching for weights")
        weights[norm] = weight
        latest = solve(part.model, np.append(1.0, weights), goal.discount, latest)
        return latest.policy, violations(part.model, latest.policy, goal.count_discount)

    policy, counts = tried(0, 0.0)
    for _ in range(_TURNS):
        for norm in np.flatnonzero(counts > aims).tolist():
            low, high = weights[norm], np.inf
            while high == np.inf or high - low > 0.01 * max(margin, high):
                weight = max(4 * low, margin) if high == np.inf else (low + high) / 2
                if weight > _DEAREST * margin:
                    return None
                if (attempt := tried(norm, weight))[1][norm] <= aims[norm]:
                    high, (policy, counts) = weight, attempt
                else:
                    low = weight
            weights[norm] = high
        if (counts <= aims).all():
            return part.lift(policy, goal.model)
    return None
