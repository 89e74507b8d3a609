"""What the keys of a log mean, and each record in those terms."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from morl_norms.errors import InputError, unknown
from morl_norms.norms.parsing import normal
from morl_norms.product.atoms import NOTHING, Names, as_names
from morl_norms.product.observer import Observer

# Each field's spellings. Where a log has several, the first counts.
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


class Columns:
    """The meaning of a log's keys. A declared atom's name means that atom; unknown keys are ignored."""

    def __init__(self, keys: Iterable[Any], observer: Observer) -> None:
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
        self.fields = {_FIELDS[each]: spelt[each] for each in reversed(_FIELDS) if each in spelt}
        """For each field, its keys, each with the part that it holds, or ``None`` for the whole."""
        others = {key for key in self.keys if key not in self.atoms and key.strip().lower() not in _FIELDS}
        if "terminated" not in self.fields and (near := get_close_matches("terminated", others, 1, 0.8)):
            raise InputError(f"there is no 'terminated'; rename {near[0]!r} if that is what it means")

    def declared(self, name: str) -> str:
        """The atom or action that a name means, however its accents are encoded."""
        return self._declared.get(normal(name.strip()), name)

    def has_info(self, key: str) -> bool:
        """Whether the log has all of ``info``, or this entry of it."""
        return bool({None, key} & set(self.fields.get("info", {}).values()))

    def row(self, place: str, record: Mapping[str, Any]) -> Row:
        values = {
            field: value for field, keys in self.fields.items() if (value := _value(record, keys)) is not None
        }
        labels, events, atoms = (self._listed(key, values.get(key)) for key in ("labels", "events", "atoms"))
        names = labels | events | atoms | _holding(record, self.atoms)
        action, actions = values.get("action"), names & self.actions
        if len(actions) > 1:
            raise InputError(f"a step has one action, got {', '.join(sorted(actions))}")
        events = (events - self.kinds["labels"] - actions) | (names & self.kinds["events"])
        next_labels = None
        if "next_labels" in self.fields or self.next_atoms:
            following = self._listed("next_labels", values.get("next_labels"))
            next_labels = (
                (following | _holding(record, self.next_atoms)) - self.kinds["events"] - self.actions
            )
        if action is None or (isinstance(action, str) and not action.strip()):
            action = next(iter(actions), None)
        return Row(
            place, values, names - events - actions, events, next_labels, action, *self._ending(values)
        )

    def _ending(self, values: Mapping[str, Any]) -> tuple[bool, bool]:
        terminated, truncated, done = (
            _truth(key, values.get(key)) for key in ("terminated", "truncated", "done")
        )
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
            given = [name for name, holds in given.items() if _truth(name, holds)]
        return self._names(field, given if isinstance(given, str) else as_names(field, given, None))

    def _named(self, field: str, given: str | Names) -> Names:
        if isinstance(given, str):
            pieces = [given] if normal(given) in self._declared else re.split(r"[,;|]", given)
            given = frozenset(
                word
                for each in pieces
                for word in ([each] if normal(each.strip()) in self._declared else each.split())
            )
        names = {normal(str(name).strip()) for name in given} - {"start"}
        if stray := names - self._declared.keys():
            raise InputError(f"{field}: {unknown('atom', min(stray), self._declared)}")
        return frozenset(self._declared[name] for name in names)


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
    return frozenset(name for key, name in atoms.items() if _truth(key, record.get(key)))


def _truth(what: str, value: Any) -> bool:
    if isinstance(value, str) and value.strip().lower() in _TRUTH:
        return _TRUTH[value.strip().lower()]
    if value is None or (isinstance(value, Real | np.bool_) and value in (0, 1)):
        return bool(value)
    raise InputError(f"{what} must be true or false, got {value!r:.80}")
