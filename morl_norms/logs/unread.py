"""The check that no key which we do not understand can change a log's counts.

Such a key may be an atom under another name, may part the rows into episodes, or may say how one ended. Its
name is no evidence. It is let through if its values and the known keys rule those out, or if the norms count
the same either way.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from morl_norms.errors import InputError
from morl_norms.logs.columns import Cells, Column, without_nan
from morl_norms.logs.counting import Counter
from morl_norms.logs.coverage import Coverage
from morl_norms.logs.cuts import Cuts
from morl_norms.logs.episodes import Episodes, Placed
from morl_norms.logs.grouping import Array, grouped, grown
from morl_norms.logs.kernels import CLOSED, ENDED, MARKS
from morl_norms.logs.keys import ENDINGS, Keys
from morl_norms.logs.rows import listed, truth
from morl_norms.norms.parsing import normal
from morl_norms.result import plain

# An episode in one of our own results is a log, with these keys besides.
_OURS = ("violated", "excused", "state", "next_state", "episode.chance")


class _Values:
    """What one key's values have been like so far."""

    def __init__(self, keys: Keys) -> None:
        self._keys, self._a_name = keys, re.compile("|".join(map(re.escape, [*keys.names, "start"])))
        self.flags: set[bool | None] = set()
        """The values as flags, with ``None`` for one that is no flag."""
        self.examples: dict[str, Any] = {}
        """A few of the distinct values."""
        self.names_atoms, self.rises, self.is_steady = False, True, True
        self._has_rows, self._has_gap = np.zeros(0, bool), np.zeros(0, bool)

    @property
    def is_sparse(self) -> bool:
        """Whether it is empty somewhere in each episode of several rows."""
        return bool(self._has_gap[self._has_rows].all())

    @property
    def has_neighbours(self) -> bool:
        return bool(self._has_rows.any())

    def add(self, column: Column, placed: Placed) -> None:
        column, earlier = without_nan(column), np.flatnonzero(placed.followed)
        numbers, codes = column.array(), column.codes()
        first, group = grouped(codes)
        filled, ordered = column.filled, numbers
        if numbers is None:
            values = [_cell(column.at(row)) for row in first.tolist()]
            filled = np.array([value is not None for value in values])[group]
            ordered = np.fromiter(values, object, len(values))[group]
            self.names_atoms = self.names_atoms or any(map(self._names_atoms, values))
        else:
            values = [_cell(column.at(row)) for row in first[:8].tolist()]  # of which one is no flag
        for value in values:
            if None in self.flags and len(self.examples) > 2:
                break
            self.flags.add(_as_flag(value))
            self.examples[repr(value)] = value
        same = (codes[earlier] == codes[earlier + 1]) | ~(filled[earlier] | filled[earlier + 1])
        self.is_steady &= bool(same.all())
        self.rises = self.rises and bool(filled.all()) and _rises(ordered, earlier)
        size = placed.episodes[-1] + 1
        self._has_rows, self._has_gap = grown(self._has_rows, size), grown(self._has_gap, size)
        self._has_rows[placed.episodes[earlier]] = self._has_gap[placed.episodes[~filled]] = True

    def _names_atoms(self, value: Any) -> bool:
        """Whether a value could be a step's labels, events or action, or an ``info`` that has them."""
        if isinstance(value, Mapping) and value.keys() & {"labels", "events", "action"}:
            return True
        try:
            return bool(self._a_name.search(normal(str(value))) and listed(self._keys, "", value))
        except InputError:
            return False


class UnreadKeys:
    def __init__(self, counter: Counter, coverage: Coverage) -> None:
        self._counter, self._cuts = counter, Cuts(counter, coverage)
        self._coverage, keys = coverage, coverage.keys
        self._is_ours = {"violated", "excused"} <= set(keys.unread)
        watched = [key for key in keys.unread if not (self._is_ours and key in _OURS)]
        self._values = {key: _Values(keys) for key in watched}

    def add_rows(self, placed: Placed) -> None:
        columns, obs, keys = placed.rows.unread, placed.rows.values["obs"], self._coverage.keys
        if not (self._coverage.reads_obs or self._is_ours) and None in keys.fields.get("obs", {}).values():
            # Where nothing reads the observation, a "state" in words may as well be "running" or "over".
            key = next(iter(keys.fields["obs"]))
            if isinstance(obs, Cells) and obs.values.dtype == object and str in map(type, obs.values):
                self._values.setdefault(key, _Values(keys))
            columns = columns | {key: obs}
        for key, values in self._values.items():
            values.add(columns[key], placed)

    def add_letters(self, letters: Array, final_letters: Array, ends: Array) -> None:
        if self._values:
            self._cuts.add(letters, final_letters, ends)

    def check(self, episodes: Episodes) -> tuple[str, ...]:
        """Refuse the keys that could matter, and return the others, but for empty ones."""
        fields, marks = self._coverage.keys.fields, episodes.table[:, MARKS]
        named, marked = "episode" in fields, bool((marks & (ENDED | CLOSED)).any())
        says_it_goes_on = named or len(fields.keys() & ENDINGS) > 1
        unread, atoms, parting, ending = [], [], [], []
        for key, values in self._values.items():
            flags, examples = values.flags, list(values.examples.values())
            if flags == {False}:
                continue
            unread.append(str(key))
            # A column of ones may be a run's number as well as a flag.
            is_flag = None not in flags and (False in flags or isinstance(examples[0], bool | str))
            if is_flag or values.names_atoms:
                atoms.append(str(key))
            is_clock = len(examples) > 2 and values.has_neighbours and values.rises
            is_steady = values.is_steady and (named or None in flags)
            stays_whole = (
                episodes.resets
                or (named and "step" in fields)
                or ((named or marked) and (is_clock or is_steady))
                or (says_it_goes_on and values.is_sparse)
            )
            if not stays_whole:
                parting.append(str(key))
            is_constant = len(examples) == 1 and None in flags and values.has_neighbours
            if not ("terminated" in fields or "done" in fields or is_clock or is_constant):
                ending.append(str(key))

        if atoms:
            _refuse(atoms, "an ending, an action or an atom")
        if parting and self._cuts.could_count(terminations=False):
            _refuse(parting, "where episodes begin and end")
        anywhere = not set(ending).isdisjoint(parting) and self._cuts.could_count(terminations=True)
        if ending and (anywhere or _last_ending_matters(self._counter, marks)):
            _refuse(ending, "that an episode terminated")
        return tuple(unread)


def _last_ending_matters(counter: Counter, marks: Array) -> bool:
    """Whether it could count that an episode which just stops had terminated."""
    about = counter.episodes[: len(marks)]
    stopped = np.flatnonzero((marks[: len(about)] & ENDED == 0) & (about["steps"] > 0) & ~about["ended"])
    return bool(not counter.reader.known[stopped].all() or counter.at_stake(stopped).any())


def _refuse(keys: Sequence[str], meaning: str) -> NoReturn:
    raise InputError(
        f"a key that is not understood could change the counts, by telling {meaning}: rename "
        f"{', '.join(map(repr, keys))} to what it means, such as episode, step, terminated or truncated, or "
        f"say so with --columns MEANING=KEY. If it has no bearing on the norms, give --ignore "
        f"{','.join(keys)!r} (in Python, columns= and ignore=)"
    )


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.strip() else None
    return plain(value)


def _as_flag(value: Any) -> bool | None:
    try:
        return truth("", value)
    except InputError:
        return None


def _rises(values: Any, earlier: Array) -> bool:
    try:
        return bool(values.ndim == 1 and (values[earlier] < values[earlier + 1]).all())
    except TypeError:
        return False
