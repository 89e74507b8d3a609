"""The answer of ``conflicts``: which norms cannot be kept together, and who gives way under each order."""

from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from morl_norms.product.episode import Episode
from morl_norms.summary import Block, Table, plain, shown
from morl_norms.tradeoffs.conflicts.contradictions import Contradiction
from morl_norms.tradeoffs.survey import Survey

_ROWS = 16
_TOLD = 4


@dataclass(frozen=True)
class Dilemma:
    """An agent that keeps all of a conflict's norms but one, and that one as well as it then can."""

    kept: tuple[str, ...]
    gives_way: str
    violations: float
    episode: Episode

    @property
    def title(self) -> str:
        kept, count = " and ".join(self.kept), shown(self.violations)
        return f"Keeping {kept} costs {self.gives_way} {count} violation{'s' * (count != '1')}"

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "episode": self.episode.to_dict()}


@dataclass(frozen=True)
class Group:
    """The priority orders with one outcome."""

    order: tuple[str, ...]
    """One of them: the problem's own, if that is among them."""
    current: bool
    condition: str | None
    """Which orders they are, in words."""
    share: float | None
    violations: dict[str, float]
    gives_way: tuple[str, ...]
    """The norms with more violations than they could have alone."""
    task: float | None
    """The best discounted task value that is left; ``None`` for a vector task that does not add up."""


@dataclass(frozen=True, repr=False)
class Conflicts(Survey):
    alone: dict[str, float] = field(default_factory=dict)
    """Each norm's fewest violations, undiscounted, if the others did not matter. They may be infinite."""
    conflicts: list[list[str]] = field(default_factory=list)
    stalls: list[list[str]] = field(default_factory=list)
    """The minimal sets, of one norm or more, that only an agent that may never finish can keep."""
    dilemmas: list[list[Dilemma]] = field(default_factory=list)
    """For each conflict, an episode for each norm that could give way."""
    groups: list[Group] = field(default_factory=list)
    orders: dict[str, dict[str, float]] = field(default_factory=dict)
    """Every order, up to four norms, and otherwise one of each group."""
    unconstrained: float | None = None
    """The task's value without norms."""
    costs: dict[str, float] | None = None
    """What the task loses by keeping each norm alone."""
    free: list[str] = field(default_factory=list)
    """The norms that some policy keeps while it is optimal for the task."""
    contradictions: list[Contradiction] = field(default_factory=list)

    @property
    def unkeepable(self) -> list[str]:
        """The norms that cannot be kept even alone."""
        return [name for name, count in self.alone.items() if count]

    def to_dict(self) -> dict[str, Any]:
        return plain({
            **vars(self),
            "unkeepable": self.unkeepable,
            "evidence": self.evidence and self.evidence.to_dict(),
            "dilemmas": [[one.to_dict() for one in each] for each in self.dilemmas],
            "groups": list(map(asdict, self.groups)),
            "contradictions": list(map(asdict, self.contradictions)),
        })  # fmt: skip

    def summary(self) -> list[Block]:
        brief: list[Block] = [
            f"{one.title}: {in_brief(one.episode)}" for each in self.dilemmas[:_TOLD] for one in each
        ]
        brief += ["--json gives the other conflicts' episodes."] * (len(self.dilemmas) > _TOLD)
        return [*self.findings(), *brief, *self.outcomes(), *[str(self.evidence)] * bool(self.evidence)]

    def findings(self) -> list[Block]:
        if not self.alone:
            return ["Undecided: the conflicts could not be computed."]
        claims = [f"These norms conflict: {_listed(self.conflicts)}."] if self.conflicts else []
        if self.stalls:
            claims.append(
                "Only an agent that may never finish, but go on for ever or until time runs out, has the "
                f"fewest violations of: {_listed(self.stalls)}."
            )
        headline = " ".join(claims) or "No norms conflict."
        opening = {
            "estimated": "Estimated from samples. ",
            "undecided": "Undecided, so not to be relied on. ",
        }
        rows = [
            [name, count, (self.costs or {}).get(name), self._remark(name)]
            for name, count in self.alone.items()
        ]
        table = Table(["norm", "fewest violations alone", "cost to the task alone", ""], rows)
        return [opening.get(self.status, "") + headline, table, *map(str, self.contradictions)]

    def _remark(self, name: str) -> str:
        if np.isinf(self.alone[name]):
            return "violated for ever by any policy"
        remarks = {
            "cannot be kept even alone": name in self.unkeepable,
            "only by not finishing": [name] in self.stalls,
            "costs nothing": name in self.free,
        }
        return "; ".join(remark for remark, holds in remarks.items() if holds)

    def outcomes(self) -> list[Block]:
        rows = [
            [
                ("> " * group.current) + (group.condition or f"such as {' > '.join(group.order)}"),
                group.share and f"{100 * group.share:.3g}%",
                ", ".join(f"{name} ({shown(group.violations[name])})" for name in group.gives_way) or "none",
                group.task,
                None if group.task is None or self.unconstrained is None else self.unconstrained - group.task,
            ]
            for group in self.groups[:_ROWS]
        ]
        blocks: list[Block] = [
            Table(["orders", "share", "who gives way (violations)", "task value", "cost"], rows)
        ]
        if len(self.groups) > 1:
            more = f" These are {_ROWS} of {len(self.groups)} outcomes; --json gives them all."
            blocks.append("The arrow marks the problem's own order." + more * (len(self.groups) > _ROWS))
        return [*(blocks if rows else []), *self.notes]


def _listed(sets: list[list[str]]) -> str:
    more = [f"and {len(sets) - _ROWS} more"] if len(sets) > _ROWS else []
    return "; ".join([*map(" and ".join, sets[:_ROWS]), *more])


def in_brief(run: Episode, most: int = 40) -> str:
    """An episode's actions on one line, with its violations in brackets."""
    steps = [step.action + (f" [{', '.join(step.violated)}]" if step.violated else "") for step in run.steps]
    words = [text + (f" ×{count}" if (count := len(list(same))) > 1 else "") for text, same in groupby(steps)]
    if len(words) > most:
        words[most // 2 : -most // 2] = ["…"]
    return ", ".join(words) + ("." if run.steps[-1].terminated else ", and on for ever.")
