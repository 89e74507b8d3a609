"""What every learner takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from morl_norms.errors import InputError
from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.policies.curve import Curve
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.learning.shields.shield import Shield
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.result import Diagnosis
from morl_norms.tradeoffs.answers.weights import Weights, find_weights, weights_on
from morl_norms.tradeoffs.deep.idling import Idling


@dataclass(frozen=True, eq=False)
class Fitted:
    policy: Policy | DeepPolicy
    weights: Floats | None
    steps: int
    stopped: str
    curve: Callable[[], Curve] = field(default=partial(Curve, exact=False))
    """It can take a while, so it is worked out once the policy is saved."""
    estimate: Estimate | None = None
    experience: Experience | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
    judge: Callable[[Evaluation], tuple[Evaluation, Idling]] | None = None
    """Where learning promises nothing: an evaluation with its shortfalls, and what doing nothing earns."""
    shield: Shield | None = None
    """What it learned under, and so is evaluated under."""
    violations: Floats | None = None
    """Those of the steps that it learned from, where it counts them."""


@dataclass(frozen=True)
class Learner(ABC):
    """A subclass has a field for each further keyword of ``train`` that it takes."""

    name: str
    weights: Floats | None
    """The penalties that the user gave."""
    steps: int | None
    seed: int

    @abstractmethod
    def fit(self, problem: Problem) -> Fitted:
        """Learn a policy. After Ctrl-C, return what there is."""

    def penalties(self, problem: Problem, estimate: Estimate | None = None) -> Floats:
        """Those that were given, or else the minimal ones."""
        if self.weights is not None:
            return self.weights
        if not problem.objectives:
            return problem.weight_vector([])
        found = weights_on(estimate) if estimate else find_weights(problem, Sampling(seed=self.seed))
        return problem.weight_vector(to_train_with(found))


def to_train_with(found: Weights) -> dict[str, float]:
    if found.weights is None:
        raise InputError(
            f"there are no minimal weights to train with, as their status is {found.status}. "
            f"{' '.join(found.notes)} Give weights, or use the lexicographic learner."
        )
    return found.weights
