"""The search for weights on an estimated product in which chance plays a part.

Choices whose counts lie within noise of the fewest all comply, so one of them may overtake another within the
margin, and no single policy need stay optimal. Cuts are added only where the optimum does not comply. The
threshold is found again on each resampled model, and ``SIGMAS`` of its standard errors join the margin.
The margin grows further until the weights are safe on every resampled model, as ``verify`` demands.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from morl_norms.learning.samples.estimate import SIGMAS
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.model import Floats, Model
from morl_norms.planning.solver import best_within
from morl_norms.progress import announce
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.cuts import Proposal, nearest
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.targets import Target


def widening_margins(
    criterion: Criterion,
    as_observed: Criterion,
    resampled: Sequence[Model],
    margin: float | None,
    origin: Floats | None,
) -> Iterator[Found]:
    """``as_observed`` is the criterion without its tolerance for noise."""
    asked, zero = margin or criterion.default_margin, np.zeros(criterion.model.n_norms)
    if len(criterion.infinite):
        yield Found(asked)
        return
    anchors = [zero]
    # Under `everywhere` the search knows only the target that is best for the task, which `zero` gives.
    for searched in [as_observed] if criterion.everywhere else [criterion, as_observed]:
        with suppress(Undecided):
            if (found := searched.search(None)).minimal is not None:
                anchors.append(found.minimal.weights)
                break
    met = [
        each.weights for anchor in anchors if (each := _covering(criterion, anchor, asked, zero)) is not None
    ]
    if not met:
        if not as_observed.weights_exist and (found := criterion.search(margin, origin)).minimal is None:
            yield found
        return

    anchor = min(met, key=np.sum)
    thresholds = []
    for number, model in enumerate([criterion.model, *resampled]):
        announce("Measuring the sampling error", number, len(resampled))
        if (proposal := _covering(replace(criterion, model=model), anchor, 0.0, zero)) is not None:
            thresholds.append(proposal.weights)
        elif number == 0:
            return
    if len(thresholds) < 0.9 * len(resampled):
        return
    error = SIGMAS * np.std(thresholds, axis=0, ddof=1)
    allowance = float(error.max())
    while allowance <= 2 * max(thresholds[0].max(), 100 * criterion.default_margin):
        minimal = _covering(criterion, anchor, asked + allowance, zero if origin is None else origin)
        if minimal is None:
            return
        yield Found(minimal.margin, minimal, criterion.solve(minimal.weights).policy, thresholds[0], error)
        allowance = 1.5 * max(allowance, asked)


def _covering(criterion: Criterion, anchor: Floats, margin: float, origin: Floats) -> Proposal | None:
    """Weights near ``origin`` at which, and a margin off which, the optimum complies.

    Where it does not, the compliant policy that is best under the weights ``anchor`` is made to beat it.
    """
    policy = best_within(
        criterion.model, criterion.compliance.allowed, np.append(1.0, anchor), criterion.discount
    ).policy
    target, steps = Target(criterion, policy, Prober(criterion)), margin * np.eye(len(anchor))
    while (proposal := nearest(target.cuts, margin, origin)) is not None:
        weights = proposal.weights
        probes = [weights, *(weights - steps), *(weights + steps)] if margin else [weights]
        if not any(not check(criterion, probe).safe and target.challenge(probe, 0.0) for probe in probes):
            return proposal if not margin or check(criterion, weights).safe else None
    return None
