"""Telling conflicts from sampling noise.

Two routes with the same true risk never have the same observed risk, so on an estimated product each norm
would insist on its luckier route, and the two would seem to conflict. A choice therefore stays among a norm's
best while its gap to the least count is within noise. If even those choices have no policy in common, the
conflict is real.
"""

from dataclasses import replace

import numpy as np

from morl_norms.learning.samples.estimate import Estimate
from morl_norms.learning.samples.ties import close_to
from morl_norms.planning import graph
from morl_norms.planning.compliance import comply
from morl_norms.planning.priorities import Best, minimise


def minimise_within_noise(
    estimate: Estimate, part: graph.Part, norm: int, *, doubt_zeros: bool = False
) -> Best:
    """The part's choices that may give a norm its fewest violations, as ``close_to`` finds them."""
    strict = minimise(part, norm)
    if not estimate.resampled or np.isinf(strict.least) or strict.choices.all():
        return strict
    whole = estimate.product.model
    model = replace(part.model, task=0 * part.model.task[:, :1], charges=part.model.charges[:, [norm]].copy())
    best = comply(model, 1.0, everywhere=True).allowed
    policy = model.first_of(best)
    outcomes = np.repeat(whole.only(part.choices), np.diff(whole.first_outcome))
    resampled = [replace(model, probability=other.probability[outcomes]) for other in estimate.resampled]
    close = close_to(model, resampled, policy, 0, 1.0, doubt_zeros=doubt_zeros)
    return Best(model.invariant_set(best | close), strict.least)
