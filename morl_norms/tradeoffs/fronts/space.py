"""The space of penalty weights: which policy each point of it produces, and which points are safe."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morl_norms.errors import InputError, unknown
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.tradeoffs.answers.weights import Weights
from morl_norms.tradeoffs.criteria.question import Question
from morl_norms.tradeoffs.criteria.uncertainty import Uncertainty
from morl_norms.tradeoffs.fronts.pareto import Pareto
from morl_norms.tradeoffs.fronts.planning import plan_front
from morl_norms.tradeoffs.fronts.regions import Regions, safe_regions
from morl_norms.tradeoffs.penalties.criterion import Criterion


@dataclass(frozen=True, eq=False, repr=False)
class WeightSpace:
    """What the plots of weights and the report's sliders show. Each part is computed when first asked for."""

    problem: Problem
    weights: Weights
    """The answer of ``weights`` for the problem, whose guarantee, budgets and experience it takes over."""

    @cached_property
    def estimate(self) -> Estimate:
        found = self.weights
        at_most = {name: limit for name, limit in (found.at_most or {}).items() if limit < np.inf}
        estimate = found.estimate or Estimate(self.problem, self.problem.product)
        return replace(
            estimate, problem=estimate.problem.replace(guarantee=found.guarantee, at_most=at_most, slack=0)
        )

    @cached_property
    def judged(self) -> Uncertainty:
        return Question(self.estimate).asked

    @property
    def criterion(self) -> Criterion:
        return self.judged.criterion

    @cached_property
    def front(self) -> Pareto:
        """With the task added up to one number, as a learner sees it."""
        return plan_front(self.estimate, by_component=False)

    @cached_property
    def values(self) -> Floats:
        """A row for each vertex of the front, whose product with ``(1, weights)`` a learner maximises."""
        rows = [list(vertex.value.values()) for vertex in self.front.vertices]
        signs = np.append(1.0, -np.ones(len(self.problem.objectives)))
        return np.reshape(rows, (len(rows), len(signs))) * signs

    @cached_property
    def minimal(self) -> Floats | None:
        """The minimal weights, as printed."""
        printed = self.weights.printed
        return None if printed is None else np.array(list(printed.values()), float)

    @cached_property
    def focus(self) -> Floats:
        """The minimal weights, or else the closest: where pictures hold the weights that they do not vary."""
        if self.minimal is not None:
            return self.minimal
        closest = self.weights.closest or dict.fromkeys(self.problem.objectives, self.weights.margin)
        return np.array(list(closest.values()))

    @cached_property
    def top(self) -> Floats:
        """For each norm, a round weight up to which there is something to see."""
        typical = [list(vertex.weights.values()) for vertex in self.front.vertices if vertex.weights]
        usual = np.median(typical, axis=0) if len(typical) > 1 else 0.0
        wanted = np.maximum(2 * self.focus, np.minimum(usual, 5 * self.focus.max() or np.inf))
        wanted = np.maximum(wanted, 4 * self.weights.margin)
        power = 10.0 ** np.floor(np.log10(wanted))
        return np.array([float(f"{each:.3g}") for each in np.ceil(2 * wanted / power) / 2 * power])

    @cached_property
    def safe(self) -> Regions:
        if self.weights.status == "impossible" and self.weights.threshold is None:
            return Regions([], exhaustive=True)
        if self.weights.estimate is not None and self.minimal is None:
            return Regions([], exhaustive=False)  # the samples do not bear out any weights
        margin = self.weights.fitting_margin or self.weights.margin
        return safe_regions(self.judged, margin, self.top, self.values, self.minimal)

    def leading(self, count: int) -> list[int]:
        """The norms with the largest weights, by priority."""
        return sorted(np.argsort(-self.focus, kind="stable")[:count].tolist())

    def index(self, norm: str) -> int:
        if norm not in (names := self.problem.objectives):
            raise InputError(unknown("objective", str(norm), names))
        return names.index(norm)
