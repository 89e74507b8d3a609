"""The points of a front, each with its policy and what else people ask about it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning import graph
from morl_norms.planning.compliance import COMPLIANT
from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.front import Front
from morl_norms.planning.model import END, Floats, Indices, Model
from morl_norms.planning.paths import Path
from morl_norms.problem import Problem
from morl_norms.product.behaviour import own_counts
from morl_norms.product.episode import Episode, episode
from morl_norms.result import Data, by_name
from morl_norms.tradeoffs.criteria.question import Question
from morl_norms.tradeoffs.penalties.criterion import Criterion

VERTEX, TIED, UNREACHABLE = "vertex", "tie", "unreachable"


@dataclass(frozen=True, eq=False)
class Point(Data):
    """One policy on a ``Pareto`` front."""

    derived = ("counts_steps", "actions")

    value: dict[str, float]
    """From the start and discounted: each component of the task, and each norm's violations."""
    violations: dict[str, float]
    """The expected violations in an episode, undiscounted. They may be infinite."""
    complies: bool
    """Whether its policy, from the start, has the fewest violations or, with budgets, keeps those."""
    kind: str
    """``vertex`` if it is the only optimum at some weights, ``tie`` if it is at best one of several, and
    ``unreachable`` if no weights make it optimal.
    """
    weights: dict[str, float] | None
    """For a vertex, weights under which its policy is optimal. A task of one component weighs 1."""
    estimate: Estimate = field(repr=False)
    choices: Indices = field(repr=False)
    """What its policy chooses on the product, once the opening is over."""
    opening: tuple[int, ...] = field(default=(), repr=False)
    """Its first outcomes, where it must count steps: it leaves one state in different ways."""
    safe: bool | None = None
    """What ``verify`` says of its weights; ``None`` also without weights, and for a vector task."""

    error: dict[str, float] | None = None
    """From samples, four standard errors of each ``value``."""
    violations_error: dict[str, float] | None = None
    """From samples, four standard errors of ``violations``."""
    by_norm: dict[str, float] | None = None
    """Where norms share a rank, each one's own part of ``violations``."""
    by_norm_error: dict[str, float] | None = None
    """From samples, four standard errors of ``by_norm``."""

    @cached_property
    def episode(self) -> Episode:
        """A typical episode of its policy: under chance, the median of many simulated ones."""
        return self._episode(self.opening or None)

    def _episode(self, opening: tuple[int, ...] | None) -> Episode:
        product = self.estimate.product
        return episode(product, product.model.policy_making(self.choices), opening)

    @cached_property
    def policy(self) -> Policy | None:
        """Its policy, for the states that it reaches. ``None`` if ``counts_steps``: see ``episode`` then."""
        if self.opening:
            return None
        return self.estimate.policy(self.choices)

    @property
    def counts_steps(self) -> bool:
        """Whether its policy must count steps, since it leaves one state in different ways."""
        return bool(self.opening)

    @property
    def actions(self) -> list[str]:
        """The names of the actions in one of its shortest episodes."""
        return [step.action for step in self._episode(self.opening).steps]


