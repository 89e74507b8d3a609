"""The answer of ``train``."""

from dataclasses import dataclass
from typing import Any

from morl_norms.files import PathLike
from morl_norms.learning.curves import Curve
from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.estimate import Evidence
from morl_norms.learning.evaluation import Evaluation
from morl_norms.learning.experience import Experience
from morl_norms.learning.policy import Policy
from morl_norms.summary import Block, Result, plain, shown


@dataclass(frozen=True, repr=False)
class Training(Result):
    learner: str
    weights: dict[str, float] | None
    steps: int
    """The environment steps that the policy rests on, saved ones included."""
    stopped: str
    """``finished`` (nothing was left to learn), ``budget``, ``interrupted``, ``saved`` (no new step), or
    ``confirmed`` (a deep learner's search for weights ended)."""
    policy: Policy | DeepPolicy
    evaluation: Evaluation
    curve: Curve
    experience: Experience | None = None
    evidence: Evidence | None = None
    out: PathLike | None = None
    notes: tuple[str, ...] = ()

    @property
    def task(self) -> float:
        return self.evaluation.task

    @property
    def violations(self) -> dict[str, float]:
        return self.evaluation.violations

    @property
    def unknown(self) -> int:
        return self.evaluation.unknown

    @property
    def ok(self) -> bool:
        return self.stopped != "interrupted" and self.evaluation.ok

    def to_dict(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("learner", "weights", "steps", "stopped", "out", "notes")}
        evidence = self.evidence and self.evidence.to_dict()
        return plain({**self.evaluation.to_dict(), **own, "evidence": evidence, "curve": vars(self.curve)})

    def summary(self) -> list[Block]:
        weights = ", ".join(f"{name} = {shown(weight)}" for name, weight in (self.weights or {}).items())
        why = {
            "finished": "when nothing was left to learn",
            "confirmed": "when its search had confirmed those weights",
            "budget": "which was its budget",
            "interrupted": "when it was interrupted",
            "saved": "all of them from earlier experience",
        }[self.stopped]
        learner = f"The {self.learner} learner" + (f" ({weights})" if weights else "")
        evidence = [str(self.evidence)] if self.evidence else []
        return [
            f"{learner} stopped after {self.steps:,} steps, {why}.",
            *self.evaluation.summary(),
            *evidence,
            *([f"Wrote {self.out}."] if self.out else []),
            *self.notes,
        ]
