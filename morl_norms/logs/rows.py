"""A batch of a log's rows, in the terms of its fields and the problem's atoms."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from morl_norms.checks import flag
from morl_norms.environment.atoms import NOTHING, Names, as_names
from morl_norms.errors import InputError, unknown
from morl_norms.logs.columns import Cells, Column, Parts, joined, otherwise, without_nan
from morl_norms.logs.formats.batch import Batch
from morl_norms.logs.grouping import Array
from morl_norms.logs.keys import ENDINGS, Keys, Part
from morl_norms.logs.places import Places
from morl_norms.logs.values import Unlogged
from morl_norms.norms.parsing import normal

_TRUTH = {"true": True, "yes": True, "false": False, "no": False, "": False}
_VALUES = ("episode", "step", "obs", "next_obs", "action", "reward", "info", "reset_info")


@dataclass(frozen=True)
class Rows:
    places: Places
    values: dict[str, Column]
    """By field."""
    unread: dict[Any, Column]
    """By key."""
    labels: Array
    """[row, atom], like the next two, with the atoms in the observer's order."""
    events: Array
    next_labels: Array
    terminated: Array
    truncated: Array
    marked: Array
    """Whether it has a value, true or false, for any ending."""
    starts: Array
    """Whether it lists the atom ``start``."""

    def take(self, rows: Array) -> Rows:
        return Rows(*(_taken(getattr(self, each.name), rows) for each in fields(self)))

    @staticmethod
    def joined(pieces: Sequence[Rows]) -> Rows:
        if len(pieces) == 1:
            return pieces[0]
        return Rows(*(_joined([getattr(piece, each.name) for piece in pieces]) for each in fields(Rows)))


def _taken(value: Any, rows: Array) -> Any:
    if isinstance(value, dict):
        return {key: column.take(rows) for key, column in value.items()}
    return value.take(rows) if isinstance(value, Places) else value[rows]


def _joined(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: joined([each[key] for each in values]) for key in values[0]}
    if isinstance(values[0], Places):
        return Places(values[0].unit, np.concatenate([each.numbers for each in values]))
    return np.concatenate(values)


def holding(sets: Sequence[Names | None], names: Sequence[str]) -> Array:
    """[set, name]: whether it is in it."""
    rows = [[name in (each or NOTHING) for name in names] for each in sets]
    return np.array(rows, bool).reshape(len(sets), len(names))


def truth(what: str, value: Any) -> bool:
    if isinstance(value, str) and value.strip().lower() in _TRUTH:
        return _TRUTH[value.strip().lower()]
    return value is not None and flag(what, value)


def listed(keys: Keys, field: str, given: Any) -> Names:
    """The atoms and actions in a list, a table of flags, or a text."""
    if isinstance(given, Mapping):
        given = [name for name, holds in given.items() if truth(name, holds)]
    elif isinstance(given, str):
        pieces = [given] if normal(given) in keys.names else re.split(r"[,;|]", given)
        given = [
            word
            for each in pieces
            for word in ([each] if normal(each.strip()) in keys.names else each.split())
        ]
    names = {normal(str(name).strip()) for name in as_names(field, given, None)}
    if stray := names - keys.names.keys() - {"start"}:
        raise InputError(f"{field}: {unknown('atom', min(stray), keys.names)}")
    return frozenset(keys.names.get(name, name) for name in names)


