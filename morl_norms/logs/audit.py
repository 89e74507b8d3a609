"""Logged episodes, checked against a problem's norms by the reader that also steps the live product."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from morl_norms.errors import InputError, located
from morl_norms.learning.policies.episodes import interval
from morl_norms.learning.policies.evaluation import Interval
from morl_norms.logs.episodes import LoggedEpisode, episodes
from morl_norms.logs.letters import Letters, differing
from morl_norms.logs.records import Log, records
from morl_norms.logs.rows import Columns
from morl_norms.logs.unread import check_unread
from morl_norms.problem import Problem
from morl_norms.product.tracker import Tracker
from morl_norms.result import Result, diagnosis
from morl_norms.tradeoffs.criteria.audit import breaches, budgets_of


@dataclass(frozen=True)
class Finding:
    """A violation. Those of an episode's final state are charged to its last step."""

    episode: Any
    step: int
    """The log's own number for it, or else its number in the episode, from 1."""
    place: str
    norm: str
    count: float
    letter: tuple[str, ...]
    final_labels: tuple[str, ...] | None
    """Those of the state in which the episode terminated, if this step is its last."""


@dataclass(frozen=True)
class CheckedEpisode:
    episode: Any
    steps: int
    ending: str
    """``terminated``, ``truncated``, or ``unmarked`` if the log just stops."""
    violations: dict[str, float]
    discounted: dict[str, float]
    excused: dict[str, float]
    pending: tuple[str, ...]
    """The duties that stood when it was cut short, which are not violated."""


@dataclass(frozen=True, repr=False)
class Audit(Result):
    derived = ("complies", "violations")

    norms: tuple[str, ...]
    episodes: tuple[CheckedEpisode, ...]
    findings: tuple[Finding, ...]
    unread: tuple[str, ...] = ()
    """The keys that were neither understood nor declared as ignored, and found not to matter."""
    at_most: dict[str, float] = field(default_factory=dict)
    budgeted: tuple[str, ...] = ()
    """The norms that are held to those budgets, and not to no violation at all."""
    intervals: dict[str, Interval] = field(default_factory=dict)
    """For each budget, a 95% interval for the violations in an episode, by the problem's measure."""

    @property
    def violations(self) -> dict[str, float]:
        """Each norm's count over the whole log."""
        return {name: sum(episode.violations[name] for episode in self.episodes) for name in self.norms}

    @property
    def complies(self) -> bool:
        """Whether each budget is shown to hold, and the other norms have no violation."""
        unexcused = any(each.norm not in self.budgeted for each in self.findings)
        return not (unexcused or {"budget_broken", "budget_not_shown"} & set(self.codes))

    @property
    def ok(self) -> bool:
        return self.complies


def audit(problem: Problem, log: Log, norms: tuple[str, ...], ignore: Collection[str]) -> Audit:
    """What ``norms``, which are the problem's, count in the log, without its keys in ``ignore``."""
    try:
        horizon = problem.live.effective_horizon
    except InputError:  # planning needs every episode to end, and a log does not
        horizon = None
    with located(str(log) if isinstance(log, str | os.PathLike) else "the log"):
        observer = problem.observer
        found = records(log, (*observer.atoms, *observer.action_names))
        keys = dict.fromkeys(key for _, record in found for key in record)
        columns = Columns((key for key in keys if str(key).strip() not in ignore), observer)
        rows = []
        for place, record in found:
            with located(place):
                rows.append(columns.row(place, record))
        letters = Letters(problem, columns, rows) if rows else None
        if letters is None or not (logged := episodes(rows, columns, bool(letters.labels))):
            raise InputError("it has no steps")
        unread = check_unread(letters, logged, norms, horizon)
        findings: list[Finding] = []
        checked = tuple(_checked(problem, letters, each, horizon, norms, findings) for each in logged)
    remarks = [diagnosis("unmarked_ending")] if any(each.ending == "unmarked" for each in checked) else []
    if unread:
        remarks.append(diagnosis("unread_keys", keys=unread))
    result = Audit(norms, checked, tuple(findings), unread, diagnoses=tuple(remarks))
    return _held_to_budgets(problem, result) if problem.has_budgets else result


def _held_to_budgets(problem: Problem, result: Audit) -> Audit:
    """A rank's budget is judged only if all its norms were read."""
    budgets, discounted = budgets_of(problem)
    members = {
        name: norms for name, norms in problem.rulebook.members.items() if set(norms) <= set(result.norms)
    }
    counts = [each.discounted if discounted else each.violations for each in result.episodes]
    intervals = {
        name: interval(np.array([sum(each[norm] for norm in norms) for each in counts]), counts=True)
        for name, norms in members.items()
    }
    at_most = {name: budgets[name] for name in members if name in budgets}
    return replace(
        result,
        at_most=at_most,
        budgeted=tuple(norm for name in at_most for norm in members[name]),
        intervals={name: intervals[name] for name in at_most},
        diagnoses=(*result.diagnoses, *breaches(problem, at_most, intervals)),
    )


def _checked(
    problem: Problem,
    letters: Letters,
    episode: LoggedEpisode,
    horizon: int | None,
    norms: tuple[str, ...],
    findings: list[Finding],
) -> CheckedEpisode:
    """Read one episode, and add its violations to ``findings``."""
    reader, length = problem.reader, len(episode.steps)
    tracker, ended = Tracker(problem.observer, reader, horizon), False
    violations, discounted, excused = (dict.fromkeys(norms, 0.0) for _ in range(3))
    numbers = episode.numbers if len(episode.numbers) == length else range(1, length + 1)
    for taken, (row, letter) in enumerate(zip(episode.steps, letters.of(episode), strict=True), 1):
        last, before = taken == length, tracker.monitors
        move = letter.read(tracker, before, last and episode.terminated, taken - 1)
        may_end = last and not letters.marks_endings and letter.next_labels is not None
        if may_end and (at_stake := differing(move, letter.read(tracker, before, True), norms)):
            raise InputError(
                f"{row.place}: {at_stake[0]!r} is violated if the episode terminated here, and the log does "
                "not say whether it did; add 'terminated' or 'truncated'"
            )
        ended = move.terminated
        if ended and not last:
            cause = f"its horizon of {horizon} steps" if taken == horizon else "its task machine"
            raise InputError(
                f"{row.place}: the problem ends the episode here, by {cause}, but the log goes on"
            )
        if ended and letter.next_labels is None:
            raise InputError(
                f"{row.place}: the episode terminates here, and norms read its final state, which the log "
                "lacks. A row has the state before its action: add next_obs or next_labels, or one more row "
                "with no action. If rows have the state after their action, open each episode with a row "
                "for its reset"
            )
        for name in excused.keys() & move.excused.keys():
            excused[name] += move.excused[name]
        for name, count in move.violated.items():
            if name in violations:
                violations[name] += count
                discounted[name] += count * problem.discount ** (taken - 1)
                action = [] if letter.action is None else reader.action_names[letter.action :][:1]
                read = (*sorted(letter.labels), *action, *sorted(letter.events))
                final = tuple(sorted(letter.next_labels or ())) if ended else None
                findings.append(
                    Finding(episode.name, numbers[taken - 1], row.place, name, count, read, final)
                )
    standing = zip(problem.rulebook.names, problem.rulebook.pending(move.states), strict=True)
    pending = tuple(name for name, stands in standing if stands and not ended and name in norms)
    ending = "terminated" if ended else episode.ending
    return CheckedEpisode(episode.name, length, ending, violations, discounted, excused, pending)
