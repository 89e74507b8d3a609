"""From a log's rows to steps, each with the state before it and the state after.

A row has a step's action, and the state in which it was taken. But if the log opens with a row that has no
action, such rows are resets, and every other row has the state that its step led to. Either way ``info`` is
what the step returned. So a step is made of two rows, and each episode's latest row waits for its next.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError
from morl_norms.logs import kernels
from morl_norms.logs.columns import Cells, Column, otherwise
from morl_norms.logs.formats.cells import Written
from morl_norms.logs.grouping import Array, grown, numbered
from morl_norms.logs.kernels import CLOSED, ENDED, FIRST, LAST, MARKS, NAME, NUMBERED, STEPS, UNNUMBERED
from morl_norms.logs.keys import Keys
from morl_norms.logs.places import Places
from morl_norms.logs.rows import Rows
from morl_norms.result import plain

_FAULTS = {
    kernels.NO_RESET: "the log's first row has no action, so it is a reset, but this episode opens with none",
    kernels.NO_STEP: "it has no action, and follows no step whose outcome it could be",
    kernels.UNMARKED: "the row before it has no action, and is marked neither terminated nor truncated",
    kernels.LATE_START: "it lists 'start', but the row before it is marked neither terminated nor truncated",
    kernels.NEXT_AFTER_RESET: "a log whose episodes open with a row for the reset has no next_obs or "
    "next_labels",
}


class States(NamedTuple):
    """What the log says of a state for each step."""

    obs: Column
    info: Column
    labels: Array
    labelled: Array
    """Whether the log names its labels, if only as none."""

    def take(self, rows: Array) -> States:
        return States(self.obs.take(rows), self.info.take(rows), self.labels[rows], self.labelled[rows])


@dataclass(frozen=True)
class Steps:
    """In order within each episode, and with each episode's together."""

    places: Places
    episodes: Array
    before: States
    """Its ``info`` is that of the reset, and holds only for an episode's first step."""
    action: Column
    reward: Column
    events: Array
    after: States
    terminated: Array
    info: Column
    """That of the step's own row."""
    closing_info: Column
    """That of a row for the final state, if one follows."""


class Placed(NamedTuple):
    """Rows, with each one's episode, and whether it is a state with no step."""

    rows: Rows
    episodes: Array
    bare: Array

    def take(self, rows: Array) -> Placed:
        return Placed(self.rows.take(rows), self.episodes[rows], self.bare[rows])

    @property
    def followed(self) -> Array:
        """Whether the next row is of the same episode."""
        return np.append(self.episodes[:-1] == self.episodes[1:], False)


