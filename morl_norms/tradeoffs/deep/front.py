"""The answer of ``pareto`` with a deep learner: agents that were trained towards different budgets."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.policies.evaluation import Interval
from morl_norms.planning.model import Floats
from morl_norms.result import Data, Result


@dataclass(frozen=True, eq=False)
class LearnedPoint(Data):
    task: float
    """Discounted, as ever."""
    violations: dict[str, float]
    """The mean number in an episode, undiscounted."""
    intervals: dict[str, Interval]
    """95% intervals over fresh episodes, for ``task`` and each objective."""
    at_most: dict[str, float] | None
    """The budgets that it was trained towards; ``None`` for the agent without penalties."""
    weights: dict[str, float]
    policy: DeepPolicy = field(repr=False)

    def dominates(self, other: LearnedPoint) -> bool:
        ours, theirs = (np.array([-each.task, *each.violations.values()]) for each in (self, other))
        return bool((ours <= theirs).all() and (ours < theirs).any())


@dataclass(frozen=True, repr=False, eq=False)
class LearnedFront(Result):
    """What these agents reach can be reached. The true front may lie beyond it."""

    derived = ("status", "front", "error")
    status = "estimated"

    learner: str
    norms: tuple[str, ...]
    agents: list[LearnedPoint]
    """All that were trained, by ascending task value."""
    steps: int
    episodes: int

    @property
    def ok(self) -> bool:
        return "agents_missing" not in self.codes

    @property
    def points(self) -> list[LearnedPoint]:
        """The agents that no other one beats in every mean."""
        return [one for one in self.agents if not any(other.dominates(one) for other in self.agents)]

    @property
    def front(self) -> list[dict[str, Any]]:
        return [{"task": point.task, **point.violations} for point in self.points]

    @property
    def error(self) -> dict[str, float]:
        """The furthest that any point's interval reaches from its mean."""
        return {
            name: max(
                point.intervals[name][1] - means[name]
                for point, means in zip(self.points, self.front, strict=True)
            )
            for name in ("task", *self.norms)
        }


def budgets_between(least: Floats, most: Floats, count: int) -> Floats:
    """Rows of budgets. Each norm's are evenly spaced, and each norm takes them in an order of its own."""
    shifts = np.arange(len(least)) * max(count // len(least), 1)
    shares = (1 + (np.arange(count)[:, None] + shifts) % max(count, 1)) / (count + 1)
    return least + shares * np.maximum(most - least, 0)
