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
    steps: int
    curve: Curve
    idling: Idling | None
    fresh: Evaluation = field(repr=False)

    @property
    def task(self) -> float:
        return self.fresh.task

    @property
    def violations(self) -> dict[str, float]:
        return self.fresh.violations

    def to_dict(self) -> dict[str, Any]:
        entries: dict[str, Any] = super().to_dict()  # type: ignore[misc]
        evidence = {key: entries.pop(key) for key in ("learner", "steps", "curve", "idling")}
        return entries | {"evidence": evidence | {"fresh": plain(self.fresh)}}


@dataclass(frozen=True, repr=False)
class DeepWeights(Learned, Weights):
    """The weights are those that its ``policy`` was last trained under; if that fell short, ``closest``."""


@dataclass(frozen=True, repr=False)
class DeepVerdict(Learned, Verdict):
    """``safe`` says whether the ``policy`` that was trained under the weights is good enough."""

    derived = ("task", "violations")