class Episodes:
    """Parts one log. Episodes with different names may be interleaved."""

    def __init__(self, keys: Keys, atoms: tuple[str, ...], acts: bool, resets: bool, labelled: bool) -> None:
        """The log ``acts`` if any row has an action. It is ``labelled`` if the norms read labels."""
        self.resets, self._acts, self._labelled, self._atoms = resets, acts, labelled, np.array(atoms, object)
        self._named = "episode" in keys.fields
        self._says_labels = "next_labels" in keys.fields or bool(keys.next_atoms)
        self._codes: dict[Hashable, int] = {}
        self._current, self._table, self._count = np.full(1, -1), np.zeros((0, MARKS + 1), np.int64), 0
        self._waiting: list[Placed] = []
        self._rows, self._worded, self._first_word = 0, 0, ""

    @property
    def table(self) -> Array:
        """A row for each episode, with the columns that ``kernels`` names."""
        return self._table[: self._count]

    def names(self) -> Array:
        if not self._named:
            return np.arange(1, self._count + 1)
        return np.fromiter(self._codes, object)[self.table[:, NAME]]

    def place(self, rows: Rows) -> Placed:
        """The rows by episode, after those that waited for them."""
        names, numbers, n = self._names(rows), _numbers(rows), len(rows.places)
        marks = np.zeros(n, np.int64)
        for mark, holds in (
            (kernels.TERMINATED, rows.terminated),
            (kernels.TRUNCATED, rows.truncated),
            (kernels.SAYS_NEXT, rows.values["next_obs"].filled | self._says_labels),
            (kernels.ACTS, rows.values["action"].filled),
            (kernels.HAS_EVENTS, rows.events.any(axis=1)),
            (kernels.STARTS, rows.starts),
        ):
            marks |= mark * holds
        self._current, self._table = (
            grown(self._current, len(self._codes), -1),
            grown(self._table, self._count + n),
        )
        resumed, episodes, bare = (
            self._resumed(self._current[names]),
            np.empty(n, np.int64),
            np.empty(n, bool),
        )
        layout = (self._acts, self.resets, self._named, self._labelled)
        self._count, fault, row = kernels.part(
            names, numbers, marks, *layout, self._current, self._table, self._count, episodes, bare
        )
        if fault == kernels.GAP:
            raise InputError(
                f"{rows.places[row]}: step {numbers[row]} follows step {self._table[episodes[row], LAST]}; "
                "the log must have every step, in order"
            )
        if fault:
            raise InputError(f"{rows.places[row]}: {_FAULTS[fault]}")
        pieces = [*resumed, Placed(replace(rows, values=_of_steps(rows.values)), episodes, bare)]
        placed = Placed(
            Rows.joined([each.rows for each in pieces]),
            np.concatenate([each.episodes for each in pieces]),
            np.concatenate([each.bare for each in pieces]),
        )
        if (np.diff(placed.episodes) < 0).any():
            return placed.take(np.argsort(placed.episodes, kind="stable"))
        return placed

    def steps(self, placed: Placed) -> Steps:
        """The steps that these rows complete. The rows that may yet be followed are kept."""
        followed = placed.followed
        if not self.resets:
            placed = self._continued(placed, np.flatnonzero(followed))
        about = self._table[placed.episodes]
        superseded = self._current[about[:, NAME]] != placed.episodes
        over = superseded | (about[:, MARKS] & (ENDED if self.resets else CLOSED) != 0)
        if (waits := ~followed & ~over).any():
            self._waiting.append(placed.take(np.flatnonzero(waits)))
        if self.resets:
            return _after_resets(placed, np.flatnonzero(followed))
        return self._usual(placed, np.flatnonzero(~placed.bare & ~waits))

    def last_steps(self) -> Iterator[Steps]:
        """Those that waited in vain, once the log has stopped."""
        if 0 < self._worded < self._rows / 2:
            # Among numbers, a cell such as n/a or #REF! would take its step out of its episode.
            raise InputError(f"{self._first_word}, but most rows have a number")
        while self._waiting and not self.resets:
            placed = self._waiting.pop()
            yield self._usual(placed, np.arange(len(placed.episodes)))

    def check_beginnings(self, first_places: Places) -> None:
        """Steps are numbered afresh in each episode, or through the whole log."""
        with_numbers = np.flatnonzero(self.table[:, NUMBERED])
        firsts = self.table[with_numbers, FIRST]
        if (np.diff(firsts) < 0).any():
            late = with_numbers[firsts.argmax()]
            raise InputError(
                f"{first_places[late]}: episode {self.names()[late]} begins at step {firsts.max()}, but "
                f"another at step {firsts.min()}; the log must have every step"
            )

    def first_numbers(self) -> Array:
        """The number by which each episode's first step is reported."""
        return np.where(self.table[:, NUMBERED] == self.table[:, STEPS], self.table[:, FIRST], 1)

    def _resumed(self, episodes: Array) -> list[Placed]:
        """Take out the rows that wait in these episodes."""
        is_wanted = np.zeros(self._count + 1, bool)
        is_wanted[episodes] = True
        resumed, left = [], []
        for placed in self._waiting:
            wanted = is_wanted[placed.episodes]
            if wanted.any():
                resumed.append(placed.take(np.flatnonzero(wanted)))
            if not wanted.all():
                left.append(placed.take(np.flatnonzero(~wanted)) if wanted.any() else placed)
        self._waiting = left
        return resumed

    def _names(self, rows: Rows) -> Array:
        if not self._named:
            return np.zeros(len(rows.places), np.int64)
        column = rows.values["episode"]
        spelling = [numbered(column.texts)[1]] if isinstance(column, Written) else []
        found, group = rows.places.by_group(lambda row: _name(column, row), column.codes(), *spelling)
        worded = np.array([isinstance(name, str) for name, _ in found])[group]
        if worded.any() and not self._worded:
            row = int(worded.argmax())
            self._first_word = f"{rows.places[row]}: episode is {column.at(row)!r:.80}"
        self._rows, self._worded = self._rows + len(worded), self._worded + int(worded.sum())
        return np.array([self._codes.setdefault(name, len(self._codes)) for _, name in found])[group]

    def _continued(self, placed: Placed, earlier: Array) -> Placed:
        """See that each of the ``earlier`` rows led to the next, and fill in observations from there."""
        rows, later = placed.rows, earlier + 1
        obs, led_to = rows.values["obs"], rows.values["next_obs"]
        both = earlier[led_to.filled[earlier] & obs.filled[later]]
        _check_same(obs.take(both + 1), led_to.take(both), rows.places.take(both + 1))
        # next_labels may be filled in only at the end.
        if (lost := (rows.next_labels[earlier] & ~rows.labels[later]).any(axis=1)).any():
            row = later[lost.argmax()]
            now, before = (
                self._atoms[each].tolist() for each in (rows.labels[row], rows.next_labels[row - 1])
            )
            raise InputError(f"{rows.places[row]}: {_gap(f'the labels {now}', str(before))}")
        previous = np.full(len(placed.episodes), -1)
        previous[later] = earlier
        values = rows.values | {"obs": otherwise(obs, led_to.take(previous))}
        return placed._replace(rows=replace(rows, values=values))

    def _usual(self, placed: Placed, at: Array) -> Steps:
        rows, values, followed = placed.rows, placed.rows.values, placed.followed[at]
        following = np.where(followed, at + 1, -1)
        closing = np.where(followed & placed.bare[following], following, -1)
        after = States(
            otherwise(values["next_obs"].take(at), values["obs"].take(following)),
            otherwise(values["info"].take(at), values["info"].take(closing)),
            np.where(followed[:, None], rows.labels[following], rows.next_labels[at]),
            followed | self._says_labels,
        )
        terminated = rows.terminated[at] | ((closing >= 0) & rows.terminated[closing])
        return _steps(placed, at, _states(rows, at, "reset_info"), after, terminated, closing)


