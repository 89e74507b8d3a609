"""Telling conflicts from sampling noise.

Two routes with the same true risk never have the same observed risk, so on an estimated product each norm
would insist on its luckier route, and the two would seem to conflict. A choice therefore stays among a norm's
best while its gap to the least count is within noise. If even those choices have no policy in common, the
conflict is real.
"""

from dataclasses import replace

import numpy as np

from morl_norms.learning.estimate import SIGMAS, Estimate
from morl_norms.planning import graph
from morl_norms.planning.compliance import comply
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.priorities import Best, minimise


def minimise_within_noise(
    estimate: Estimate, part: graph.Part, norm: int, *, doubt_zeros: bool = False
) -> Best:
    """The part's choices that may give a norm its fewest violations.

    With ``doubt_zeros``, a choice that was never seen to violate it may only have been lucky.
    """
    strict = minimise(part, norm)
    if not estimate.resampled or np.isinf(strict.least) or strict.choices.all():
        return strict
    whole = estimate.product.model
    model = replace(part.model, task=0 * part.model.task[:, :1], charges=part.model.charges[:, [norm]].copy())
    best = comply(model, 1.0, everywhere=True).part
    policy = best.lift(best.model.first_choice[:-1], model)
    outcomes = np.repeat(whole.only(part.choices), np.diff(whole.first_outcome))
    with np.errstate(invalid="ignore"):  # infinite counts are decided on the graph, which has no noise
        gaps, least = _gaps(model, policy)
        squares = sum(
            (_gaps(replace(model, probability=other.probability[outcomes]), policy)[0] - gaps) ** 2
            for other in estimate.resampled
        )
        close = (gaps <= SIGMAS * np.sqrt(squares / len(estimate.resampled))) & np.isfinite(least)
    kept = model.only(best.choices) | (close & ((least > 0) | doubt_zeros))
    return Best(model.lasting(kept), strict.least)


def _gaps(model: Model, policy: Indices) -> tuple[Floats, Floats]:
    """What each choice adds to the count if the policy takes over afterwards, and the count in its state."""
    values = evaluate(model, policy, 1.0, model.states)
    counts = np.append(-values.at(model.states)[0][:, 1], 0.0)
    after = model.probability * (model.charges[model.charge, 0] + counts[model.successor])
    return np.add.reduceat(after, model.first_outcome[:-1]) - counts[model.owner], counts[model.owner]
