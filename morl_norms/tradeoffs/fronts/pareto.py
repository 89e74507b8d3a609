"""The answer of ``pareto``: the front, with a policy and weights for each point."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from morl_norms.learning.samples.estimate import Evidence
from morl_norms.result import Result
from morl_norms.tradeoffs.fronts.points import Point


@dataclass(frozen=True, repr=False, eq=False)
class Pareto(Result):
    """The result of ``pareto``: the best trade-offs between the task and the norms."""

    derived = ("front",)

    status: str
    """``exact``, ``estimated`` or ``undecided``; past a limit, ``approximate``."""
    discount: float
    """The discount of every point's ``value``."""
    tasks: tuple[str, ...]
    """The names of the task's components."""
    norms: tuple[str, ...]
    """The objectives' names, by priority."""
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
    """The volume that the listed points dominate, up to ``reference``."""
    hypervolume_error: float | None = None
    """From samples, how much ``hypervolume`` grows if each point is better by its own error."""
    reference: dict[str, float] | None = None
    """The hypervolume's reference point."""
    task_weights: tuple[float, ...] | None = None
    """The weights that add up the task's components, if the problem has them."""
    evidence: Evidence | None = None
    """From samples, how much experience the front rests on."""

    @property
    def ok(self) -> bool:
        """Whether the front could be computed."""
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
