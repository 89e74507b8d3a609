"""A file's labels, actions and reward structures as atoms, each with one meaning."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from morl_norms.checks import name_list
from morl_norms.errors import InputError, unknown
from morl_norms.planning.model import Indices, Mask
from morl_norms.sources.model_files.built import Built
from morl_norms.sources.model_files.rewards import declared_events, why_no_event

_UNNAMED = "[]"


@dataclass(frozen=True)
class Names:
    """``action`` and ``events`` have an entry for each choice."""

    action: Indices
    action_names: list[str]
    labels: dict[str, Mask]
    events: dict[str, Mask]
    left_out: dict[str, str]
    """The file's names that are no atoms, and why."""


def _atoms(
    kinds: Mapping[str, Collection[str]], own: Collection[str], rename: Any
) -> dict[str, dict[str, str]]:
    """For each kind, the atom of each name. A name of several kinds gets the kind as its ending."""
    if not isinstance(rename, Mapping):
        raise InputError(f'rename must be a table, such as {{ start = "begin" }}, got {rename!r}')
    uses = Counter([*own, *(name for names in kinds.values() for name in names)])
    atoms = {
        kind: {name: f"{name}_{kind}" if uses[name] > 1 else name for name in names}
        for kind, names in kinds.items()
    }
    known = [atom for each in atoms.values() for atom in each.values()]
    if stray := rename.keys() - set(known):
        raise InputError(f"rename: {unknown('name', min(map(str, stray)), known)}")
    new = dict(zip(rename, name_list("rename", list(rename.values())), strict=True))
    final = Counter([*own, *(new.get(atom, atom) for atom in known)])
    if "start" in final:
        raise InputError(
            "in a norm, 'start' means an episode's first step, so the file's 'start' needs another name; "
            'give it one, such as rename = { start = "begin" }'
        )
    if twice := [atom for atom, count in final.items() if count > 1]:
        raise InputError(f"{twice[0]!r} would name two things; give one of them another name")
    return {kind: {name: new.get(atom, atom) for name, atom in each.items()} for kind, each in atoms.items()}


def _numbered(owner: Indices, groups: Mapping[str, Mask]) -> tuple[Indices, list[str], dict[str, Mask]]:
    """Each choice's action, the actions' names, and an event for each name that several actions share."""
    action, names, shared = np.zeros(len(owner), np.int32), list[str](), {}
    for name, chosen in groups.items():
        states = owner[chosen]
        rank = np.arange(len(states)) - np.searchsorted(states, states)
        action[chosen] = len(names) + rank
        if rank.any():
            names += [f"{name}#{number}" for number in range(1, rank.max() + 2)]
            shared[name] = chosen
        elif len(states):
            names.append(name)
    shared.pop(_UNNAMED, None)
    return action, names, shared


def named(built: Built, used: Mask, events: Any, rename: Any) -> Names:
    """``used`` says which choices an episode can make."""
    own = declared_events(built, events)
    reasons = {name: why_no_event(built, name, used) for name in built.rewards if name not in own}
    left_out, actions = {}, {}
    for name, chosen in built.actions.items():
        if (chosen & used & built.mixed).any():
            left_out[name] = f"the dtmc picks {name!r} or another command by chance, and Storm merges them"
        elif not (chosen & used).any():
            left_out[name] = f"{name!r} is enabled only where episodes have ended; see the model's terminal"
        else:
            actions[name] = chosen & used

    # A structure that is no event still counts, since a norm that names it must not get a label instead.
    kinds: dict[str, Collection[str]] = {"label": built.labels, "action": actions, "reward": reasons}
    atoms = _atoms(kinds, own, rename)
    for name in {name for names in kinds.values() for name in names}:
        if len(meanings := [each[name] for each in atoms.values() if name in each]) > 1:
            left_out[name] = f"the file has several things called {name!r}; write {' or '.join(meanings)}"
    left_out |= {atoms["reward"][name]: reason for name, reason in reasons.items() if reason}
    groups = {atoms["action"][name]: chosen for name, chosen in actions.items()}
    groups[_UNNAMED] = used & ~np.any([np.zeros_like(used), *groups.values()], axis=0)
    action, action_names, shared = _numbered(built.owner, groups)
    paying = {atoms["reward"][name]: built.rewards[name] == 1 for name in reasons if not reasons[name]}
    labels = {atoms["label"][name]: holds for name, holds in built.labels.items()}
    return Names(action, action_names, labels, shared | paying | own, left_out)
