"""Weights that follow the measured violations: dual ascent with a proportional term.

Plain dual ascent adds ``gain × (violations - budget)`` to a weight, and the right gain depends on the sizes
of the rewards and of the counts, and on the length of the run. Here none of them is assumed:

- The error is relative, ``2 (violations - aim) / (violations + aim)``, and is kept between -1 and 1.
  A small excess over a budget counts in standard errors instead, or it could last for the whole run.
- It moves the weight's logarithm, at a rate for the whole run and not for a step.
- A weight starts where a typical violating episode loses a small share of the **stake**, which is the range
  of the task values seen. It stays there at first, so that the task is learned before it is restricted.
  While all episodes earn the same, even that would be the only thing to learn, so there is no penalty yet.
- Once the penalties for an episode's excess are near the stake, a larger weight teaches little but to give
  up, so it grows ever more slowly.
- While a norm is over its aim, those below it grow at a lower rate.

The proportional term is that of Stooke, Achiam and Abbeel (2020), which damps the swings round a budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morl_norms.learning.policies.episodes import Totals
from morl_norms.planning.model import Floats
from morl_norms.tradeoffs.deep.aims import Aims

_WARM_UP, _LONGEST_WAIT = 0.1, 0.4
_FIRST_SHARE, _LEAST_SHARE = 0.03, 0.001
_RATE = 20
"""Under a full error and no brake, a weight's logarithm would move this far in a whole run."""
_PROPORTIONAL, _BRAKE, _YIELDING = 0.5, 4, 0.5
_RARE = 0.02
"""Where the aim is 0, the error falls below 1 once fewer than this share of the episodes have violations."""
_RECENT_EPISODES, _RECENT_SHARE = 16, 0.03
"""Violations are measured over the latest share of the run, or so many episodes if that is more."""


@dataclass(eq=False)
class Dual:
    """Its fields are arrays, so that a checkpoint can hold them."""

    floor: Floats
    integral: Floats
    error: Floats
    tasks: Floats
    """The least and the greatest task value of any episode."""
    size: Floats
    """Each objective's count in an episode that has any, or 0 until there is one."""
    recent: Floats
    """The latest episodes' counts and lengths, and the share of a count that the discount sees."""
    waited: Floats
    """The share of the run in which all episodes earned the same."""

    @classmethod
    def begun(cls, floor: Floats) -> Dual:
        zero, none = np.zeros_like(floor), np.zeros((0, len(floor) + 2))
        return cls(floor, zero, zero, np.array([np.inf, -np.inf]), zero, none, np.zeros(()))

    @property
    def weights(self) -> Floats:
        return np.maximum(self.integral * np.exp(_PROPORTIONAL * self.error), self.floor)

    @property
    def length(self) -> float:
        """The steps of a recent episode."""
        return float(self.recent[:, -2].mean()) if len(self.recent) else np.inf

    def see(self, tasks: Floats) -> None:
        self.tasks = np.array([tasks.min(initial=self.tasks[0]), tasks.max(initial=self.tasks[1])])

    def take_in(self, aims: Aims, episodes: Sequence[Totals], discount: float, budget: int) -> None:
        lengths = np.array([each.steps for each in episodes])
        sight = np.ones(len(lengths)) if aims.discounted else 1 / np.maximum(lengths * (1 - discount), 1)
        latest = np.column_stack([aims.scores(episodes)[:, 1:], lengths, sight])
        rows = np.vstack([self.recent, latest])
        lately = int((rows[::-1, -2].cumsum() <= _RECENT_SHARE * budget).sum())
        self.recent = rows[-max(_RECENT_EPISODES, lately) :]

    def update(self, aims: Aims, progress: float, elapsed: float, unit: float, episodes: int) -> None:
        """``progress`` and ``elapsed`` are shares of the run. So many ``episodes`` will judge the agent."""
        if not len(self.recent):
            return
        counts, stake = self.recent[:, :-2], float(np.ptp(self.tasks)) or unit
        mean, share, sight = counts.mean(axis=0), (counts > 0).mean(axis=0), self.recent[:, -1].mean()
        self.size = np.where(share > 0, mean / np.maximum(share, 1e-9), self.size)
        size = np.where(self.size > 0, self.size, 1.0)
        whole = stake / np.maximum(size * sight, np.minimum(size, 1))
        if not np.ptp(self.tasks) and progress <= _LONGEST_WAIT:
            self.waited = np.array(progress)
            return
        if progress <= self.waited + _WARM_UP or not self.integral.all():
            self.integral = np.maximum(_FIRST_SHARE * whole, self.floor)
            return
        aim = aims.limits - aims.room(counts, episodes)
        relative = (mean - aim) / np.maximum(mean + aim + (aim == 0) * _RARE * self.size, 1e-300)
        noise = np.maximum(counts.std(axis=0) / np.sqrt(len(counts)), 1e-300)
        persistent = np.where((aim > 0) & (mean > aim), (mean - aim) / np.maximum(noise, aim / 20), -1)
        self.error = np.clip(np.maximum(2 * relative, persistent), -1, 1)
        above = np.append(0.0, np.maximum.accumulate(self.error.clip(0))[:-1])
        pressure = self.integral * np.maximum(mean - aim, 0) * sight / stake
        rate = _RATE * np.where(self.error > 0, (1 - _YIELDING * above) / (1 + _BRAKE * pressure), 1)
        least = np.maximum(_LEAST_SHARE * np.minimum(whole, stake), self.floor)
        self.integral = np.maximum(self.integral * np.exp(rate * self.error * elapsed), least)
