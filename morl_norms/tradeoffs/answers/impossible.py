"""What to offer where no weights are safe."""

from dataclasses import dataclass

import numpy as np

from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats, Indices
from morl_norms.summary import shown
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.search import Found

_LAST_TRIED = 8


@dataclass(frozen=True, eq=False)
class Closest:
    weights: Floats
    policy: Indices
    """An optimal policy under them; one that does not comply if there is such."""


def closest(goal: Goal, found: Found) -> Closest | None:
    """Of the weights that the search met and a ladder of larger ones, those with the fewest violations."""
    # The search can refute a target in one round, so the ladder shows where a higher price would lead.
    by_priority = 10.0 ** np.minimum(np.arange(goal.model.n_norms)[::-1], 6)
    ladder = [goal.default_margin * 10.0**power * by_priority for power in range(7)]
    ranked = []
    for met in [*found.tried[-_LAST_TRIED:], *ladder]:
        weights = np.array([float(f"{weight:.6g}") for weight in met])  # checked as printed
        if (policy := check(goal, weights).policy) is not None:
            counts = [float(f"{count:.10g}") for count in violations(goal.model, policy)]
            ranked.append(((counts, weights.sum()), Closest(weights, policy)))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def explanation(goal: Goal, names: tuple[str, ...], found: Found) -> str:
    """Why there are no weights, and what does work."""
    if len(goal.endless):
        endless = ", ".join(names[norm] for norm in goal.endless)
        return (
            f"Even the best policy violates {endless} infinitely often, so no policy has the fewest "
            'violations. Set a `horizon`, or use guarantee = "discounted".'
        )
    if found.fitting_margin is not None:
        return (
            f"Safe weights exist, but their region is too narrow for a margin of {shown(found.margin)}. "
            f"A margin of {shown(found.fitting_margin)} would do."
        )
    if goal.limits is not None:
        if found.randomised is None:
            limits = ", ".join(
                f"{name} at most {shown(limit)}" for name, limit in zip(names, goal.limits, strict=True)
            )
            return (
                f"No policy of the front keeps all of {limits}. A norm without a budget is held to its "
                "fewest violations, which can force another's up. Allow more, or give that norm a budget too."
            )
        return "No weights hold every optimal policy to this budget, though a randomised policy can keep it."
    return (
        f"A learner that discounts by {shown(goal.discount)} cares when violations happen, and at any "
        "price finds a policy with more of them at least as good. What does work: discount = 1"
        f"{'' if goal.model.always_ends else ' with a `horizon`'}, or the lexicographic learner."
    )
