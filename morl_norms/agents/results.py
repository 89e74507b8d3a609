"""The commands' answers for many agents: one for each, which holds given the others' policies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from morl_norms.agents.environments import Agent
from morl_norms.agents.policies import Policies
from morl_norms.files import PathLike
from morl_norms.learning.evaluation import Evaluation
from morl_norms.summary import Block, Cell, Result, Table, plain, several, shown
from morl_norms.tradeoffs.answers.verdict import Verdict
from morl_norms.tradeoffs.answers.weights import Weights

GIVEN = "the other agents' policies"
_CAVEAT = f"Each agent's figures are estimates given {GIVEN}, and need not hold if any of those changes."


def _each(results: Mapping[Agent, Any], *keys: str) -> dict[str, Any]:
    """The keys of a single agent's answer, each with a value for every agent, and the whole answers."""
    answers = {str(agent): result.to_dict() for agent, result in results.items()}
    columns = {key: {agent: answer[key] for agent, answer in answers.items()} for key in keys}
    return {**columns, "given": GIVEN, "agents": answers}


def _in_turn(results: Mapping[Agent, Result]) -> list[Block]:
    return [
        block
        for agent, result in results.items()
        for block in (f"For {agent}, given {GIVEN}:", *result.summary())
    ]


@dataclass(frozen=True, repr=False)
class Evaluations(Result):
    agents: Mapping[Agent, Evaluation]
    episodes: int

    @property
    def task(self) -> dict[Agent, float]:
        return {agent: each.task for agent, each in self.agents.items()}

    @property
    def violations(self) -> dict[Agent, dict[str, float]]:
        return {agent: each.violations for agent, each in self.agents.items()}

    @property
    def unknown(self) -> dict[Agent, int]:
        return {agent: each.unknown for agent, each in self.agents.items()}

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.agents.values())

    def to_dict(self) -> dict[str, Any]:
        columns = _each(self.agents, "task", "violations", "unknown", "aborted")
        return {**columns, "exact": False, "episodes": self.episodes}

    def summary(self) -> list[Block]:
        rows: list[list[Cell]] = []
        notes = []
        for agent, each in self.agents.items():
            bounds = each.intervals or {}
            rows.append([str(agent), "task value", each.task, *bounds["task"]])
            rows += [["", f"violations of {name}", n, *bounds[name]] for name, n in each.violations.items()]
            if remarks := each.remarks():
                notes.append(f"For {agent}: {' '.join(remarks)}")
        return [
            f"Estimated from {self.episodes:,} fresh episodes:",
            Table(["agent", "objective", "mean", "95% interval from", "to"], rows),
            *notes,
            _CAVEAT,
        ]


@dataclass(frozen=True, repr=False)
class Trainings(Result):
    learner: str
    weights: Mapping[Agent, dict[str, float]] | None
    steps: int
    rounds: int
    stopped: str
    """``finished`` (a round changed no policy), ``budget`` or ``interrupted``."""
    policy: Policies
    evaluation: Evaluations
    out: PathLike | None = None

    @property
    def task(self) -> dict[Agent, float]:
        return self.evaluation.task

    @property
    def violations(self) -> dict[Agent, dict[str, float]]:
        return self.evaluation.violations

    @property
    def unknown(self) -> dict[Agent, int]:
        return self.evaluation.unknown

    @property
    def ok(self) -> bool:
        return self.stopped != "interrupted" and self.evaluation.ok

    def to_dict(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("learner", "weights", "steps", "rounds", "stopped", "out")}
        return {**self.evaluation.to_dict(), **plain(own)}

    def summary(self) -> list[Block]:
        why = {
            "finished": "The last round changed no policy.",
            "budget": "Their policies were still changing.",
            "interrupted": "They were interrupted.",
        }[self.stopped]
        return [
            f"{len(self.policy)} independent {self.learner} learners took {self.steps:,} steps, "
            f"in {several(self.rounds, 'round')}. {why}",
            *([_weights_table(self.weights)] if self.weights and any(self.weights.values()) else []),
            *self.evaluation.summary(),
            *([f"Wrote {self.out}."] if self.out else []),
        ]


def _weights_table(weights: Mapping[Agent, Mapping[str, Cell]]) -> Table:
    header = ["agent", *(f"weight of {name}" for name in next(iter(weights.values())))]
    return Table(header, [[str(agent), *map(shown, own.values())] for agent, own in weights.items()])


@dataclass(frozen=True, repr=False)
class AgentWeights(Result):
    agents: Mapping[Agent, Weights]
    policies: Mapping[Agent, Any]
    """What the others followed."""
    objectives: tuple[str, ...]

    @property
    def status(self) -> str:
        """The worst of the agents'. It is never ``guaranteed``."""
        found = {each.status for each in self.agents.values()}
        return next((status for status in ("impossible", "undecided") if status in found), "estimated")

    @property
    def weights(self) -> dict[Agent, Any] | None:
        """Each agent's, if all have some."""
        return {agent: each.weights for agent, each in self.agents.items()} if self.ok else None

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.agents.values())

    def to_dict(self) -> dict[str, Any]:
        first = next(iter(self.agents.values()))
        shared = {"status": self.status, "guarantee": first.guarantee, "discount": first.discount}
        return shared | _each(self.agents, "margin", "weights", "threshold", "task", "violations", "fewest")

    def summary(self) -> list[Block]:
        rows = {
            agent: each.printed or dict.fromkeys(self.objectives, each.status)
            for agent, each in self.agents.items()
        }
        return [*_in_turn(self.agents), "All agents:", _weights_table(rows), _CAVEAT]


@dataclass(frozen=True, repr=False)
class Verdicts(Result):
    agents: Mapping[Agent, Verdict]
    policies: Mapping[Agent, Any]

    @property
    def safe(self) -> bool | None:
        found = {each.safe for each in self.agents.values()}
        return False if False in found else None if None in found else True

    @property
    def ok(self) -> bool:
        return self.safe is True

    def to_dict(self) -> dict[str, Any]:
        return {"safe": self.safe, **_each(self.agents, "counterexample")}

    def summary(self) -> list[Block]:
        return [*_in_turn(self.agents), _CAVEAT]
