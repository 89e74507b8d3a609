"""A model with a discount and a guarantee: all that it takes to say who complies and who is optimal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morl_norms.errors import InputError
from morl_norms.planning import graph
from morl_norms.planning.compliance import Compliance, comply, count_discount
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.solver import Solution, best_within, solve
from morl_norms.problem import Problem
from morl_norms.product.planned import Product


@dataclass(frozen=True, eq=False)
class Goal:
    model: Model
    """Its task has one component."""
    discount: float
    guarantee: str
    limits: Floats | None = None
    """With a budget: the count that each norm may reach. ``compliance`` then covers those limited to 0."""

    @classmethod
    def of(cls, problem: Problem, product: Product) -> "Goal":
        if not problem.objectives:
            raise InputError(
                "the problem has no norm to find or check a weight for (one with `weight` has its price)"
            )
        if product.model.n_tasks > 1:
            problem.require_one_task()
        return cls(product.model, problem.discount, problem.guarantee)

    @property
    def everywhere(self) -> bool:
        return self.guarantee == "everywhere"

    @property
    def count_discount(self) -> float:
        return count_discount(self.guarantee, self.discount)

    @property
    def weights_exist(self) -> bool:
        """Whether large enough weights always work, as they do where learner and measure discount alike."""
        return self.count_discount == self.discount and self.limits is None

    @cached_property
    def compliance(self) -> Compliance:
        strict = None if self.limits is None else np.flatnonzero(self.limits == 0).tolist()
        return comply(self.model, self.count_discount, everywhere=self.everywhere, order=strict)

    @cached_property
    def compliant_part(self) -> graph.Part:
        return graph.restrict(self.model, self.compliance.allowed, from_start=False)

    @property
    def endless(self) -> Indices:
        """The norms that a compliant policy violates infinitely often, so that the measure says nothing."""
        return np.flatnonzero(np.isinf(self.compliance.least)).astype(np.int32)

    @cached_property
    def fewest(self) -> Floats:
        """The lexicographically fewest violations, undiscounted, whatever the guarantee."""
        known = self.limits is None and (self.count_discount == 1 or self._spotless)
        return (self.compliance if known else comply(self.model, 1.0)).least

    @property
    def _spotless(self) -> bool:
        """Whether a compliant policy violates nothing, which no discount can change."""
        offends = self.model.any_outcome((self.model.charges.sum(axis=1) > 0)[self.model.charge])
        return not (offends & self.compliance.allowed).any()

    @cached_property
    def best_compliant(self) -> Indices:
        """The compliant policy that is best for the task."""
        return best_within(self.model, self.compliance.allowed, self.model.weighing(0), self.discount).policy

    @cached_property
    def default_margin(self) -> float:
        """1% of the largest task reward in absolute value, or 0.01 if there is none."""
        return 0.01 * (max(float(self.model.task.max()), -float(self.model.task.min())) or 1.0)

    def counts(self, policy: Indices) -> Floats:
        """A policy's violations from the start, by the guarantee's measure."""
        return violations(self.model, policy, self.count_discount)

    def solve(self, weights: Floats, near: Solution | None = None) -> Solution:
        """What a learner with these penalty weights converges to."""
        return solve(self.model, np.append(1.0, weights), self.discount, near)


def promise(guarantee: str) -> str:
    """What safe weights bring about, in words."""
    return {
        "fewest": "every optimal agent has the fewest violations",
        "discounted": "every optimal agent has the fewest discounted violations",
        "everywhere": "every optimal agent has the fewest discounted violations, from every state",
    }[guarantee]
