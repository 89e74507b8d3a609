"""The direct check of some weights, which takes nothing from the search for them.

A policy is optimal exactly when it makes only optimal choices where it goes, and it complies exactly when it
makes only compliant ones. So weights are safe when no optimal choice is ruled out, in any state that optimal
choices reach (under ``everywhere``, in any state). A choice that rounding error leaves in doubt counts as
optimal for a verdict of safe, and as not optimal for one of unsafe.
"""

from dataclasses import dataclass

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.compliance import COMPLIANT
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.limits import within_limits

_CLEARLY = 1e-6


@dataclass(frozen=True, eq=False)
class Breach:
    """An optimal choice that does not comply."""

    choice: int
    norm: int
    way: list[int]
    """The outcomes that lead to its state from the start."""
    policy: Indices
    """An optimal policy that makes the choice."""
    after_slip: bool
    """Whether the way has a step that is not optimal."""


@dataclass(frozen=True, eq=False)
class Check:
    safe: bool | None
    policy: Indices | None = None
    """An optimal policy; one that does not comply if there is such."""
    breach: Breach | None = None


def check(goal: Goal, weights: Floats) -> Check:
    """Whether every policy that is optimal under ``weights`` complies; ``None`` where that is undecided."""
    try:
        solution, compliance = goal.solve(weights), goal.compliance
    except Undecided:
        return Check(None)
    if _breach(goal, maybe_optimal := solution.optimal | solution.doubtful, solution.policy) is None:
        if not within_limits(goal, maybe_optimal):
            return Check(False, solution.policy)
        safe = False if len(goal.endless) else True if compliance.certain else None
        return Check(safe, solution.policy)
    breach = _breach(goal, solution.optimal & ~solution.doubtful, solution.policy)
    if breach is None or not (compliance.certain or _clearly_worse(goal, breach.policy)):
        return Check(None, solution.policy)
    return Check(False, breach.policy, breach)


def _breach(goal: Goal, optimal: Mask, policy: Indices) -> Breach | None:
    """The nearest breach of the highest norm that has one, and if possible one that needs no slip."""
    model, ruled_out_by = goal.model, goal.compliance.ruled_out_by
    offending = optimal & (ruled_out_by != COMPLIANT)
    reached = graph.reach(model, optimal)
    if goal.everywhere and offending.any() and reached.first(offending) is None:
        reached = graph.reach(model, model.every_choice())
    if not len(met := ruled_out_by[offending & reached.mask[model.owner]]):
        return None
    # A choice is worse for a lower norm only as long as the higher ones are kept afterwards.
    choice = reached.first(offending & (ruled_out_by == met.min()))
    assert choice is not None
    way = reached.way_to(model.owner[choice])
    made = np.array([*(graph.choice_of(model, outcome) for outcome in way), choice])
    policy = policy.copy()
    policy[model.owner[made[optimal[made]]]] = made[optimal[made]]
    return Breach(choice, int(ruled_out_by[choice]), way, policy, not optimal[made].all())


def _clearly_worse(goal: Goal, policy: Indices) -> bool:
    """Whether the policy's counts show it not to comply, however the doubtful comparisons would fall."""
    for count, least in zip(goal.counts(policy), goal.compliance.least, strict=True):
        if count > 0 or least > 0:
            return bool(count > least * (1 + _CLEARLY))
    return False
