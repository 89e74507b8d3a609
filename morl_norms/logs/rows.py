"""What the keys of a log mean, and each record in those terms."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from morl_norms.checks import flag
from morl_norms.environment.atoms import NOTHING, Names, as_names
from morl_norms.environment.observer import Observer
from morl_norms.errors import InputError, unknown
from morl_norms.norms.parsing import normal

# Each field's spellings. Where a log has several, the first counts, and the others are unread.
_SPELLINGS = {
    "episode": "episode episode_id episode_index episode_number ep",
    "step": "step timestep time_step t",
    "obs": "obs observation state",
    "next_obs": "next_obs next_observation next_state new_obs obs_next",
    "action": "action act",
    "reward": "reward rew",
    "info": "info",
    "reset_info": "reset_info",
    "labels": "labels label",
    "next_labels": "next_labels next_label final_labels",
    "events": "events event",
    "atoms": "atoms",
    "terminated": "terminated termination terminal",
    "truncated": "truncated truncation",
    "done": "done",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_COMPOUND = ("obs", "next_obs", "action", "reward", "info", "reset_info")
_PART = re.compile(r"(?P<whole>[A-Za-z_]+?)(?:[_.\[]?(?P<index>[0-9]{1,9})\]?|[./](?P<key>.+))")
ENDINGS = ("terminated", "truncated", "done")
_START = frozenset({"start"})
_TRUTH = {"true": True, "yes": True, "false": False, "no": False, "": False}


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    values: dict[str, Any]
    """The fields that it fills."""
    labels: Names
    events: Names
    next_labels: Names | None
    action: Any
    terminated: bool
    truncated: bool
    starts: bool
    """Whether it lists the atom ``start``."""
    record: Mapping[Any, Any]


class Columns:
    """The meaning of a log's keys. A declared atom's name means that atom."""

    def __init__(self, keys: Iterable[Any], observer: Observer) -> None:
        keys = list(keys)
        self.keys = [key for key in keys if isinstance(key, str)]
        self.actions = frozenset(observer.action_names)
        self.kinds = {
            kind: observer.reported[kind].union(observer.rules[kind].names) for kind in ("labels", "events")
        }
        self._declared = {normal(name): name for name in (*observer.atoms, *self.actions)}
        self._names = cache(self._named)
        self.atoms: dict[str, str] = {}
        self.next_atoms: dict[str, str] = {}
        spelt: dict[str, dict[str, Hashable]] = {}
        for key in self.keys:
            name = normal(key.strip())
            if name in self._declared:
                self.atoms[key] = self._declared[name]
            elif name.removeprefix("next_") in self._declared:
                self.next_atoms[key] = self._declared[name.removeprefix("next_")]
            elif (plain := re.sub(r"[\s-]+", "_", name.lower())) in _FIELDS:
                spelt.setdefault(plain, {})[key] = None
            elif (part := _PART.fullmatch(name)) and _FIELDS.get(part["whole"].lower()) in _COMPOUND:
                spelt.setdefault(part["whole"].lower(), {})[key] = part["key"] or int(part["index"])
        self.fields = {_FIELDS[each]: _one_each(spelt[each]) for each in reversed(_FIELDS) if each in spelt}
        """For each field, its keys, each with the part that it holds, or ``None`` for the whole."""
        read = set(self.atoms).union(self.next_atoms, *self.fields.values())
        self.unread = [key for key in keys if key not in read]

    def declared(self, name: str) -> str:
        """The atom or action that a name means, however its accents are encoded."""
        return self._declared.get(normal(name.strip()), name)

    def names_atoms(self, value: Any) -> bool:
        """Whether a value could be a step's labels, events or action, or an ``info`` that has them."""
        if isinstance(value, Mapping) and value.keys() & {"labels", "events", "action"}:
            return True
        try:
            return bool(self._listed("", value))
        except InputError:
            return False

    def has_info(self, key: str) -> bool:
        """Whether the log has all of ``info``, or this entry of it."""
        return bool({None, key} & set(self.fields.get("info", {}).values()))

    def row(self, place: str, record: Mapping[str, Any]) -> Row:
        # NaN is how pandas and NumPy leave a cell empty. But an ending that is not known is no "false".
        values = {
            field: value
            for field, keys in self.fields.items()
            if (value := _value(record, keys)) is not None and (field in ENDINGS or not is_nan(value))
        }
        labels, events, atoms = (self._listed(key, values.get(key)) for key in ("labels", "events", "atoms"))
        names = labels | events | atoms | _holding(record, self.atoms)
        starts, names, events = "start" in names, names - _START, events - _START
        action, actions = values.get("action"), names & self.actions
        if len(actions) > 1:
            raise InputError(f"a step has one action, got {', '.join(sorted(actions))}")
        events = (events - self.kinds["labels"] - actions) | (names & self.kinds["events"])
        next_labels = None
        if "next_labels" in self.fields or self.next_atoms:
            following = self._listed("next_labels", values.get("next_labels")) - _START
            next_labels = (
                (following | _holding(record, self.next_atoms)) - self.kinds["events"] - self.actions
            )
        if action is None or (isinstance(action, str) and not action.strip()):
            action = next(iter(actions), None)
        labels = names - events - actions
        return Row(place, values, labels, events, next_labels, action, *self._ending(values), starts, record)

    def _ending(self, values: Mapping[str, Any]) -> tuple[bool, bool]:
        terminated, truncated, done = (truth(key, values.get(key)) for key in ENDINGS)
        if not done or terminated or truncated:
            return terminated, truncated
        if "terminated" not in self.fields and "truncated" not in self.fields:
            raise InputError(
                "'done' does not say whether the episode terminated or was cut short, and norms tell those "
                "apart; rename it 'terminated', or add 'truncated'"
            )
        return "terminated" not in self.fields, "terminated" in self.fields

    def _listed(self, field: str, given: Any) -> Names:
        if given is None:
            return NOTHING
        if isinstance(given, Mapping):
            given = [name for name, holds in given.items() if truth(name, holds)]
        return self._names(field, given if isinstance(given, str) else as_names(field, given, None))

    def _named(self, field: str, given: str | Names) -> Names:
        if isinstance(given, str):
            pieces = [given] if normal(given) in self._declared else re.split(r"[,;|]", given)
            given = frozenset(
                word
                for each in pieces
                for word in ([each] if normal(each.strip()) in self._declared else each.split())
            )
        names = {normal(str(name).strip()) for name in given}
        if stray := names - self._declared.keys() - _START:
            raise InputError(f"{field}: {unknown('atom', min(stray), self._declared)}")
        return frozenset(self._declared.get(name, name) for name in names)


