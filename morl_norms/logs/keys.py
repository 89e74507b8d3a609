"""What the keys of a log mean."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from morl_norms.environment.observer import Observer
from morl_norms.errors import InputError, unknown
from morl_norms.norms.parsing import normal

# Each field's spellings; the plurals are D4RL's and Minari's. Where a log has several, the first counts.
_SPELLINGS = {
    "episode": "episode episode_id",
    "step": "step timestep t",
    "obs": "obs observation observations state",
    "next_obs": "next_obs next_observation next_observations next_state",
    "action": "action actions act",
    "reward": "reward rewards",
    "info": "info infos",
    "reset_info": "reset_info",
    "labels": "labels",
    "next_labels": "next_labels final_labels",
    "events": "events",
    "atoms": "atoms",
    "terminated": "terminated terminations terminals terminal",
    "truncated": "truncated truncations timeouts",
    "done": "done dones",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_COMPOUND = ("obs", "next_obs", "action", "reward", "info", "reset_info")
_ENTRY = re.compile(r"[_.\[]?(?P<index>[0-9]{1,9})\]?|[./](?P<key>.+)")
_PART = re.compile(rf"(?P<whole>[A-Za-z_]+?)(?:{_ENTRY.pattern})")
_IN_A_TABLE = re.compile(r"^(next_)?(?:labels|events|atoms)\.")
ENDINGS = ("terminated", "truncated", "done")

Part = str | int | None
"""The entry of a field that a key holds, or ``None`` for the whole."""


class Keys:
    """A declared atom's name means that atom. ``columns`` has the log's key for any field or atom."""

    def __init__(self, keys: Iterable[Any], observer: Observer, columns: Mapping[str, str]) -> None:
        self.all = list(keys)
        self.actions = frozenset(observer.action_names)
        self.kinds = {
            kind: observer.reported[kind].union(observer.rules[kind].names) for kind in ("labels", "events")
        }
        self.names = {normal(name): name for name in (*observer.atoms, *self.actions)}
        """The atoms and actions, by their normal forms."""
        self.atoms: dict[Any, str] = {}
        self.next_atoms: dict[Any, str] = {}
        self.fields: dict[str, dict[Any, Part]] = {}
        """For each field, its keys, each with the part that it holds."""
        renamed = self._renamed(columns)
        self._take({key: key for key in self.all if isinstance(key, str) and key not in renamed})
        self._take(renamed)
        read = set(self.atoms).union(self.next_atoms, *self.fields.values())
        self.unread = [key for key in self.all if key not in read]
        if unused := [key for key in renamed if key not in read]:
            raise InputError(
                f"columns: {unused[0]!r} cannot be {renamed[unused[0]]}, since another key holds that; "
                "give only one, and ignore the other"
            )

    def declared(self, name: str) -> str:
        """The atom or action that a name means, however its accents are encoded."""
        return self.names.get(normal(name.strip()), name)

    def has_info(self, key: str) -> bool:
        """Whether the log has all of ``info``, or this entry of it."""
        parts = self.fields.get("info", {}).values()
        return any(part is None or str(part).partition(".")[0] == key for part in parts)

    def _renamed(self, columns: Mapping[str, str]) -> dict[Any, str]:
        """What each key is to be read as. With ``obs=pos``, ``pos_0`` is ``obs_0``."""
        renamed: dict[Any, str] = {}
        for meaning, given in columns.items():
            if self._meaning(meaning) is None:
                raise InputError(
                    f"columns: {unknown('field or atom', meaning, [*_SPELLINGS, *self.names])}"
                    " (what it means comes first, as in obs=state)"
                )
            found = {key: meaning for key in self.all if normal(str(key).strip()) == normal(given)}
            if not found and _FIELDS.get(meaning) in _COMPOUND:
                rests = {key: str(key)[len(given) :] for key in self.all if str(key).startswith(given)}
                found = {key: meaning + rest for key, rest in rests.items() if _ENTRY.fullmatch(rest)}
            if not found:
                raise InputError(f"columns: the log has an {unknown('key', given, map(str, self.all))}")
            if found.keys() & renamed.keys():
                raise InputError(f"columns: {given!r} is given two meanings")
            renamed |= found
        return renamed

    def _meaning(self, key: str) -> tuple[str, Part] | None:
        """A field's spelling and a part; or ``atom`` or ``next_atom``, and its name."""
        name = normal(key.strip())
        atom = _IN_A_TABLE.sub(r"\1", name)
        if atom in self.names:
            return "atom", self.names[atom]
        if atom.removeprefix("next_") in self.names:
            return "next_atom", self.names[atom.removeprefix("next_")]
        if (plain := re.sub(r"[\s-]+", "_", name.lower())) in _FIELDS:
            return plain, None
        if (part := _PART.fullmatch(name)) and _FIELDS.get(part["whole"].lower()) in _COMPOUND:
            entry = part["key"] or int(part["index"])
            if name.startswith(f"{part['whole']}/"):  # HDF5's paths, as in infos/door/gap
                entry = part["key"].replace("/", ".")
            return part["whole"].lower(), entry
        return None

    def _take(self, names: Mapping[Any, str]) -> None:
        """Read keys by these names, in place of the keys that meant the same."""
        spelt: dict[str, dict[Any, Any]] = {"atom": {}, "next_atom": {}}
        for key, name in names.items():
            if meaning := self._meaning(name):
                spelt.setdefault(meaning[0], {})[key] = meaning[1]
        self.atoms = _replaced(self.atoms, spelt["atom"])
        self.next_atoms = _replaced(self.next_atoms, spelt["next_atom"])
        found = {_FIELDS[each]: spelt[each] for each in reversed(_FIELDS) if each in spelt}
        for field, keys in found.items():
            before = self.fields.get(field, {})
            if field == "truncated":  # a declared key is one more way to be cut short
                self.fields[field] = before | _one_each(keys)
            elif field.endswith("info") and None not in keys.values():
                self.fields[field] = _one_each(_replaced(before, keys))
            else:
                self.fields[field] = _one_each(keys)


def _replaced[Meaning](old: Mapping[Any, Meaning], new: Mapping[Any, Meaning]) -> dict[Any, Meaning]:
    return {key: meaning for key, meaning in old.items() if meaning not in new.values()} | dict(new)


def _one_each(keys: Mapping[Any, Part]) -> dict[Any, Part]:
    """The first key for the whole of a field or, without one, the first for each part."""
    first = {part: key for key, part in reversed(list(keys.items()))}
    if None in first:
        return {first[None]: None}
    return {key: part for key, part in keys.items() if first[part] == key}
