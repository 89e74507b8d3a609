"""The answer of ``pareto``: the front, with a policy and weights for each point."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from morl_norms.summary import Block, Cell, Table, plain, shown
from morl_norms.tradeoffs.fronts.points import TIED, UNREACHABLE, VERTEX, Point
from morl_norms.tradeoffs.survey import Survey

_ROWS = 30
_WIDEST = 7
"""With more objectives than this, the table has a cell of names and not a column for each."""


@dataclass(frozen=True, repr=False, eq=False)
class Pareto(Survey):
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

    def to_dict(self) -> dict[str, Any]:
        return plain({
            **vars(self),
            "front": self.front,
            "evidence": self.evidence and self.evidence.to_dict(),
            "vertices": [point.to_dict() for point in self.vertices],
            "between": self.between and [point.to_dict() for point in self.between],
            "best_compliant": self.best_compliant and self.best_compliant.to_dict(),
        })  # fmt: skip

    def summary(self) -> list[Block]:
        closing = [*self.notes, *[str(self.evidence)] * bool(self.evidence)]
        if not self.ok:
            return ["Undecided: the front could not be computed.", *closing]
        count = len(self.vertices)
        opening = "Estimated from samples: the" if self.status == "estimated" else "The"
        blocks: list[Block] = [
            f"{opening} convex front has {'' if self.complete else 'at least '}{count} "
            f"{'vertex' if count == 1 else 'vertices'}{self.evidence.limits if self.evidence else ''}. "
            f"Values are discounted by {self.discount:.12g}; "
            + ("in brackets are the violations in an episode." if self.norms else "there is no norm."),
            *self._table(self.vertices, 1, "weights that produce it"),
        ]
        if self.error and self.complete and any(self.error.values()):
            blocks.append(f"The sampling error is up to {listed(self.error, 2)}, at four standard errors.")
        if self.error and not self.complete:
            blocks.append(
                "Vertices may be missing. Some mix of those listed comes within "
                f"{listed(self.error)} of any policy. A larger --max-points, with no --tolerance, finds more."
            )
        if self.between:
            blocks.append("The Pareto front also has these points, which no weights single out:")
            blocks += self._table(self.between, count + 1, "weights")
        elif self.between is not None and not self.between_error:
            blocks.append("The Pareto front has no other point.")
        if self.between_error:
            blocks.append(
                f"Points were left out. A listed one comes within {listed(self.between_error)} of any policy."
            )
        if self.best_compliant:
            blocks.append(
                f"The best policy that complies is not listed: {listed(self.best_compliant.value)}."
            )
        if self.hypervolume is not None and self.reference:
            volume = shown(self.hypervolume, self.hypervolume_error)
            blocks.append(f"The hypervolume is {volume}, from {listed(self.reference)}.")
        return [*blocks, *closing]

    def _table(self, points: list[Point], first: int, last_title: str) -> list[Block]:
        wide = len(self.tasks) + len(self.norms) > _WIDEST

        def row(number: int, point: Point) -> list[Cell]:
            error, count_error = point.error or {}, point.violations_error or {}
            values = {name: shown(value, error.get(name)) for name, value in point.value.items()}
            counts = {
                name: f"{values[name]} ({shown(count, count_error.get(name))})" if count else "0"
                for name, count in point.violations.items()
            }
            joint = ", ".join(f"{name} {text}" for name, text in counts.items() if text != "0") or "none"
            weights = ", ".join(
                f"{weight:.{15 if self.complete else 6}g}" for weight in (point.weights or {}).values()
            )
            verdict = "yes, but unsafe" if point.complies and point.safe is False else "yes" * point.complies
            return [
                number,
                *(values[name] for name in self.tasks),
                *([joint] if wide and self.norms else counts.values()),
                *[verdict] * bool(self.norms),
                {VERTEX: weights or "-", TIED: "only in a tie", UNREACHABLE: "none reach it"}[point.kind]
                + "; it counts steps" * bool(point.opening),
            ]

        spaced = set(np.linspace(0, len(points) - 1, _ROWS).round().astype(int).tolist())
        spaced.update([index for index, point in enumerate(points) if point.complies][-_ROWS:])
        norms = [*(["violations"] if wide else self.norms), "complies"] if self.norms else []
        table = Table(
            ["#", *self.tasks, *norms, last_title], [row(first + n, points[n]) for n in sorted(spaced)]
        )
        cut = f"These are {len(spaced)} of {len(points)}; --csv and --json give them all."
        return [table, cut] if len(spaced) < len(points) else [table]


def listed(numbers: dict[str, float], digits: int = 6) -> str:
    return ", ".join(f"{name} {shown(float(f'{number:.{digits}g}'))}" for name, number in numbers.items())
