"""The answer of ``train``, and choosing and running the learner that gives it."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from morl_norms.checks import choice
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learners.deep import Deep
from morl_norms.learners.learner import Fitted, Learner
from morl_norms.learners.one_step import OneStep
from morl_norms.learners.replay import Replay
from morl_norms.learners.stages import on_experience
from morl_norms.learning import deep
from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.policies.curve import Curve
from morl_norms.learning.policies.episodes import EPISODES, on_the_model, sampled
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.samples.estimate import Evidence, horizon_remarks
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.shields.evaluation import trusting, under
from morl_norms.problem import Problem
from morl_norms.result import Result, by_name, diagnosis
from morl_norms.tradeoffs.criteria.audit import held_to_budgets
from morl_norms.tradeoffs.deep.idling import Idling

TABULAR = ("lexicographic", "scalarised")
_CUT_SHORT = ("interrupted", "failed")
_FAULTS = {
    "aborted",
    "budget_broken",
    "violations_remain",
    "duty_not_judged",
    "no_better_than_nothing",
    "task_not_shown",
}
_AFTER_CTRL_C = 10
"""Nobody then wants to wait for many episodes."""


@dataclass(frozen=True, repr=False)
class Training(Result):
    """The result of ``train``: a learned policy, and how well it does."""

    learner: str
    """``lexicographic``, ``scalarised``, ``dqn`` or ``ppo``."""
    weights: dict[str, float] | None
    """The penalties that it learned under, if it used any."""
    steps: int
    """The environment steps that the policy rests on, saved ones included."""
    stopped: str
    """``finished`` (nothing was left to learn), ``budget``, ``interrupted``, ``saved`` (no new step), or
    ``failed`` (an error ended a deep learner's run)."""
    policy: Policy | DeepPolicy = field(repr=False)
    """The learned policy."""
    evaluation: Evaluation = field(repr=False)
    """What the policy earns and violates."""
    curve: Curve = field(default_factory=Curve)
    """The learning curve."""
    experience: Experience | None = field(default=None, repr=False)
    """A tabular learner's steps, which later calls can reuse."""
    evidence: Evidence | None = None
    """How much experience the policy rests on."""
    out: PathLike | None = None
    """The file that the policy was saved to."""
    idling: Idling | None = None
    """What doing nothing earns, which a deep learner's agent must clearly beat."""
    while_learning: dict[str, float] | None = None
    """Without replay, the violations in all the steps that it learned from."""

    @property
    def task(self) -> float:
        """The policy's discounted task value."""
        return self.evaluation.task

    @property
    def violations(self) -> dict[str, float]:
        """The policy's expected violations in an episode, undiscounted."""
        return self.evaluation.violations

    @property
    def unknown(self) -> int:
        """The states, or sampled steps, in which the policy had learned nothing."""
        return self.evaluation.unknown

    @property
    def ok(self) -> bool:
        """Whether learning ran to its end with no fault.

        A deep learner's agent must be shown to keep its budgets. A tabular learner plans within them, so only
        a budget that is seen broken counts against it.
        """
        unproven = self.idling is not None and not self.evaluation.ok
        return self.stopped not in _CUT_SHORT and not unproven and not _FAULTS & set(self.codes)

    def to_dict(self) -> dict[str, Any]:
        return self.evaluation.to_dict() | super().to_dict()


def learner_name(learner: str | None, known: tuple[str, ...], *, priced: bool) -> str:
    """By default the scalarised one if the norms are ``priced`` by weights or a margin."""
    learner = learner or TABULAR[priced]
    choice("learner", learner, known)
    if priced and learner == "lexicographic":
        raise InputError("weights and margin are for the scalarised learner, not the lexicographic one")
    return learner


def learner_for(name: str, *common: Any, replay: bool, **options: Any) -> Learner:
    """``common`` are a ``Learner``'s other fields. It must take the ``options`` that are not ``None``."""
    kind: Any = Deep if name in deep.LEARNERS else Replay if replay else OneStep
    given = {key: value for key, value in options.items() if value is not None}
    if kind is Deep and not replay:
        raise InputError("replay is only for the tabular learners")
    if stray := sorted(given.keys() - {each.name for each in fields(kind)}):
        manner = "" if kind is Deep else " with replay" if replay else " without replay"
        raise InputError(f"{stray[0]} is not for the learner {name}{manner}")
    return kind(name, *common, **given)


def _evaluated(fitted: Fitted, episodes: int | None, seed: int) -> tuple[Evaluation, Idling | None]:
    shield, estimate = fitted.shield, fitted.estimate
    policy: Actor = fitted.policy if shield is None else under(shield, fitted.policy)
    evaluation = None if episodes else on_the_model(policy)
    if not (episodes or evaluation or shield) and estimate and fitted.stopped in ("saved", "interrupted"):
        evaluation = on_experience(policy, estimate)
    episodes = episodes or (_AFTER_CTRL_C if fitted.stopped == "interrupted" else EPISODES)
    evaluation = held_to_budgets(policy.problem, evaluation or sampled(policy, episodes, seed))
    if shield is not None:
        return trusting(shield, evaluation), None
    return (
        fitted.judge(evaluation) if fitted.judge and fitted.stopped not in _CUT_SHORT else (evaluation, None)
    )


def trained(problem: Problem, learner: Learner, episodes: int | None, out: PathLike | None) -> Training:
    fitted = learner.fit(problem)
    policy, estimate = fitted.policy, fitted.estimate
    if out is not None:
        policy.save(out)
    try:
        evaluation, idling = _evaluated(fitted, episodes, learner.seed)
    except KeyboardInterrupt:
        if fitted.stopped == "interrupted":
            raise
        fitted = replace(fitted, stopped="interrupted")
        evaluation, idling = _evaluated(fitted, None, learner.seed)
    return Training(
        learner=learner.name,
        weights=None if fitted.weights is None else by_name(problem.objectives, fitted.weights),
        steps=fitted.steps,
        stopped=fitted.stopped,
        policy=policy,
        evaluation=evaluation,
        curve=fitted.curve(),
        experience=fitted.experience,
        evidence=estimate.evidence if estimate and not fitted.shield else None,
        out=out,
        idling=idling,
        while_learning=None if fitted.violations is None else by_name(problem.objectives, fitted.violations),
        diagnoses=(
            *evaluation.diagnoses,
            *fitted.diagnoses,
            *([diagnosis("needs_shield")] if fitted.shield and fitted.shield.first_credit else []),
            *horizon_remarks(policy.problem, problem),
        ),
    )
