"""The Q-learners without replay: each step is learned from once, as it happens."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from morl_norms.learners.learner import Fitted, Learner
from morl_norms.learners.online import Live, Online, OnModel
from morl_norms.learners.q_settings import QSettings
from morl_norms.learners.shielded import ShieldedLive, ShieldedOnModel
from morl_norms.learners.stages import MAX_STEPS_ON_A_MODEL, curve, stages
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.random_numbers import stream
from morl_norms.learning.samples.estimate import Estimate, TooLittle, estimate
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.exploration import MAX_STEPS
from morl_norms.learning.shields.shield import Shield
from morl_norms.problem import Problem

_Stage = tuple[int, Policy, Experience | None]


@dataclass(frozen=True)
class OneStep(Learner):
    live: bool = False
    counterfactual: bool = True
    checkpoints: Iterable[int] | None = None
    settings: Mapping[str, Any] | None = None
    shield: Shield | None = None

    def _kind(self, problem: Problem) -> tuple[Callable[..., Online], int]:
        """The tables, and their default budget. A model has no place for a shield's credit."""
        shield, live = self.shield, self.live or not problem.has_model
        if shield is None:
            return (Live, MAX_STEPS) if live else (OnModel, MAX_STEPS_ON_A_MODEL)
        if live or shield.first_credit or shield.status == "estimated":
            return partial(ShieldedLive, shield), MAX_STEPS
        return partial(ShieldedOnModel, shield), MAX_STEPS_ON_A_MODEL

    def fit(self, problem: Problem) -> Fitted:
        """It has no way to spend a budget but through the weights that keep it."""
        given = QSettings.of({} if self.settings is None else self.settings)
        weights = self.penalties(problem) if self.name == "scalarised" or problem.has_budgets else None
        kind, budget = self._kind(problem)
        with closing(
            kind(problem, weights, stream(self.seed), self.counterfactual, self.steps or budget, given)
        ) as online:

            def stage() -> _Stage:
                return online.steps, online.policy(), None if problem.has_model else online.experience()

            passed, stopped = stages(online, stage, self.checkpoints)
            steps, policy, experience = online.steps, online.policy(), online.experience()
        last = _judged(problem, policy, experience)
        points = [(at, partial(_judged, problem, then, seen)) for at, then, seen in passed]
        drawn = partial(curve, problem, [*points, (steps, lambda: last)])
        kept = experience if self.counterfactual else None
        return Fitted(
            policy,
            weights,
            steps,
            stopped,
            drawn,
            last[1],
            kept,
            shield=self.shield,
            violations=online.violations,
        )


def _judged(
    problem: Problem, policy: Policy, experience: Experience | None
) -> tuple[Policy, Estimate | None]:
    with suppress(TooLittle):
        if experience is not None:
            estimated = estimate(problem, experience, experience.steps)
            return policy, None if estimated.asked else estimated
    return policy, None
