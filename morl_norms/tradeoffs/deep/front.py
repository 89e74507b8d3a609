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
    """One trained agent of a ``LearnedFront``."""

    task: float
    """Its mean discounted task value."""
    violations: dict[str, float]
    """Its mean violations in an episode, undiscounted."""
    intervals: dict[str, Interval]
    """95% intervals over fresh episodes, for ``task`` and each objective."""
    at_most: dict[str, float] | None
    """The budgets that it was trained towards; ``None`` for the agent without penalties."""
    weights: dict[str, float]
    """The penalties that it was trained under."""
    policy: DeepPolicy = field(repr=False)
    """The agent."""

    def dominates(self, other: LearnedPoint) -> bool:
        """Whether it is no worse in any mean, and better in one."""
        ours, theirs = (np.array([-each.task, *each.violations.values()]) for each in (self, other))
        return bool((ours <= theirs).all() and (ours < theirs).any())


@dataclass(frozen=True, repr=False, eq=False)
class LearnedFront(Result):
    """The result of ``pareto`` with a deep learner: several trained agents.

    What these agents reach can be reached. The true front may lie beyond it.
    """

    derived = ("status", "front", "error")
    status = "estimated"
    """Always ``estimated``."""

    learner: str
    """``dqn`` or ``ppo``."""
    norms: tuple[str, ...]
    """The objectives' names, by priority."""
    agents: list[LearnedPoint]
    """All the agents that were trained, by ascending task value."""
    steps: int
    """The training steps of all the agents together."""
    episodes: int
    """The fresh episodes in which each agent was evaluated."""

    @property
    def ok(self) -> bool:
        """Whether no agent is missing."""
        return "agents_missing" not in self.codes

    @property
    def points(self) -> list[LearnedPoint]:
        """The agents that no other one beats in every mean."""
        return [one for one in self.agents if not any(other.dominates(one) for other in self.agents)]

    @property
    def front(self) -> list[dict[str, Any]]:
        """The task value and violations of each of the ``points``."""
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
