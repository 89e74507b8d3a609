"""The answers of ``weights`` and ``verify`` with a deep learner. They speak of one trained agent."""

from dataclasses import dataclass, field
from typing import Any

from morl_norms.learning.policies.curve import Curve
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.result import plain
from morl_norms.tradeoffs.answers.verdict import Verdict
from morl_norms.tradeoffs.answers.weights import Weights
from morl_norms.tradeoffs.deep.idling import Idling


@dataclass(frozen=True, repr=False, kw_only=True)
class Learned:
    learner: str
    """``dqn`` or ``ppo``."""
    steps: int
    """The environment steps that the agent was trained for."""
    curve: Curve
    """Its values and weights as training went on."""
    idling: Idling | None
    """What doing nothing earns, which the agent must clearly beat."""
    fresh: Evaluation = field(repr=False)
    """How the agent did in fresh episodes."""

    @property
    def task(self) -> float:
        """The agent's mean discounted task value in fresh episodes."""
        return self.fresh.task

    @property
    def violations(self) -> dict[str, float]:
        """The agent's mean violations in a fresh episode, undiscounted."""
        return self.fresh.violations

    def to_dict(self) -> dict[str, Any]:
        entries: dict[str, Any] = super().to_dict()  # type: ignore[misc]
        evidence = {key: entries.pop(key) for key in ("learner", "steps", "curve", "idling")}
        return entries | {"evidence": evidence | {"fresh": plain(self.fresh)}}


@dataclass(frozen=True, repr=False)
class DeepWeights(Learned, Weights):
    """The result of ``weights`` with a deep learner. It speaks of one trained agent, its ``policy``.

    ``weights`` are those that the agent was last trained under. If it fell short, they are in ``closest``
    instead.
    """


@dataclass(frozen=True, repr=False)
class DeepVerdict(Learned, Verdict):
    """The result of ``verify`` with a deep learner. It speaks of one trained agent, its ``policy``.

    ``safe`` says whether that agent complies and does the task.
    """

    derived = ("task", "violations")
