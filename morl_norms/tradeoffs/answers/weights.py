"""The answer of ``weights``: the minimal weights, their reasons, and what compliance costs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from morl_norms.planning.accuracy import Undecided
from morl_norms.problem import Problem
from morl_norms.product.behaviour import Behaviour, behaviour
from morl_norms.product.planned import Product
from morl_norms.summary import Block, Cell, Result, Table, by_name, plain, shown
from morl_norms.tradeoffs.answers import caveats, impossible
from morl_norms.tradeoffs.answers.basis import Basis, MayBeEstimated
from morl_norms.tradeoffs.answers.reasons import Reason, reasons
from morl_norms.tradeoffs.budgets.search import search_within_budget
from morl_norms.tradeoffs.penalties.goal import Goal, promise
from morl_norms.tradeoffs.penalties.limits import with_budget
from morl_norms.tradeoffs.penalties.rounding import printable
from morl_norms.tradeoffs.penalties.search import Found, search


@dataclass(frozen=True, repr=False)
class Weights(Result, MayBeEstimated):
    status: str
    """``guaranteed``, ``estimated``, ``impossible`` or ``undecided``."""
    guarantee: str
    discount: float
    margin: float
    horizon: int | None
    weights: dict[str, float] | None = None
    printed: dict[str, str] | None = None
    """The weights as shown to people, which passed the same check."""
    threshold: dict[str, float] | None = None
    """The infimum of the safe weights. It is itself a tie, and not safe."""
    reasons: dict[str, Reason | None] = field(default_factory=dict)
    closest: dict[str, float] | None = None
    """Where the status is ``impossible``, the weights that came closest."""
    fitting_margin: float | None = None
    """Where only the margin asked for is impossible, one that would do."""
    at_most: dict[str, float] | None = None
    """With a budget, each norm's limit: the one given, or else a compliant policy's count."""
    randomised_task: float | None = None
    """With a budget, the task value of the best lottery over the front's policies that stays within it."""
    fewest: dict[str, float] | None = None
    agent: Behaviour | None = None
    """An optimal agent under ``weights``, or else under ``closest``."""
    best_compliant: Behaviour | None = None
    unconstrained: Behaviour | None = None
    notes: tuple[str, ...] = ()
    basis: Basis | None = None
    time_limit: int | None = None
    """The limit within which the agents' ``ends`` are counted, where it is not the horizon."""

    @property
    def ok(self) -> bool:
        return self.weights is not None

    @property
    def task(self) -> float | None:
        return self.agent.task if self.agent else None

    @property
    def violations(self) -> dict[str, float] | None:
        return self.agent.violations if self.agent else None

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(replace(self, basis=None))
        del fields["basis"]
        fields["evidence"] = self.basis and self.basis.to_dict()
        return plain({**fields, "task": self.task, "violations": self.violations})

    def summary(self) -> list[Block]:
        claim = "every optimal agent stays within the budget" if self.at_most else promise(self.guarantee)
        aim = ("budget" if self.at_most else "guarantee") + " with this margin" * bool(self.threshold)
        headline = {
            "guaranteed": f"Guaranteed: with these weights, {claim}",
            "estimated": f"Estimated from samples, not guaranteed: with these weights, {claim}",
            "impossible": f"Impossible: no weights meet this {aim}",
            "undecided": "Undecided: no weights could be proven safe",
        }[self.status]
        if self.basis and self.status == "impossible":
            headline += ", as estimated from samples"
        if self.evidence and self.weights:
            headline += self.evidence.limits
        basis = self.basis.summary() if self.basis else []
        return [
            f"{headline} ({self._setting}).",
            *self._norms(),
            *self._reasons(),
            *self._costs(),
            *basis,
            *self.notes,
        ]

    @property
    def _setting(self) -> str:
        horizon = f", horizon {self.horizon}" if self.horizon else ""
        return (
            f"guarantee {self.guarantee}, discount {self.discount:.12g}, margin {shown(self.margin)}{horizon}"
        )

    def _norms(self) -> list[Table]:
        return Table.by_norm({
            "weight": self.printed,
            "closest weight": self.closest,
            "threshold (a tie, not safe)": self.threshold,
            "violations": self.violations,
            "at most": self.at_most,
            "fewest": self.fewest,
            "without norms": self.unconstrained.violations if self.unconstrained else None,
        })  # fmt: skip

    def _reasons(self) -> list[Block]:
        return [
            f"{name} = {weight}, because "
            f"{self.reasons[name] or 'a weight is at least the margin, and nothing asks for more'}."
            for name, weight in (self.printed or {}).items()
        ]

    def _costs(self) -> list[Block]:
        agents = {
            "under these weights": self.agent,
            "best that complies": self.best_compliant,
            "without norms": self.unconstrained,
        }
        rows: list[Sequence[Cell]] = [
            (name, agent.task, agent.ends) for name, agent in agents.items() if agent
        ]
        if self.randomised_task is not None:
            rows.insert(-1, ("randomised, within the budget", self.randomised_task, None))
        within = f" within {self.time_limit:,} steps" if self.time_limit else ""
        return [Table(["agent", "task value", f"chance that the episode ends{within}"], rows)] if rows else []


def plan_weights(
    problem: Problem,
    product: Product,
    goal: Goal | None = None,
    search: Callable[..., Found] = search,
    at_most: Mapping[int, float] | None = None,
) -> Weights:
    """The minimal weights, by planning on a model of the problem. ``at_most`` goes by norms' numbers."""
    goal, names = goal or Goal.of(problem, product), problem.objectives
    wanted = problem.margin or goal.default_margin
    result = Weights(
        "undecided", goal.guarantee, goal.discount, wanted, product.horizon, time_limit=product.time_limit
    )
    timing = caveats.of_horizon(problem, product.horizon)
    try:
        free = behaviour(product, goal.solve(np.zeros(len(names))).policy, goal.discount)
        best = None if len(goal.endless) else behaviour(product, goal.best_compliant, goal.discount)
        result = replace(result, fewest=by_name(names, goal.fewest), unconstrained=free, best_compliant=best)
        if at_most:
            goal, search = with_budget(goal, at_most), search_within_budget
        found = search(goal, problem.margin)
    except Undecided as error:
        return replace(result, notes=(f"The reason: {error}.", *timing))
    if goal.limits is not None:
        result = replace(result, at_most=by_name(names, goal.limits), randomised_task=found.randomised)
    if found.threshold is not None:
        result = replace(result, threshold=by_name(names, found.threshold))

    if found.minimal is None or found.policy is None:
        notes = (impossible.explanation(goal, names, found), *timing)
        result = replace(result, status="impossible", fitting_margin=found.fitting_margin, notes=notes)
        if (near := impossible.closest(goal, found)) is None:
            return result
        return replace(
            result, closest=by_name(names, near.weights), agent=behaviour(product, near.policy, goal.discount)
        )

    agent = behaviour(product, found.policy, goal.discount)
    remarks = [*caveats.of_agent(agent, free, product.time_limit), *caveats.of_problem(problem, product)]
    if found.margin < wanted:
        remarks.append(f"The safe region is narrow, so the margin shrank from {shown(wanted)} to fit it.")
    if not found.exhaustive:
        remarks.append(
            "There were too many compliant policies to try them all, so smaller safe weights may exist."
        )
    return replace(
        result,
        status="guaranteed" if product.exact else "estimated",
        margin=found.margin,
        weights=by_name(names, found.minimal.weights),
        printed=dict(zip(names, printable(goal, found.minimal), strict=True)),
        reasons=reasons(product, found.minimal, found.policy),
        agent=agent,
        notes=(*remarks, *timing),
    )
