"""Logged episodes, checked against a problem's norms by the reader that also steps the live product."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from morl_norms.errors import InputError, located
from morl_norms.logs.episodes import LoggedEpisode, episodes
from morl_norms.logs.letters import Letters, differing
from morl_norms.logs.records import Log, records
from morl_norms.logs.rows import Columns
from morl_norms.logs.unread import check_unread
from morl_norms.problem import Problem
from morl_norms.summary import Block, Cell, Result, Table, plain, several, shown

_MOST_ROWS = 200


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
    excused: dict[str, float]
    pending: tuple[str, ...]
    """The duties that stood when it was cut short, which are not violated."""


@dataclass(frozen=True, repr=False)
class Audit(Result):
    norms: tuple[str, ...]
    episodes: tuple[CheckedEpisode, ...]
    findings: tuple[Finding, ...]
    unread: tuple[str, ...]
    """The keys that were neither understood nor declared as ignored, and found not to matter."""

    @property
    def violations(self) -> dict[str, float]:
        """Each norm's count over the whole log."""
        return {name: sum(episode.violations[name] for episode in self.episodes) for name in self.norms}

    @property
    def ok(self) -> bool:
        return not self.findings

    def to_dict(self) -> dict[str, Any]:
        return plain({"complies": self.ok, "violations": self.violations, **asdict(self)})

    def summary(self) -> list[Block]:
        endings = Counter(episode.ending for episode in self.episodes)
        marks = ", ".join(f"{number:,} {ending}" for ending, number in endings.items())
        headline = (
            f"{several(len(self.findings), 'violation') if self.findings else 'No violation'} in "
            f"{several(len(self.episodes), 'episode')} ({marks}) "
            f"of {several(sum(episode.steps for episode in self.episodes), 'step')} in all."
        )
        totals: list[list[Cell]] = [
            [
                name,
                total,
                sum(episode.violations[name] > 0 for episode in self.episodes),
                sum(episode.excused[name] for episode in self.episodes),
                sum(name in episode.pending for episode in self.episodes),
            ]
            for name, total in self.violations.items()
        ]
        blocks: list[Block] = [headline]
        if self.findings:
            rows = list(map(_row, self.findings[:_MOST_ROWS]))
            blocks.append(Table(["episode", "step", "in the log", "violates", "letter"], rows))
        if len(self.findings) > _MOST_ROWS:
            blocks.append(f"… and {len(self.findings) - _MOST_ROWS:,} more, which --json lists.")
        blocks.append(Table(["norm", "count", "in episodes", "excused", "left pending"], totals))
        if endings["unmarked"]:
            blocks.append(
                "An episode that is not marked terminated is read as cut short: no ending is judged."
            )
        if self.unread:
            blocks.append(f"Not read: {', '.join(map(repr, self.unread))}.")
        return blocks


def _row(found: Finding) -> list[Cell]:
    letter = ", ".join(found.letter)
    if found.final_labels is not None:
        letter += (
            f"{'; ' * bool(letter)}ends{' in ' * bool(found.final_labels)}{', '.join(found.final_labels)}"
        )
    size = "" if found.count == 1 else f" ×{shown(found.count)}"
    return [str(found.episode), found.step, found.place, found.norm + size, letter]


def audit(problem: Problem, log: Log, norms: tuple[str, ...], ignore: Collection[str]) -> Audit:
    """What ``norms``, which are the problem's, count in the log, without its keys in ``ignore``."""
    try:
        horizon = problem.effective_horizon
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
    return Audit(norms, checked, tuple(findings), unread)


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
    states, ended = reader.initial, False
    violations, excused = dict.fromkeys(norms, 0.0), dict.fromkeys(norms, 0.0)
    numbers = episode.numbers if len(episode.numbers) == length else range(1, length + 1)
    for taken, (row, letter) in enumerate(zip(episode.steps, letters.of(episode), strict=True), 1):
        ends = taken == horizon or (taken == length and episode.terminated)
        move = letter.read(reader, states, ends)
        may_end = taken == length and not letters.marks_endings and letter.next_labels is not None
        if may_end and (at_stake := differing(move, letter.read(reader, states, True), norms)):
            raise InputError(
                f"{row.place}: {at_stake[0]!r} is violated if the episode terminated here, and the log does "
                "not say whether it did; add 'terminated' or 'truncated'"
            )
        states, ended = move.states, move.terminated
        if ended and taken < length:
            cause = f"its horizon of {horizon} steps" if ends else "its task machine"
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
                action = [] if letter.action is None else reader.action_names[letter.action :][:1]
                read = (*sorted(letter.labels), *action, *sorted(letter.events))
                final = tuple(sorted(letter.next_labels or ())) if ended else None
                findings.append(
                    Finding(episode.name, numbers[taken - 1], row.place, name, count, read, final)
                )
    standing = zip(problem.rulebook.names, problem.rulebook.pending(states), strict=True)
    pending = tuple(name for name, stands in standing if stands and not ended and name in norms)
    ending = "terminated" if ended else episode.ending
    return CheckedEpisode(episode.name, length, ending, violations, excused, pending)
