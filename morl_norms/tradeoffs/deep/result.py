"""The answer of ``weights`` with a deep learner."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.evaluation import Evaluation
from morl_norms.summary import Block, Cell, Table, plain, shown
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
    trained: DeepPolicy | None = None
    tried: Evaluation | None = None

    @property
    def steps(self) -> int:
        return sum(line.steps for line in self.rounds)

    @property
    def policy(self) -> Any:
        """The policy that was learned under the weights."""
        return self.trained

    @property
    def fresh(self) -> Evaluation | None:
        """That policy in episodes that played no part in the search."""
        return self.tried

    @property
    def task(self) -> float | None:
        return self.tried.task if self.tried else None

    @property
    def violations(self) -> dict[str, float] | None:
        return self.tried.violations if self.tried else None

    def to_dict(self) -> dict[str, Any]:
        fields = Weights.to_dict(replace(self, trained=None))
        for key in ("learner", "rounds", "trained", "tried"):
            del fields[key]
        evidence = {"learner": self.learner, "steps": self.steps, "rounds": list(map(asdict, self.rounds))}
        return fields | plain({"evidence": evidence | {"fresh": self.tried and self.tried.to_dict()}})

    def summary(self) -> list[Block]:
        headline = (
            f"Estimated from samples, not guaranteed: with these weights {self.learner} learned to comply, "
            "and no policy that it found gains by violating"
            if self.ok
            else f"Undecided: {self.learner} confirmed no weights"
        )
        columns: dict[str, Any] = {
            "weight": self.printed,
            "closest weight": self.closest,
            "threshold (a tie, not safe)": self.threshold,
            "fewest learned": self.fewest,
        }
        rounds: list[list[Cell]] = [
            [line.purpose, _listed(line.weights), line.task, _listed(line.violations), line.diagnosis]
            for line in self.rounds
        ]
        return [
            f"{headline} ({self._setting}).",
            *Table.by_norm(columns),
            f"Evidence: {self.steps:,} steps in these rounds, with norms in their order of priority:",
            Table(["round", "weights", "task value", "violations", "shows"], rounds),
            *(self.tried.summary() if self.tried else []),
            *self.notes,
        ]


def _listed(numbers: dict[str, float]) -> str:
    return ", ".join(shown(float(f"{number:.3g}")) for number in numbers.values())
