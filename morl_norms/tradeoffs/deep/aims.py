"""How many violations a deep learner's agent may have, and by which measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning.policies.episodes import EPISODES, Totals
from morl_norms.planning.model import Floats, Mask
from morl_norms.problem import Problem
from morl_norms.tradeoffs.answers.weights import Weights


@dataclass(frozen=True, eq=False)
class Aims:
    limits: Floats
    """For each objective its budget; without one, the fewest violations where a model tells them, or 0."""
    budgeted: Mask
    discounted: bool

    @classmethod
    def of(cls, problem: Problem, planned: Weights | None, required: bool) -> Aims:
        """``planned`` is a model's exact answer. Unless ``required``, an aim may be unknown."""
        names, limits, budgeted = problem.objectives, problem.budgets, problem.budgets.keys()
        if planned and planned.least:
            limits = (planned.at_most or {}) if problem.slack else planned.least | limits
            budgeted = limits.keys() if problem.slack else budgeted
        elif required and problem.slack and (unknown := [name for name in names if name not in limits]):
            raise InputError(
                "a slack counts from the fewest violations, which a deep learner cannot know without a "
                f"model; give at_most for {', '.join(unknown)}, or slack = 0 to aim at none"
            )
        return cls(
            np.array([limits.get(name, 0.0) for name in names]),
            np.array([name in budgeted for name in names], np.bool_),
            problem.guarantee != "fewest",
        )

    def scores(self, episodes: Sequence[Totals]) -> Floats:
        """A row for each episode: the task's value, and each objective's violations by this measure."""
        rows = [[one.values[0], *(-one.values[1:] if self.discounted else one.counts)] for one in episodes]
        return np.reshape(rows, (len(episodes), 1 + len(self.limits))) + 0.0

    def room(self, counts: Floats, episodes: int) -> Floats:
        """How far below its budget a mean must lie for so many fresh episodes like these to show that."""
        error = counts.std(axis=0) / np.sqrt(episodes)
        unseen = np.maximum(np.ptp(counts, axis=0), 1) * 3.7 / episodes
        # Two standard errors for the interval, and two for the luck of those episodes.
        return np.minimum(self.budgeted * (4 * error + unseen), 0.9 * self.limits)


def most_episodes(steps: int, length: float) -> int:
    """How many fresh episodes of this length may settle a close call, after so many steps of training."""
    return int(np.clip(2 * steps / length, EPISODES, 10 * EPISODES))
