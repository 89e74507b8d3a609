"""What is known of the model on which a criterion is judged: all of it, or only frequencies.

Under resampling, a verdict stands only if every resampled model gives it too, and a bound has its error in
it.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from morl_norms.learning.samples.estimate import SIGMAS, Estimate
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.model import Floats
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.safety import Check, bound, check


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """None: the model is known, or nothing in it was left to chance."""

    criterion: Criterion
    estimate: Estimate

    @cached_property
    def variants(self) -> list[Criterion]:
        """The criterion on the other models that could be the true one."""
        return []

    def check(self, weights: Floats) -> Check:
        return check(self.criterion, weights)

    def bound(self, weights: Floats) -> Floats:
        """The most violations that any optimal agent has under these weights."""
        return bound(self.criterion, weights)

    def search(self, margin: float | None, origin: Floats | None = None) -> Found:
        return self.criterion.search(margin, origin)


@dataclass(frozen=True, eq=False)
class Resampling(Uncertainty):
    _bounds: dict[bytes, Floats] = field(default_factory=dict)

    @cached_property
    def variants(self) -> list[Criterion]:
        return [self.criterion.on(model) for model in self.estimate.resampled]

    def check(self, weights: Floats) -> Check:
        criterion, observed = self.criterion, super().check(weights)
        doubtful = any(check(variant, weights).safe != observed.safe for variant in self.variants)
        if observed.safe and not doubtful:
            # No samples can show that a count is 0, so there it is enough that none was seen.
            doubtful = not criterion.keeps(np.where(criterion.limits > 0, self.bound(weights), 0.0))
        return replace(observed, safe=None, breach=None) if doubtful else observed

    def bound(self, weights: Floats) -> Floats:
        """With ``SIGMAS`` standard errors, and what outcomes that were never seen could add."""
        if weights.tobytes() not in self._bounds:
            criterion = self.criterion
            bounds = np.array([bound(each, weights) for each in (criterion, *self.variants)])
            with np.errstate(invalid="ignore"):
                likely = np.fmax(bounds[0] + SIGMAS * bounds.std(axis=0, ddof=1), bounds.max(axis=0))
            unseen = self.estimate.surprises(criterion.solve(weights).policy, criterion.count_discount)
            self._bounds[weights.tobytes()] = likely + unseen
        return self._bounds[weights.tobytes()]

    def search(self, margin: float | None, origin: Floats | None = None) -> Found:
        for found in self.criterion.cautious(self.estimate, margin, origin):
            if found.minimal is None or self.check(found.minimal.weights).safe:
                return found
        raise Undecided("too_noisy")


def judged_on(estimate: Estimate, criterion: Criterion) -> Uncertainty:
    if estimate.resampled:
        return Resampling(criterion.allowing_for(estimate), estimate)
    return Uncertainty(criterion, estimate)
