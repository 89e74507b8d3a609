"""The answer of ``conflicts``: which norms cannot be kept together, and who gives way under each order."""

from dataclasses import dataclass, field
from typing import Any

from morl_norms.learning.samples.estimate import Evidence
from morl_norms.planning.accuracy import SAME
from morl_norms.product.episode import Episode
from morl_norms.result import Result
from morl_norms.tradeoffs.conflicts.contradictions import Contradiction

WITH_EPISODES = 64
"""So many conflicts have their dilemmas."""


@dataclass(frozen=True)
class Dilemma:
    """An agent that keeps all of a conflict's norms but one, and that one as well as it then can."""

    kept: tuple[str, ...]
    """The norms that it keeps."""
    gives_way: str
    """The norm that it does not keep."""
    violations: float
    """Its expected violations of that norm."""
    episode: Episode
    """An episode in which that norm gives way."""


@dataclass(frozen=True)
class Group:
    """The priority orders with one outcome."""

    order: tuple[str, ...]
    """One of them: the problem's own, if that is among them."""
    violations: dict[str, float]
    """Each norm's expected violations under these orders."""
    gives_way: tuple[str, ...]
    """The norms with more violations than they could have alone, or than their budget."""
    task: float | None
    """The best discounted task value of any policy with these violations, which weights may not reach.

    It is ``None`` for a vector task that does not add up.
    """
    error: dict[str, float] | None = None
    """From samples, four standard errors of ``violations``."""
    current: bool = False
    """Whether the problem's own order is among them."""
    condition: str | None = None
    """Which orders they are, in words."""
    share: float | None = None
    """The fraction of all priority orders that have this outcome."""


@dataclass(frozen=True, repr=False)
class Conflicts(Result):
    """The answer of ``conflicts``."""

    derived = ("unkeepable",)

    status: str
    """``exact``, ``estimated`` or ``undecided``; past a limit, ``partial``."""
    alone: dict[str, float] = field(default_factory=dict)
    """Each norm's fewest violations if the others did not matter. They may be infinite."""
    conflicts: list[list[str]] = field(default_factory=list)
    """The minimal sets of norms that cannot be kept together."""
    stalls: list[list[str]] = field(default_factory=list)
    """The minimal sets, of one norm or more, that only an agent that may never finish can keep."""
    dilemmas: list[list[Dilemma]] = field(default_factory=list)
    """For each conflict, an episode for each norm that could give way."""
    groups: list[Group] = field(default_factory=list)
    """The distinct outcomes of the priority orders."""
    orders: dict[str, dict[str, float]] = field(default_factory=dict)
    """Every order, up to four norms, and otherwise one of each group."""
    unconstrained: float | None = None
    """The task's value without norms."""
    costs: dict[str, float] | None = None
    """The least that the task loses by keeping each norm alone. Weights may cost more."""
    free: list[str] = field(default_factory=list)
    """The norms that some policy keeps while it is optimal for the task."""
    contradictions: list[Contradiction] = field(default_factory=list)
    """The pairs of duties that contradict each other outright, each with a state where they do."""
    at_most: dict[str, float] | None = None
    """The budgets. A norm that has one is kept if it is within it."""
    guarantee: str = "fewest"
    """The measure of the counts. Only with budgets can it be ``discounted``."""
    error: dict[str, Any] | None = None
    """From samples, four standard errors of ``alone``, and of the ``task`` values."""
    evidence: Evidence | None = None
    """From samples, what they covered."""

    @property
    def ok(self) -> bool:
        return self.status != "undecided"

    @property
    def unkeepable(self) -> list[str]:
        """The norms that cannot be kept even alone."""
        return [
            name
            for name, count in self.alone.items()
            if count > (self.at_most or {}).get(name, 0) * (1 + SAME)
        ]
