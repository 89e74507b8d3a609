"""The deep learners. Stable-Baselines3 is imported only when one runs."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from morl_norms.checks import choice
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learners.learner import Fitted, Learner
from morl_norms.learning.deep import LEARNERS
from morl_norms.learning.deep.encoding import Rows
from morl_norms.learning.deep.policy import CHECKPOINT, DeepPolicy
from morl_norms.learning.policies.episodes import EPISODES, sampled
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.learning.saved import archive
from morl_norms.learning.saved.rounds import best_round
from morl_norms.planning.accuracy import SAME
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.result import Diagnosis, diagnosis
from morl_norms.tradeoffs.answers.weights import Weights, find_weights
from morl_norms.tradeoffs.deep import shortfalls
from morl_norms.tradeoffs.deep.aims import Aims
from morl_norms.tradeoffs.deep.idling import Idling, idling

if TYPE_CHECKING:
    from morl_norms.learning.deep.learner import Setup
    from morl_norms.tradeoffs.deep.run import Run

STEPS, STEPS_TO_SEARCH = 100_000, 300_000
_FEWEST_STEPS = 100


@dataclass(frozen=True)
class Deep(Learner):
    settings: Mapping[str, Any] | None = None
    checkpoint: PathLike | None = None
    live: bool = True
    """It always steps the environment."""
    episodes: int | None = None
    """The fresh ones that will judge the agent."""

    def __post_init__(self) -> None:
        choice("deep learner", self.name, LEARNERS)
        if self.steps is not None and self.steps < _FEWEST_STEPS:
            raise InputError(
                f"steps must be at least {_FEWEST_STEPS} for the learner {self.name}, got {self.steps}"
            )
        if not isinstance(self.settings, Mapping | None):
            raise InputError(
                f"settings must be a dictionary of Stable-Baselines3's keywords, got {self.settings!r}"
            )
        if not (find_spec("stable_baselines3") and find_spec("sb3_contrib")):
            raise InputError(f'the learner {self.name} needs the extra "deep": pip install ".[deep]"')

    def fit(self, problem: Problem) -> Fitted:
        """Without ``weights`` it searches for them as it trains, from the exact ones if there is a model."""
        problem = problem.live
        planned = find_weights(problem, Sampling()) if problem.objectives and problem.has_model else None
        if planned and planned.guarantee != problem.guarantee:
            problem = problem.replace(guarantee=planned.guarantee)
        aims = Aims.of(problem, planned, required=self.holds_to_aims())
        fitted = self._of_rounds(problem) or self._trained(problem, aims, planned)
        if left_out := Rows(problem).left_out:
            fitted = replace(
                fitted, diagnoses=(*fitted.diagnoses, diagnosis("observation_left_out", parts=left_out))
            )
        best = max(fitted.curve().task, default=-np.inf)
        if planned and planned.agent and planned.agent.ends > 1 - SAME:
            best = planned.agent.task
        return replace(fitted, judge=partial(self._judge, fitted, aims, best))

    def holds_to_aims(self) -> bool:
        """Who gives weights may well want an agent that violates, so only budgets count against it."""
        return self.weights is None

    def _judge(
        self, fitted: Fitted, aims: Aims, best: float, evaluation: Evaluation
    ) -> tuple[Evaluation, Idling]:
        policy, seed = fitted.policy, self.seed

        def of_norms() -> list[Diagnosis]:
            held = shortfalls.of_norms(policy, evaluation, aims) if self.holds_to_aims() else ()
            return [*shortfalls.of_duties(policy.problem, evaluation), *held]

        if self.episodes is None and not of_norms():  # new episodes must not hide a violation that was seen
            evaluation = shortfalls.settled(policy, evaluation, fitted.steps, seed)
        nothing = idling(policy.problem, aims, best, seed)
        played = evaluation if evaluation.episodes else sampled(policy, EPISODES, seed)
        found = (*of_norms(), *shortfalls.of_task(played, nothing, best), *evaluation.diagnoses)
        return replace(evaluation, diagnoses=found), nothing

    @property
    def _resumes(self) -> bool:
        return self.checkpoint is not None and Path(self.checkpoint).expanduser().exists()

    def _of_rounds(self, problem: Problem) -> Fitted | None:
        """The best agent of a checkpoint of format 1, which cannot be trained further."""
        if self.checkpoint is None or not self._resumes:
            return None
        with archive.reading(self.checkpoint, CHECKPOINT) as (header, arrays):
            if "rounds" not in header:
                return None
            agent = best_round(header, arrays)
        if self.weights is not None:
            raise InputError(
                f"{self.checkpoint} is of a search for weights; give none, or another checkpoint"
            )
        policy, remark = DeepPolicy.load(self.checkpoint, problem), diagnosis("old_checkpoint")
        return Fitted(policy, agent["weights"], int(agent["steps"]), "saved", diagnoses=(remark,))

    def _run(self, problem: Problem, aims: Aims, floor: Floats) -> tuple[Run, dict[str, Any]]:
        """A new run or the checkpoint's, and what a checkpoint must agree on."""
        from morl_norms.learning.deep.dqn import DQNTrainer
        from morl_norms.learning.deep.learner import Setup, network
        from morl_norms.learning.deep.ppo import PPOTrainer
        from morl_norms.tradeoffs.deep import checkpoint
        from morl_norms.tradeoffs.deep.run import Run, Search

        kind, settings = DQNTrainer if self.name == "dqn" else PPOTrainer, self.settings or {}
        searches = self.weights is None and bool(problem.objectives)

        def begin(setup: Setup, budget: int) -> Run:
            if searches:
                return Search(kind, setup, self.steps or budget, floor, aims, self.episodes)
            return Run(kind, setup, self.steps or budget, self.penalties(problem))

        terms = {
            "learner": self.name,
            "seed": self.seed,
            "discount": problem.discount,
            "guarantee": problem.guarantee,
            "task_weights": problem.task_vector.tolist(),
            "weights": "searched" if searches else self.penalties(problem).tolist(),
            "at_most": aims.limits.tolist() if searches else None,
            "margin": problem.margin if searches else None,
            "net_arch": repr(network(settings)["net_arch"]),
        }
        if self.checkpoint is not None and self._resumes:
            return checkpoint.resumed(self.checkpoint, problem, terms, settings, begin), terms
        budget = self.steps or (STEPS_TO_SEARCH if searches else STEPS)
        return begin(Setup.measured(problem, budget, self.seed, settings), budget), terms

    def _trained(self, problem: Problem, aims: Aims, planned: Weights | None) -> Fitted:
        from morl_norms.tradeoffs.deep import checkpoint

        floor = np.full(len(problem.objectives), problem.margin or 0.0)
        run, terms = self._run(
            problem, aims, problem.weight_vector(planned.weights) if planned and planned.weights else floor
        )
        stopped, remarks = "budget", []
        with closing(run.trainer):
            try:
                run.go(checkpoint.saver(self.checkpoint, run, terms) if self.checkpoint else lambda: None)
            except KeyboardInterrupt:
                stopped, remarks = "interrupted", [diagnosis("interrupted", resumable=bool(self.checkpoint))]
            except InputError as error:
                if not len(run.log):
                    raise
                stopped, remarks = "failed", [diagnosis("training_failed", cause=str(error))]
        agent, seen = run.agent(), run.curve().violations
        if len(run.log) and (unseen := [name for name, counts in seen.items() if not any(counts)]):
            remarks.append(diagnosis("never_violated", norms=unseen, exact=False))
        return Fitted(agent.policy, agent.weights, run.steps, stopped, run.curve, diagnoses=tuple(remarks))
