"""A criterion says which policies of a model comply, and proposes weights under which the optimal ones do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning import graph
from morl_norms.planning.compliance import Compliance, count_discount
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.planning.randomised import Randomised
from morl_norms.planning.solver import Solution, best_within, solve
from morl_norms.planning.worst_case import most_violations
from morl_norms.result import Diagnosis
from morl_norms.tradeoffs.penalties.cuts import Proposal


@dataclass(frozen=True, eq=False)
class Found:
    """What a search established. ``minimal`` has passed the direct check."""

    margin: float
    minimal: Proposal | None = None
    policy: Indices | None = None
    """The compliant policy that ``minimal`` makes optimal."""
    threshold: Floats | None = None
    threshold_error: Floats | None = None
    fitting_margin: float | None = None
    """Where weights exist but none with the margin asked for, a margin that does fit."""
    exhaustive: bool = True
    """False where there were too many candidates to try all, so that cheaper safe weights may exist."""
    tried: list[Floats] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Criterion(ABC):
    model: Model
    """Its task has one component."""
    discount: float
    guarantee: str

    @cached_property
    @abstractmethod
    def compliance(self) -> Compliance:
        """The choices that a compliant policy may make."""

    def admits(self, optimal: Mask) -> bool:
        """Whether all policies of these choices comply, given that each choice that they come to does."""
        return True

    def keeps(self, counts: Floats) -> bool:
        """Whether a policy of compliant choices complies, given its counts."""
        return True

    def complying(self, policies: Iterable[Indices]) -> Iterable[Indices]:
        """Those of some policies of compliant choices that comply."""
        return policies

    @property
    def most_solves(self) -> int:
        """How many may go to the front whose policies are the targets."""
        return 3000

    def on(self, model: Model) -> Criterion:
        """The same criterion, if the model's outcomes have these other chances."""
        return replace(self, model=model)

    @property
    @abstractmethod
    def limits(self) -> Floats:
        """The count that a compliant policy may have of each norm, by the guarantee's measure."""

    @property
    @abstractmethod
    def weights_exist(self) -> bool:
        """Whether large enough weights are sure to work."""

    @abstractmethod
    def search(self, margin: float | None, origin: Floats | None = None) -> Found:
        """The minimal weights or, given an ``origin``, the safe weights nearest to it.

        Without a ``margin`` it has the default one, shrunk to fit if need be. It raises ``Undecided`` where
        floating point cannot settle whether or which weights exist.
        """

    @abstractmethod
    def why_no_weights(self, names: Sequence[str]) -> Diagnosis:
        """The cause, where the search has shown that there are none."""

    def randomised(self, estimate: Estimate) -> Randomised | None:
        """The best compliant policy, where a randomised one can be better than any that weights pick."""
        return None

    def allowing_for(self, estimate: Estimate) -> Criterion:
        """The criterion for a model whose chances are only observed frequencies."""
        return self

    def cautious(self, estimate: Estimate, margin: float | None, origin: Floats | None) -> Iterator[Found]:
        """The results of searches that leave ever more room for the sampling error."""
        yield self.search(margin, origin)

    @property
    def everywhere(self) -> bool:
        return self.guarantee == "everywhere"

    @property
    def count_discount(self) -> float:
        return count_discount(self.guarantee, self.discount)

    @cached_property
    def compliant_part(self) -> graph.Part:
        return graph.restrict(self.model, self.compliance.allowed, from_start=False)

    @property
    def infinite(self) -> Indices:
        """The norms that a compliant policy violates infinitely often, so that the measure says nothing."""
        return np.flatnonzero(np.isinf(self.compliance.least)).astype(np.int32)

    @cached_property
    def best_compliant(self) -> Indices:
        """The policy of compliant choices that is best for the task."""
        return best_within(self.model, self.compliance.allowed, self.model.weighing(0), self.discount).policy

    @cached_property
    def default_margin(self) -> float:
        """1% of the largest task reward in absolute value, or 0.01 if there is none, per unit of cost."""
        model = self.model
        return 0.01 * (max(float(model.task.max()), -float(model.task.min())) or 1.0) / model.unit

    def counts(self, policy: Indices) -> Floats:
        """A policy's violations from the start, by the guarantee's measure."""
        return violations(self.model, policy, self.count_discount)

    def worst(self, allowed: Mask) -> Floats:
        """The most violations of each norm that a policy of these choices can have."""
        return most_violations(self.model, allowed, self.count_discount)

    def solve(self, weights: Floats, near: Solution | None = None) -> Solution:
        """What a learner with these penalty weights converges to."""
        return solve(self.model, np.append(1.0, weights), self.discount, near)