def _one_each(keys: Mapping[str, Hashable]) -> dict[str, Hashable]:
    """The first key for the whole of a field or, without one, the first for each part."""
    first = {part: key for key, part in reversed(list(keys.items()))}
    return (
        {first[None]: None}
        if None in first
        else {key: part for key, part in keys.items() if first[part] == key}
    )


def is_nan(value: Any) -> bool:
    return isinstance(value, float) and value != value


def _value(record: Mapping[str, Any], keys: Mapping[str, Any]) -> Any:
    """A field, from its own key or from those of its parts: ``obs_0``, ``obs[1]``, ``info.gap.ahead``."""
    parts = {part: value for key, part in keys.items() if (value := record.get(key)) is not None}
    if None in parts or not parts:
        return parts.get(None)
    if all(isinstance(part, int) for part in keys.values()):
        return [parts.get(index) for index in sorted(keys.values())]
    whole: dict[str, Any] = {}
    for part, value in parts.items():
        *path, last = str(part).split(".")
        inner = whole
        for name in path:
            inner[name] = dict(inner[name]) if isinstance(inner.get(name), dict) else {}
            inner = inner[name]
        inner[last] = value
    return whole


def _holding(record: Mapping[str, Any], atoms: Mapping[str, str]) -> Names:
    return frozenset(name for key, name in atoms.items() if truth(key, record.get(key)))


def truth(what: str, value: Any) -> bool:
    if isinstance(value, str) and value.strip().lower() in _TRUTH:
        return _TRUTH[value.strip().lower()]
    return value is not None and flag(what, value)