def _of_steps(values: dict[str, Column]) -> dict[str, Column]:
    return {field: column for field, column in values.items() if field not in ("episode", "step")}


def _after_resets(placed: Placed, earlier: Array) -> Steps:
    rows, at = placed.rows, earlier + 1
    before, after = _states(rows, earlier, "info"), _states(rows, at, "info")
    return _steps(placed, at, before, after, rows.terminated[at], np.full(len(at), -1))


def _states(rows: Rows, at: Array, info: str) -> States:
    return States(
        rows.values["obs"].take(at), rows.values[info].take(at), rows.labels[at], np.ones(len(at), bool)
    )


def _steps(placed: Placed, at: Array, before: States, after: States, ends: Array, closing: Array) -> Steps:
    rows, episodes = placed.rows, placed.episodes[at]
    action, reward, info = (rows.values[field].take(at) for field in ("action", "reward", "info"))
    infos = (info, rows.values["info"].take(closing))
    return Steps(rows.places.take(at), episodes, before, action, reward, rows.events[at], after, ends, *infos)


def _name(column: Column, row: int) -> tuple[Any, Hashable]:
    """An episode's value, and its name."""
    value = plain(column.at(row))
    if not isinstance(value, str | int | float):
        raise InputError(f"episode must be a number or a name, got {value!r:.80}")
    if isinstance(value, float) and isinstance(column, Written):
        is_exact = value.is_integer() and abs(value) < 2**53
        return value, int(value) if is_exact else column.texts[row].strip()
    return value, value


def _numbers(rows: Rows) -> Array:
    column = rows.values["step"]
    if not (isinstance(column, Cells) and column.values.dtype.kind == "i" and column.values.ndim == 1):
        found, group = rows.places.by_value(_number, column)
        return np.array(found, np.int64)[group]
    return np.append(column.values.astype(np.int64), UNNUMBERED)[column.index]


def _number(value: Any) -> int:
    if (number := plain(value)) is None:
        return UNNUMBERED
    if not (isinstance(number, int | float) and number == int(number) and abs(number) < 2**62):
        raise InputError(f"step must be a whole number, got {number!r:.80}")
    return int(number)


def _check_same(obs: Column, led_to: Column, places: Places) -> None:
    def check(row: int) -> None:
        if plain(obs.at(row)) != plain(led_to.at(row)):
            raise InputError(_gap(f"the observation {in_words(obs.at(row))}", in_words(led_to.at(row))))

    if len(places) and len(suspect := np.flatnonzero(_may_differ(obs, led_to))):
        obs, led_to = obs.take(suspect), led_to.take(suspect)
        places.take(suspect).by_group(check, obs.codes(), led_to.codes())


def _may_differ(one: Column, other: Column) -> Array:
    first, second = one.array(), other.array()
    if first is None or second is None or first.shape != second.shape:
        return one.filled
    return np.asarray((first != second).reshape(len(first), -1).any(axis=1))


def _gap(now: str, before: str) -> str:
    return (
        f"it starts from {now}, but the step before led to {before}; "
        "a step is missing, or the end of an episode is not marked terminated or truncated"
    )
