"""A Stable-Baselines3 callback that logs violations."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from morl_norms.errors import InputError
from morl_norms.learning.policies.curve import Curve
from morl_norms.problem import Problem


@dataclass
class _Running:
    violated: Counter[str] = field(default_factory=Counter)
    task: float = 0.0
    discount: float = 1.0


class ViolationsCallback(BaseCallback):
    """Logs ``violations/NAME`` for each norm: its mean count in the last ``window`` training episodes.

    It works with any learner on ``make(problem, weights)``, in one environment or many.
    """

    def __init__(self, problem: Problem, window: int = 100) -> None:
        super().__init__()
        self.problem, self.window, self._mix = problem, window, problem.task_vector
        self.steps: list[int] = []
        """For each finished episode, the learner's steps so far."""
        self.task: list[float] = []
        """For each finished episode, the task's discounted return, without the penalties."""
        self.violations: dict[str, list[float]] = {name: [] for name in problem.rulebook.names}
        """For each norm, its count in each finished episode."""
        self._running: dict[int, _Running] = {}

    def _on_training_start(self) -> None:
        if self.num_timesteps == 0:  # learn() has reset the environments
            self._running.clear()

    def _on_step(self) -> bool:
        for number, (info, done) in enumerate(zip(self.locals["infos"], self.locals["dones"], strict=True)):
            if "vector_reward" not in info or "violated" not in info:
                raise InputError("ViolationsCallback needs a learner on morl_norms.make(problem, weights)")
            episode = self._running.get(number) or self._running.setdefault(number, _Running())
            if info["violated"]:
                episode.violated.update(info["violated"])
            episode.task += episode.discount * float(info["vector_reward"][: len(self._mix)] @ self._mix)
            episode.discount *= self.problem.discount
            if done:
                self._log(self._running.pop(number))
        return True

    def _log(self, episode: _Running) -> None:
        self.steps.append(self.num_timesteps)
        self.task.append(episode.task)
        for name, counts in self.violations.items():
            counts.append(float(episode.violated[name]))
            recent = counts[-self.window :]
            self.logger.record(f"violations/{name}", sum(recent) / len(recent))

    def curve(self, points: int = 40) -> Curve:
        """Means over stretches of training episodes. These explore, so they violate more than the policy."""
        parts = [part for part in np.array_split(np.arange(len(self.steps)), points) if len(part)]
        by_objective = {
            name: np.sum([self.violations[norm] for norm in norms], axis=0)
            for name, norms in self.problem.rulebook.members.items()
        }
        return Curve(
            [self.steps[part[-1]] for part in parts],
            [float(np.take(self.task, part).mean()) for part in parts],
            {name: [float(counts[part].mean()) for part in parts] for name, counts in by_objective.items()},
            exact=False,
        )
