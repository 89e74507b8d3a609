"""The answer of ``weights`` with a deep learner."""

from dataclasses import dataclass
from typing import Any

from morl_norms.result import plain
from morl_norms.tradeoffs.answers.weights import Weights


@dataclass(frozen=True)
class Line:
    """One round, by the means of its trial episodes."""

    purpose: str
    weights: dict[str, float]
    task: float
    violations: dict[str, float]
    diagnosis: str
    steps: int
    episodes: int


@dataclass(frozen=True, repr=False)
class DeepWeights(Weights):
    """``fewest`` and ``threshold`` speak of the policies that were learned, since no others are known."""

    learner: str = "dqn"
    rounds: tuple[Line, ...] = ()

    @property
    def steps(self) -> int:
        return sum(line.steps for line in self.rounds)

    @property
    def task(self) -> float | None:
        return self.fresh.task if self.fresh else None

    @property
    def violations(self) -> dict[str, float] | None:
        return self.fresh.violations if self.fresh else None

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict()
        evidence = {key: fields.pop(key) for key in ("learner", "rounds")}
        return fields | {"evidence": evidence | {"steps": self.steps, "fresh": plain(self.fresh)}}
