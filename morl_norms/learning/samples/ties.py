"""Compliance on an estimated product, where sampling noise breaks true ties.

The norms are minimised in order. A choice stays if its expected count exceeds the least by no more than
``SIGMAS`` standard errors of that gap, so the tolerance shrinks with the evidence. Where the least count is 0
there is no tolerance: a violation that was seen is no noise. Small gaps can add up over an episode, so the
tolerance is halved until the best policy for the task is, as a whole, within noise of the fewest violations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morl_norms.learning.samples.estimate import SIGMAS, Estimate
from morl_norms.planning import graph
from morl_norms.planning.accuracy import SAME
from morl_norms.planning.chain import Chain
from morl_norms.planning.compliance import COMPLIANT, comply
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.planning.solver import back_up, best_within, scalarise


@dataclass(frozen=True, eq=False)
class Ties:
    model: Model
    discount: float
    ruled_out_by: Indices
    """For every choice, the norm that it is worse for, or ``COMPLIANT``. Each state keeps a choice."""

    @cached_property
    def policy(self) -> Indices:
        """The compliant policy that is best for the task, in every state."""
        return best_within(
            self.model, self.ruled_out_by == COMPLIANT, self.model.weighing(0), self.discount
        ).policy


def strict_ties(estimate: Estimate) -> Ties:
    """Compliance if the observed frequencies were the true chances."""
    return _ties(estimate, 0.0)


def tolerant_ties(estimate: Estimate, strict: Ties | None = None) -> Ties:
    strict, model, measure = strict or strict_ties(estimate), estimate.product.model, estimate.count_discount
    if estimate.resampled:
        least = violations(model, strict.policy, measure)
        for sigmas in SIGMAS / 2.0 ** np.arange(4):
            ties = _ties(estimate, sigmas)
            counts = violations(model, ties.policy, measure)
            most = (least + estimate.noise(ties.policy, strict.policy, measure)) * (1 + SAME)
            if (counts <= most).all():
                return ties
    return strict


def _ties(estimate: Estimate, sigmas: float) -> Ties:
    model, discount = estimate.product.model, estimate.problem.discount
    ruled_out_by = np.full(model.n_choices, COMPLIANT, np.int32)
    for norm in range(model.n_norms):
        part = graph.restrict(model, ruled_out_by == COMPLIANT, from_start=False)
        kept, measure = np.zeros(model.n_choices, np.bool_), estimate.count_discount
        kept[part.choices] = _least(part.model, norm, measure, discount)
        if sigmas:
            kept |= _within_noise(estimate, kept, norm, measure, sigmas)
        ruled_out_by[~kept & (ruled_out_by == COMPLIANT)] = norm
    return Ties(model, discount, ruled_out_by)


def _least(model: Model, norm: int, measure: float, discount: float) -> Mask:
    """The choices with the least count in their state; discounted, where it would be infinite otherwise."""
    if measure == 1 and not model.always_ends:
        harmless = ~model.offends(norm)
        finite, _ = graph.surely_arriving(model, model.any_choice(model.invariant_set(harmless)))
        if not finite.all():
            kept = _least(model, norm, discount, discount) & ~model.any_choice(finite)[model.owner]
            if finite.any():
                part = graph.restrict(model, finite, from_start=False)
                kept[part.choices] = _least(part.model, norm, measure, discount)
            return kept
    return comply(model, measure, everywhere=True, order=[norm]).allowed


def _within_noise(estimate: Estimate, best: Mask, norm: int, discount: float, sigmas: float) -> Mask:
    model = estimate.product.model
    return close_to(model, estimate.resampled, model.first_of(best), norm, discount, sigmas)


def close_to(
    model: Model,
    resampled: Sequence[Model],
    policy: Indices,
    norm: int,
    discount: float,
    sigmas: float = SIGMAS,
    *,
    doubt_zeros: bool = False,
) -> Mask:
    """The choices whose count is within ``sigmas`` standard errors of that of the policy's own choice.

    With ``doubt_zeros``, a choice that was never seen to violate the norm may only have been lucky.
    """
    counts = choice_counts(model, policy, norm, discount)
    least = counts[policy][model.owner]
    # Infinite counts are decided on the graph, which has no noise.
    if not (open_to_doubt := ((least > 0) | doubt_zeros) & np.isfinite(counts) & np.isfinite(least)).any():
        return open_to_doubt
    with np.errstate(invalid="ignore"):
        squares = np.zeros(model.n_choices)
        for other in resampled:
            theirs = choice_counts(other, policy, norm, discount)
            squares += (theirs - theirs[policy][model.owner] - (counts - least)) ** 2
        return open_to_doubt & (counts - least <= sigmas * np.sqrt(squares / len(resampled)))


def choice_counts(model: Model, policy: Indices, norm: int, discount: float) -> Floats:
    """Each choice's expected count of one norm, if the policy takes over afterwards."""
    cost = scalarise(model, model.weighing(1 + norm))[1]
    chain = Chain(model, policy, discount, model.states)
    value = np.zeros(model.n_states + 1)
    value[chain.states] = chain.totals(cost[policy[chain.states], None])[:, 0]
    return back_up(model, cost, discount, value)
