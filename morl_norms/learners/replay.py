"""The Q-learners that replay all their experience.

Replaying a fixed set of steps until nothing changes ends at the optimal values of the model that has their
frequencies, so the planner's solvers compute that fixed point directly, and to full accuracy.
"""

from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learners.learner import Fitted, Learner
from morl_norms.learners.stages import MAX_STEPS_ON_A_MODEL, curve, stages
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.random_numbers import stream
from morl_norms.learning.samples.estimate import Estimate, estimate
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.exploration import Exploration
from morl_norms.learning.samples.gathering import Gathering, Sampling, Source
from morl_norms.learning.samples.tally import Simulation
from morl_norms.learning.samples.ties import tolerant_ties
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.model import Floats
from morl_norms.planning.randomised import Randomised
from morl_norms.planning.solver import solve
from morl_norms.problem import Problem
from morl_norms.tradeoffs.criteria.question import Question


@dataclass(frozen=True)
class Replay(Learner):
    experience: Source = None
    live: bool = False
    counterfactual: bool = True
    checkpoints: Iterable[int] | None = None

    def fit(self, problem: Problem) -> Fitted:
        if self.experience is not None and not self.counterfactual:
            raise InputError(
                "saved experience is replayed under all monitor states, so it needs counterfactual"
            )
        sampling, scalarised = (
            Sampling(None, self.steps, self.seed, self.experience),
            self.name == "scalarised",
        )
        known = sampling.earlier(problem)
        # With a model they are exact, and if there are none it is better to say so before learning.
        weights = self.penalties(problem) if scalarised and problem.has_model else None
        passed, last, stopped = self._gathered(problem, sampling, known)
        if scalarised and weights is None:
            weights = self.penalties(problem, estimate(problem, last))

        def learned(experience: Experience) -> tuple[Policy, Estimate]:
            estimated = estimate(problem, experience, experience.steps - (known.steps if known else 0))
            return replayed(estimated, weights), estimated

        policy, estimated = learned(last)
        points = [(each.steps, partial(learned, each)) for each in passed]
        drawn = partial(curve, problem, [*points, (last.steps, lambda: (policy, estimated))])
        return Fitted(
            policy, weights, last.steps, stopped, drawn, estimated, last if self.counterfactual else None
        )

    def _gathered(
        self, problem: Problem, sampling: Sampling, known: Experience | None
    ) -> tuple[list[Experience], Experience, str]:
        """The experience at the checkpoints and at the end, and why it ended."""
        if known is not None and not self.steps:
            return [], known, "saved"
        if problem.has_model and self.counterfactual and not self.live and self.experience is None:
            tally = Simulation(problem, stream(self.seed))
            exploration = Exploration(tally, self.steps or MAX_STEPS_ON_A_MODEL, bool(self.steps))
            passed, stopped = stages(exploration, tally.experience, self.checkpoints)
            return passed, exploration.experience(), stopped
        with closing(Gathering(problem, sampling, known, self.counterfactual)) as gathering:
            exploration = gathering.exploration
            passed, stopped = stages(exploration, exploration.tally.experience, self.checkpoints)
            return passed, gathering.keep(), stopped


def replayed(estimated: Estimate, weights: Floats | None) -> Policy:
    """The scalarised learner's greedy policy or, without ``weights``, the lexicographic one's."""
    problem = estimated.problem
    if weights is not None:
        return estimated.policy(
            solve(estimated.product.model, np.append(1.0, weights), problem.discount).policy
        )
    if problem.has_budgets:
        with suppress(Undecided):
            if (best := _within_budgets(estimated)) is not None:
                return estimated.randomised(best)
    return estimated.policy(tolerant_ties(estimated).policy)


def _within_budgets(estimated: Estimate) -> Randomised | None:
    """The best policy that keeps the budgets beyond the sampling error or, failing that, on the samples."""
    problem, question = estimated.problem, Question(estimated)
    if problem.slack and problem.has_model:
        exact = Question(Estimate(problem, problem.product)).asked.criterion
        criterion = question.within(exact.limits, exact.guarantee)
    else:
        criterion = question.within(question.asked.criterion.limits, question.asked.criterion.guarantee)
    return criterion.randomised(estimated) or criterion.program.best()