@dataclass(frozen=True, eq=False)
class Describer:
    """Turns what the planner found into points."""

    estimate: Estimate
    model: Model
    """The product's, with the task whole or by component."""

    @property
    def problem(self) -> Problem:
        return self.estimate.problem

    @cached_property
    def question(self) -> Question:
        """Who complies does not depend on the task, so any sum of its components will do."""
        product = self.estimate.product
        if product.model.n_tasks == 1:
            return Question(self.estimate)
        model = product.model.with_task_weights(np.ones(product.model.n_tasks))
        return Question(replace(self.estimate, product=replace(product, model=model)))

    @cached_property
    def criterion(self) -> Criterion:
        return self.question.asked.criterion if self.model.n_norms else self.question.strict

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.problem.task_names if self.model.n_tasks > 1 else ("task",)

    def of_policy(self, policy: Indices, kind: str, weights: Floats | None = None) -> Point:
        values = evaluate(self.model, policy, self.problem.discount)
        counted = partial(violations, policy=policy)
        point = self._point(values.start, counted, kind, policy[values.chain.states])
        if weights is None:
            return point
        named = by_name([*self.tasks, *self.problem.objectives], weights)
        return replace(point, weights=named if len(self.tasks) > 1 else dict(list(named.items())[1:]))

    def with_error(self, point: Point) -> Point:
        policy, discount = self.model.policy_making(point.choices), self.problem.discount

        def figures(other: Model) -> Floats:
            model = replace(other, task=self.model.task)
            own = own_counts(replace(self.estimate.product, model=model), partial(violations, policy=policy))
            values = evaluate(model, policy, discount).start
            return np.array([*values, *violations(model, policy), *(own or {}).values()])

        cuts = np.cumsum([len(point.value), len(point.violations)])
        of_values, of_counts, of_own = np.split(self.estimate.error(figures), cuts)
        return replace(
            point,
            error=by_name(list(point.value), of_values),
            violations_error=by_name(self.problem.objectives, of_counts),
            by_norm_error=by_name(point.by_norm, of_own) if point.by_norm else None,
        )

    def of_path(self, path: Path, kind: str) -> Point:
        model, opening = self.model, np.array(path.opening, np.int32)
        later, then, start = opening[:0], None, model.start
        if path.then is not None and (state := model.successor[opening[-1]]) != END:
            then, start = path.then, np.eye(1, model.n_states, state)[0]
            later = then[graph.reach(replace(model, start=start), model.only(then)).states]

        def counted(charged: Model) -> Floats:
            counts: Floats = charged.charges[charged.charge[opening]].sum(axis=0)
            return counts if then is None else counts + violations(replace(charged, start=start), then)

        made = np.union1d(opening, later)
        point = self._point(path.value, counted, kind, made)
        if len(np.unique(model.owner[made])) == len(made):
            return point
        return replace(point, choices=later, opening=tuple(path.opening))

    def _point(self, value: Floats, counted: Callable[[Model], Floats], kind: str, made: Indices) -> Point:
        counts, by_norm = counted(self.model), own_counts(self.estimate.product, counted)
        names = [*self.tasks, *self.problem.objectives]
        signs = np.repeat([1.0, -1.0], [self.model.n_tasks, self.model.n_norms])
        criterion = self.criterion
        complies = (
            not len(criterion.infinite) and (criterion.compliance.ruled_out_by[made] == COMPLIANT).all()
        )
        complies = complies and criterion.keeps(
            counts if criterion.count_discount == 1 else -value[self.model.n_tasks :]
        )
        figures = by_name(names, signs * value), by_name(self.problem.objectives, counts)
        return Point(*figures, bool(complies), kind, None, self.estimate, made, by_norm=by_norm)


def central_weights(front: Front, n_tasks: int) -> list[Floats]:
    """For each vertex, weights well inside its region, with as few digits as keep them there."""
    values, chosen = np.array([vertex.value for vertex in front.vertices]), []
    for index, vertex in enumerate(front.vertices):
        centre = vertex.corners.mean(axis=0)
        centre /= centre[:n_tasks].sum() or 1.0
        leads = vertex.value - np.delete(values, index, axis=0)
        roundings = (
            np.array([float(f"{weight:.{digits}g}") for weight in centre]) for digits in range(2, 17)
        )
        chosen.append(
            next((each for each in roundings if (leads @ each >= leads @ centre / 2).all()), centre)
        )
    return chosen


def kind_between(front: Front, value: Floats, n_tasks: int) -> str:
    """Whether a point that is no vertex ties for the optimum at some weights that count the task."""
    for vertex in front.vertices:
        corners = vertex.corners[vertex.corners[:, :n_tasks].any(axis=1)]
        if (corners @ (vertex.value - value) <= front.tie).any():
            return TIED
    return UNREACHABLE
