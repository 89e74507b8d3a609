"""A transition table from a PRISM, JANI, DRN or UMB file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from morl_norms.checks import name_list, whole
from morl_norms.errors import InputError, located, unknown
from morl_norms.files import PathLike, real_path
from morl_norms.planning.accuracy import SINGLE
from morl_norms.planning.model import Mask
from morl_norms.sources.model_files.built import Built, build, valuation
from morl_norms.sources.model_files.names import named
from morl_norms.sources.model_files.rewards import task
from morl_norms.sources.outcomes import table_from_outcomes
from morl_norms.sources.table import BaseTable


@dataclass(frozen=True, eq=False)
class FileTable(BaseTable):
    """A table whose observations are the values of the file's variables, if it has any."""

    variables: Mapping[str, bool] = field(default_factory=dict)
    """The observation's entries by name, and whether each is Boolean."""
    # These two are no fields, so that a saved policy outlasts a moved file or a new comment.
    file: ClassVar[Path]
    left_out: ClassVar[Mapping[str, str]]
    """The file's names that are no atoms, and why."""

    def describe(self, observation: Any) -> str:
        return valuation(self.variables, observation) if self.variables else super().describe(observation)


def _constants(given: Any) -> dict[str, str]:
    """Each value as Storm reads it."""
    if isinstance(given, str):
        pairs = [[side.strip() for side in part.split("=")] for part in given.split(",") if part.strip()]
        if all(len(pair) == 2 for pair in pairs) and len(dict(pairs)) == len(pairs):
            return dict(pairs)
    if not isinstance(given, Mapping):
        raise InputError(f'constants must be a table, or text such as "N=3,p=0.5", got {given!r}')
    return {str(name): str(value).strip().lower() for name, value in given.items()}


def _check(built: Built) -> None:
    if len(built.starts) != 1:
        raise InputError(
            f"it has {len(built.starts):,} initial states, and no chances for them; "
            "give it one, whose command draws the real start"
        )
    sums = np.bincount(built.choice, built.probability, len(built.owner))
    wrong = ~(np.abs(sums - 1) <= SINGLE)
    if wrong.any():
        choice = int(wrong.argmax())
        name = next((name for name, chosen in built.actions.items() if chosen[choice]), "")
        raise InputError(
            f"in the state {built.describe(built.owner[choice])}, the probabilities of a command [{name}] "
            f"sum to {sums[choice]:.9g}, not 1"
        )


def _endings(built: Built, terminal: Any) -> Mask:
    """The states that end an episode."""
    source, nowhere = built.owner[built.choice], np.zeros(built.n_states, np.bool_)
    absorbing = ~nowhere
    absorbing[source[built.next_state != source]] = False
    if terminal is None:
        for paid in built.rewards.values():
            absorbing[built.owner[paid != 0]] = False
        return absorbing
    ends = absorbing & built.labels.get("deadlock", nowhere)
    for name in name_list("terminal", [terminal] if isinstance(terminal, str) else terminal):
        if name not in built.labels:
            raise InputError(f"terminal: {unknown('label', name, built.labels)}")
        ends |= built.labels[name]
    return ends


def table_from_file(
    file: PathLike,
    constants: Mapping[str, Any] | str | None = None,
    reward: str | Sequence[str] | Mapping[str, str] | None = None,
    *,
    events: Mapping[str, str] | None = None,
    terminal: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    max_states: int = 2_000_000,
) -> FileTable:
    """The table of an MDP or a DTMC in a file that Storm reads. It needs the extra ``prism``.

    ``reward`` is what the agent maximises, such as ``"gold - 2 * time"``; a list or dictionary of those is a
    vector. The file's labels, action names and reward structures of 0s and 1s become atoms, and ``events``
    adds comparisons such as ``{"losing": "lost > 0"}``. Episodes end in deadlocks, and at the labels in
    ``terminal``; without that, in the states that only loop and pay nothing.
    """
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"a model file must be a path, got {file!r}")
    path = Path(os.path.expanduser(file))
    with located(path):
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            raise InputError("there is no such model file, or it cannot be read")
        values = _constants({} if constants is None else constants)
        built = build(path, values, whole("max_states", max_states))
        _check(built)
        ends, components = _endings(built, terminal), task(built, reward)
        if ends[built.starts[0]]:
            raise InputError(f"episodes would end in the initial state, {built.describe(built.starts[0])}")
        used = ~ends[built.owner]
        names = named(built, used, {} if events is None else events, {} if rename is None else rename)
        kept = used[built.choice]
        choice, next_state = built.choice[kept], built.next_state[kept]
        table = table_from_outcomes(
            state=built.owner[choice],
            action=names.action[choice],
            next_state=next_state,
            probability=built.probability[kept],
            reward=np.column_stack(list(components.values()))[choice],
            terminated=ends[next_state],
            start=np.arange(built.n_states) == built.starts[0],
            labels=names.labels,
            events={name: happens[choice] for name, happens in names.events.items()},
            observations=built.values,
            action_names=names.action_names,
            reward_names=tuple(components),
        )
    made = FileTable(**vars(table), variables=built.variables)
    vars(made).update(file=real_path(path), left_out=names.left_out)
    return made
