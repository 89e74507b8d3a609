"""The deep learners. Stable-Baselines3 is imported only when one runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from morl_norms.checks import choice
from morl_norms.errors import InputError
from morl_norms.files import PathLike, check_writable
from morl_norms.learners.learner import Fitted, Learner, to_train_with
from morl_norms.learning.deep import LEARNERS
from morl_norms.learning.random_numbers import stream
from morl_norms.problem import Problem

if TYPE_CHECKING:
    from morl_norms.tradeoffs.deep.result import DeepWeights

STEPS = 100_000
_FEWEST_TO_TRAIN, _FEWEST_TO_SEARCH = 100, 2000


@dataclass(frozen=True)
class Deep(Learner):
    settings: Mapping[str, Any] | None = None
    live: bool = True
    """It always steps the environment."""

    def _require(self, fewest: int) -> None:
        choice("deep learner", self.name, LEARNERS)
        if self.steps is not None and self.steps < fewest:
            raise InputError(f"steps must be at least {fewest} for the learner {self.name}, got {self.steps}")
        if not isinstance(self.settings, Mapping | None):
            raise InputError(
                f"settings must be a dictionary of Stable-Baselines3's keywords, got {self.settings!r}"
            )
        if not (find_spec("stable_baselines3") and find_spec("sb3_contrib")):
            raise InputError(f'the learner {self.name} needs the extra "deep": pip install ".[deep]"')

    def search(self, problem: Problem, episodes: int, checkpoint: PathLike | None = None) -> "DeepWeights":
        """The search for weights with this learner as its solver."""
        self._require(_FEWEST_TO_SEARCH)
        if not problem.objectives:
            raise InputError(f"the problem {problem.name!r} has no norm to find a weight for")
        if problem.has_budgets:
            raise InputError(
                "the search for weights with a deep learner takes no budget or slack; give weights"
            )
        check_writable(checkpoint)
        from morl_norms.tradeoffs.deep.weights import deep_weights

        return deep_weights(
            problem.live, self.name, self.steps, self.seed, episodes, checkpoint, self.settings or {}
        )

    def fit(self, problem: Problem) -> Fitted:
        """Without weights or a model it searches for weights, and keeps the policy that confirms them."""
        self._require(_FEWEST_TO_TRAIN)
        if self.weights is None and problem.objectives and not problem.has_model:
            found = self.search(problem, 0)
            weights = problem.weight_vector(to_train_with(found))
            return Fitted(found.policy, weights, found.steps, "confirmed", diagnoses=found.diagnoses)
        from morl_norms.learning.deep.callback import ViolationsCallback
        from morl_norms.learning.deep.learner import Trainer

        weights, budget = self.penalties(problem), self.steps or STEPS
        problem = problem.live
        trainer = Trainer.begun(problem, self.name, budget, stream(self.seed, 3), self.settings)
        log, before = ViolationsCallback(problem), len(trainer.steps)
        learned = trainer.learn(weights, budget - before, stream(self.seed, 5), callback=log)
        stopped = "interrupted" if learned.interrupted else "budget"
        return Fitted(
            learned.policy, weights, before + learned.steps, stopped, log.curve, diagnoses=trainer.diagnoses
        )
