"""The search for weights on an estimated product in which chance plays a part.

Choices whose counts lie within noise of the fewest all comply, so one of them may overtake another within the
margin, and no single policy need stay optimal. Cuts are added only where the optimum does not comply. The
threshold is found again on each resampled model, and ``SIGMAS`` of its standard errors join the margin.
The margin grows further until the weights are safe on every resampled model, as ``verify`` demands.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morl_norms.learning.estimate import SIGMAS, Estimate
from morl_norms.learning.ties import tolerant_ties
from morl_norms.planning import graph
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.compliance import COMPLIANT, Compliance, comply
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.solver import best_within
from morl_norms.progress import announce
from morl_norms.tradeoffs.penalties.cuts import Proposal, nearest
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.search import Found, search
from morl_norms.tradeoffs.penalties.targets import Target

_TOO_NOISY = "the sampling error is too large for any weights to be safe beyond it"


@dataclass(frozen=True, eq=False, kw_only=True)
class TolerantGoal(Goal):
    ruled_out_by: Indices
    least: Floats
    others: tuple[Model, ...]
    """The resampled models."""

    @property
    def weights_exist(self) -> bool:
        # The compliant policy that is best for the task may owe its place to the tolerance alone.
        return False

    @cached_property
    def compliance(self) -> Compliance:
        allowed = self.ruled_out_by == COMPLIANT
        allowed = allowed if self.everywhere else graph.reached(self.model, allowed)
        return Compliance(allowed, self.ruled_out_by, self.least, True)

    def resampled(self) -> list["TolerantGoal"]:
        return [replace(self, model=model) for model in self.others]

    def dissent(self, weights: Floats, safe: bool) -> int:
        """On how many resampled models the direct check of these weights gives another verdict."""
        return sum(check(other, weights).safe != safe for other in self.resampled())


def goal_of(estimated: Estimate) -> Goal:
    """The goal on an estimate: the plain one where nothing was left to chance."""
    goal = Goal.of(estimated.problem, estimated.product)
    if not estimated.resampled:
        return goal
    return TolerantGoal(
        goal.model,
        goal.discount,
        goal.guarantee,
        ruled_out_by=tolerant_ties(estimated).ruled_out_by,
        least=comply(goal.model, goal.count_discount).least,
        others=estimated.resampled,
    )


def search_with_noise(goal: Goal, margin: float | None, origin: Floats | None = None) -> Found:
    """As ``search``, but the margin grows by the sampling error."""
    if not isinstance(goal, TolerantGoal) or len(goal.endless):
        return search(goal, margin, origin)
    asked, zero = margin or goal.default_margin, np.zeros(goal.model.n_norms)
    anchors = [zero]
    for some_goal in (goal, Goal(goal.model, goal.discount, goal.guarantee)):
        # Under `everywhere` the search knows only the target that is best for the task, which `zero` gives.
        if not (some_goal is goal and goal.everywhere):
            with suppress(Undecided):
                if (found := search(some_goal, None)).minimal is not None:
                    anchors.append(found.minimal.weights)
                    break
    met = [each.weights for anchor in anchors if (each := _covering(goal, anchor, asked, zero)) is not None]
    if not met:
        strict = Goal(goal.model, goal.discount, goal.guarantee)
        if strict.weights_exist or (found := search(goal, margin, origin)).minimal is not None:
            raise Undecided(_TOO_NOISY)
        return found
    anchor = min(met, key=np.sum)

    thresholds = []
    for number, other in enumerate([goal, *goal.resampled()]):
        announce("Measuring the sampling error", number, len(goal.others))
        if (proposal := _covering(other, anchor, 0.0, zero)) is not None:
            thresholds.append(proposal.weights)
        elif other is goal:
            raise Undecided(_TOO_NOISY)
    if len(thresholds) < 0.9 * len(goal.others):
        raise Undecided(_TOO_NOISY)
    allowance = SIGMAS * float(np.std(thresholds, axis=0, ddof=1).max())
    while allowance <= 2 * max(thresholds[0].max(), 100 * goal.default_margin):
        minimal = _covering(goal, anchor, asked + allowance, zero if origin is None else origin)
        if minimal is None:
            break
        if not goal.dissent(minimal.weights, True):
            return Found(minimal.margin, minimal, goal.solve(minimal.weights).policy, thresholds[0])
        allowance = 1.5 * max(allowance, asked)
    raise Undecided(_TOO_NOISY)


def _covering(goal: Goal, anchor: Floats, margin: float, origin: Floats) -> Proposal | None:
    """Weights near ``origin`` at which, and a margin off which, the optimum complies.

    Where it does not, the compliant policy that is best under the weights ``anchor`` is made to beat it.
    """
    policy = best_within(goal.model, goal.compliance.allowed, np.append(1.0, anchor), goal.discount).policy
    target, steps = Target(goal, policy, Prober(goal)), margin * np.eye(len(anchor))
    while (proposal := nearest(target.cuts, margin, origin)) is not None:
        weights = proposal.weights
        probes = [weights, *(weights - steps), *(weights + steps)] if margin else [weights]
        if not any(not check(goal, probe).safe and target.challenge(probe, 0.0) for probe in probes):
            return proposal if not margin or check(goal, weights).safe else None
    return None
