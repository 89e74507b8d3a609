"""Strict priorities: a policy complies when no other has lexicographically fewer violations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from morl_norms.learning.samples.estimate import Estimate
from morl_norms.learning.samples.ties import tolerant_ties
from morl_norms.planning import graph
from morl_norms.planning.compliance import COMPLIANT, Compliance, comply
from morl_norms.planning.model import Floats, Indices
from morl_norms.result import Diagnosis, diagnosis
from morl_norms.tradeoffs.penalties.covering import widening_margins
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.cutting_planes import minimal_weights


@dataclass(frozen=True, eq=False)
class Strict(Criterion):
    @cached_property
    def compliance(self) -> Compliance:
        return comply(self.model, self.count_discount, everywhere=self.everywhere)

    @property
    def limits(self) -> Floats:
        return self.compliance.least

    @property
    def weights_exist(self) -> bool:
        """They do where learner and measure discount alike."""
        return self.count_discount == self.discount

    @cached_property
    def fewest(self) -> Floats:
        """The lexicographically fewest violations, undiscounted, whatever the guarantee."""
        if self.count_discount < 1:
            offends = self.model.any_outcome((self.model.charges.sum(axis=1) > 0)[self.model.charge])
            # No discount can change a count of 0.
            if (offends & self.compliance.allowed).any():
                return comply(self.model, 1.0).least
        return self.compliance.least

    def search(self, margin: float | None, origin: Floats | None = None) -> Found:
        return minimal_weights(self, margin, origin)

    def why_no_weights(self, names: Sequence[str]) -> Diagnosis:
        if self.count_discount == self.discount:  # so only noise can be in the way
            return diagnosis("too_noisy")
        return diagnosis("discount_rewards_delay", discount=self.discount, always_ends=self.model.always_ends)

    def allowing_for(self, estimate: Estimate) -> Strict:
        least = comply(self.model, self.count_discount).least
        return WithinNoise(
            self.model, self.discount, self.guarantee, tolerant_ties(estimate).ruled_out_by, least
        )


@dataclass(frozen=True, eq=False)
class WithinNoise(Strict):
    """On an estimated model, all the choices comply whose counts lie within noise of the fewest."""

    ruled_out_by: Indices
    least: Floats

    @cached_property
    def compliance(self) -> Compliance:
        allowed = self.ruled_out_by == COMPLIANT
        allowed = allowed if self.everywhere else graph.reached(self.model, allowed)
        return Compliance(allowed, self.ruled_out_by, self.least, True)

    @property
    def weights_exist(self) -> bool:
        # The compliant policy that is best for the task may owe its place to the tolerance alone.
        return False

    def cautious(self, estimate: Estimate, margin: float | None, origin: Floats | None) -> Iterator[Found]:
        as_observed = Strict(self.model, self.discount, self.guarantee)
        return widening_margins(self, as_observed, estimate.resampled, margin, origin)
