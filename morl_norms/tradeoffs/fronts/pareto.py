"""The answer of ``pareto``: the front, with a policy and weights for each point."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from morl_norms.learning.samples.estimate import Evidence
from morl_norms.result import Result
from morl_norms.tradeoffs.fronts.points import Point


@dataclass(frozen=True, repr=False, eq=False)
class Pareto(Result):
    derived = ("front",)

    status: str
    """``exact``, ``estimated`` or ``undecided``; past a limit, ``approximate``."""
    discount: float
    tasks: tuple[str, ...]
    norms: tuple[str, ...]
    vertices: list[Point] = field(default_factory=list)
    """The convex front, by ascending task value."""
    between: list[Point] | None = None
    """The rest of the Pareto front, where the model is deterministic."""
    best_compliant: Point | None = None
    """The compliant policy that is best for a task of one component, if it is none of the points above."""
    error: dict[str, float] | None = None
    """Where vertices were left out, some mix of those listed comes this close to any policy. From samples it
    also has four standard errors of the values."""
    complete: bool = True
    """Whether no vertex was left out."""
    between_error: dict[str, float] | None = None
    """Where other points were left out: a listed one comes this close to any policy."""
    hypervolume: float | None = None
    hypervolume_error: float | None = None
    reference: dict[str, float] | None = None
    task_weights: tuple[float, ...] | None = None
    evidence: Evidence | None = None

    @property
    def ok(self) -> bool:
        return self.status != "undecided"

    @property
    def points(self) -> list[Point]:
        """The vertices, then the other points."""
        return [*self.vertices, *(self.between or ())]

    @property
    def front(self) -> list[dict[str, Any]]:
        """Each vertex's value. A vector task is there by component, and as ``task``: their sum, or a list."""
        return [{"task": self._task(point), **point.value} for point in self.vertices]

    def _task(self, point: Point) -> float | list[float]:
        parts = [point.value[name] for name in self.tasks]
        return parts if self.task_weights is None else float(np.dot(parts, self.task_weights))
