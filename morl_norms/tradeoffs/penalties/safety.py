"""The direct check of some weights, which takes nothing from the search for them.

A policy is optimal exactly when it makes only optimal choices where it goes, and it complies exactly when it
makes only compliant ones. So weights are safe when no optimal choice is ruled out, in any state that optimal
choices reach (under ``everywhere``, in any state). A choice that rounding error leaves in doubt counts as
optimal for a verdict of safe, and as not optimal for one of unsafe.
"""

from dataclasses import dataclass

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.accuracy import CLEARLY, Undecided
from morl_norms.planning.compliance import COMPLIANT
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.planning.solver import Solution
from morl_norms.tradeoffs.penalties.criterion import Criterion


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


def check(criterion: Criterion, weights: Floats, near: Solution | None = None) -> Check:
    """Whether every policy that is optimal under ``weights`` complies; ``None`` where that is undecided."""
    try:
        solution, compliance = criterion.solve(weights, near), criterion.compliance
    except Undecided:
        return Check(None)
    if _breach(criterion, maybe_optimal := solution.optimal | solution.doubtful, solution.policy) is None:
        if not criterion.admits(maybe_optimal):
            return Check(False, solution.policy)
        safe = False if len(criterion.infinite) else True if compliance.certain else None
        return Check(safe, solution.policy)
    breach = _breach(criterion, solution.optimal & ~solution.doubtful, solution.policy)
    if breach is None or not (compliance.certain or _clearly_worse(criterion, breach.policy)):
        return Check(None, solution.policy)
    return Check(False, breach.policy, breach)


def bound(criterion: Criterion, weights: Floats) -> Floats:
    """The most violations of each norm that any policy has which is, or may be, optimal under ``weights``."""
    solution = criterion.solve(weights)
    return criterion.worst(solution.optimal | solution.doubtful)


def _breach(criterion: Criterion, optimal: Mask, policy: Indices) -> Breach | None:
    """The nearest breach of the highest norm that has one, and if possible one that needs no slip."""
    model, ruled_out_by = criterion.model, criterion.compliance.ruled_out_by
    offending = optimal & (ruled_out_by != COMPLIANT)
    reached = graph.reach(model, optimal)
    if criterion.everywhere and offending.any() and reached.first(offending) is None:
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


def _clearly_worse(criterion: Criterion, policy: Indices) -> bool:
    """Whether the policy's counts show it not to comply, however the doubtful comparisons would fall."""
    for count, least in zip(criterion.counts(policy), criterion.compliance.least, strict=True):
        if count > 0 or least > 0:
            return bool(count > least * (1 + CLEARLY))
    return False