class RowReader:
    def __init__(self, keys: Keys, atoms: Sequence[str], has_spaces: bool) -> None:
        """Where spaces check a list's length, its columns may be numbered from 1 as well as from 0."""
        self._has_spaces = has_spaces
        self.keys, self._n_atoms, self._actions = keys, len(atoms), sorted(keys.actions)
        self._names = [*atoms, *self._actions, "start"]
        self._is_label, self._is_event = holding([keys.kinds["labels"], keys.kinds["events"]], atoms)

    def __call__(self, batch: Batch) -> Rows:
        keys, places, n = self.keys, batch.places, self._n_atoms
        values = {field: without_nan(self._field(batch, field)) for field in _VALUES}
        events = self._listed(batch, "events")
        names = events | self._listed(batch, "labels") | self._listed(batch, "atoms")
        names |= self._flagged(batch, keys.atoms)
        following = self._listed(batch, "next_labels") | self._flagged(batch, keys.next_atoms)
        events = (events[:, :n] & ~self._is_label) | (names[:, :n] & self._is_event)
        values["action"] = self._action(values["action"], names[:, n:-1], places)
        return Rows(
            places,
            values,
            {key: batch.column(key) for key in keys.unread},
            names[:, :n] & ~events,
            events,
            following[:, :n] & ~self._is_event,
            *self._endings(batch),
            names[:, -1],
        )

    def _field(self, batch: Batch, field: str) -> Column:
        parts = {part: batch.column(key) for key, part in self.keys.fields.get(field, {}).items()}
        if not parts:
            return Cells.empty(len(batch.places))
        if all(isinstance(part, int) for part in parts):
            whole = Parts(dict(enumerate(parts[part] for part in sorted(parts))))  # type: ignore[type-var]
            if self._has_spaces or parts.keys() == whole.parts.keys():
                return whole
            unclear = Unlogged(field, "has columns that are not numbered 0, 1, 2 and so on")
            return Cells.of([unclear]).take(np.where(whole.filled, 0, -1))
        return parts[None] if None in parts else _nested(parts)

    def _listed(self, batch: Batch, field: str) -> Array:
        if field not in self.keys.fields:
            return np.zeros((len(batch.places), len(self._names)), bool)
        column = without_nan(self._field(batch, field))
        sets, group = batch.places.by_value(partial(listed, self.keys, field), column)
        return holding(sets, self._names)[group]

    def _flagged(self, batch: Batch, atoms: Mapping[Any, str]) -> Array:
        holds = np.zeros((len(batch.places), len(self._names)), bool)
        for key, name in atoms.items():
            holds[:, self._names.index(name)] |= _flags(str(key), batch.column(key), batch.places)
        return holds

    def _action(self, given: Column, named: Array, places: Places) -> Column:
        if isinstance(given, Cells) and given.values.dtype == object:
            blank = [isinstance(value, str) and not value.strip() for value in given.values]
            given = given.only(~np.array([*blank, False])[given.index])
        if not named.any():
            return given
        if (several := named.sum(axis=1) > 1).any():
            both = ", ".join(np.array(self._actions)[named[several.argmax()]])
            places.refuse(several, f"a step has one action, got {both}")
        chosen = np.where(named.any(axis=1), named.argmax(axis=1), -1)
        return otherwise(given, Cells.of(self._actions).take(chosen))

    def _endings(self, batch: Batch) -> tuple[Array, Array, Array]:
        known = self.keys.fields
        marked, flags = np.zeros(len(batch.places), bool), np.zeros((len(ENDINGS), len(batch.places)), bool)
        for holds, field in zip(flags, ENDINGS, strict=True):
            for key in known.get(field, ()):
                holds |= _flags(str(key), batch.column(key), batch.places)
                marked |= batch.column(key).filled
        terminated, truncated, done = flags
        done &= ~(terminated | truncated)
        if "terminated" in known:
            return terminated, truncated | done, marked
        if "truncated" not in known:
            batch.places.refuse(
                done,
                "'done' does not say whether the episode terminated or was cut short, and norms tell those "
                "apart; add 'truncated' or, if no episode was cut short, give --columns "
                f"terminated={next(iter(known.get('done', ['done'])))}",
            )
        return done, truncated, marked


def _flags(what: str, column: Column, places: Places) -> Array:
    if not column.filled.any():
        return np.zeros(len(places), bool)
    found, group = places.by_value(partial(truth, what), column)
    return np.array(found, bool)[group]


def _nested(parts: Mapping[Part, Column]) -> Parts:
    """A field from its parts, such as ``0`` and ``1``, or ``gap.ahead`` and ``gap.behind``."""
    inner: dict[str, dict[Part, Column]] = {}
    for part, column in parts.items():
        name, _, rest = str(part).partition(".")
        inner.setdefault(name, {})[rest] = column
    if twice := [name for name, each in inner.items() if "" in each and len(each) > 1]:
        raise InputError(f"the entry {twice[0]!r} has a key of its own, and keys for its parts; keep one")
    found = {name: each.get("") or _nested(each) for name, each in inner.items()}
    if found.keys() == set(map(str, positions := range(len(found)))):
        return Parts({position: found[str(position)] for position in positions})
    return Parts(found)
