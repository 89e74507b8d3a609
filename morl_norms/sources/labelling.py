"""Writing the problem's own labels, events and costs into a table, by the rules that also read live steps."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.environment.atoms import AtomRules
from morl_norms.environment.costs import Meter
from morl_norms.environment.observations import key_of, typed
from morl_norms.environment.observer import Observer
from morl_norms.environment.observing import OWN
from morl_norms.errors import InputError
from morl_norms.norms.costs import cost_atom
from morl_norms.planning.model import Floats, Mask
from morl_norms.progress import announce
from morl_norms.sources.table import BaseTable


class NoInfo(dict[str, Any]):
    """Stands in for ``info``, which a table lacks, and notices any look at it, even one that is forgiven."""

    read = False


def _noticed(name: str) -> Callable[..., Any]:
    def method(info: NoInfo, *arguments: Any) -> Any:
        info.read = True
        return getattr(dict, name)(info, *arguments)

    return method


for _name in ("getitem", "contains", "iter", "len", "eq", "ne", "or", "ror", "repr", "reduce_ex"):
    setattr(NoInfo, f"__{_name}__", _noticed(f"__{_name}__"))
for _name in ("get", "keys", "values", "items", "copy", "pop", "setdefault"):
    setattr(NoInfo, _name, _noticed(_name))


def _arguments(
    kind: str, table: BaseTable, space: spaces.Space[Any], first: int
) -> Iterator[tuple[Any, ...]]:
    def seen(state: int) -> Any:
        observation = table.observation(state)
        return observation if isinstance(space, spaces.Discrete) else typed(space, observation)

    if kind == "labels":
        yield from ((seen(state),) for state in range(table.n_states))
        return
    for o, (state, action) in enumerate(zip(table.outcome_states(), table.outcome_actions(), strict=True)):
        yield seen(int(state)), int(action) + first, table.reward_of(o), seen(int(table.next_state[o]))


def _listed(rules: AtomRules, table: BaseTable) -> dict[str, Mask]:
    """Per state, the names that are given as lists of observations."""
    holds = {name: np.zeros(table.n_states, np.bool_) for name in rules.names if name not in rules.tests}
    seen = np.arange(table.n_states) if table.observations is None else table.observations
    states: Any = range(table.n_states if rules.listed else 0)
    if isinstance(seen, np.ndarray) and seen.ndim == 1 and seen.dtype.kind in "iu":
        states = np.flatnonzero(np.isin(seen, np.array(list(rules.listed)))).tolist()
    for state in states:
        for name in rules.listed.get(key_of(table.observation(state)), ()):
            holds[name][state] = True
    return holds


def _computed(
    kind: str, table: BaseTable, observer: Observer, space: spaces.Space[Any]
) -> tuple[dict[str, Mask], set[str]]:
    """Per state or outcome, the names that comparisons and functions give; and those that need ``info``."""
    rules, size = observer.rules[kind], table.n_states if kind == "labels" else len(table.probability)
    holds: dict[str, Mask] = defaultdict(lambda: np.zeros(size, np.bool_))
    holds.update({name: holds[name] for name in rules.tests})
    # None stands for the one function that gives all names.
    jobs: list[str | None] = [None] if rules.function else list(rules.tests)
    unknowable: set[str] = set()
    for index, values in enumerate(_arguments(kind, table, space, observer.first_action)):
        if not jobs:
            break
        if index % 50_000 == 0:
            announce(f"reading {kind}", index, size)
        for job in tuple(jobs):
            info = NoInfo()
            try:
                row = (*values, info)
                names = rules(row) if job is None else [job] if rules.test(job, row) else []
            except InputError:
                if not info.read:
                    raise
            if info.read:
                jobs.remove(job)
                unknowable |= {job} if job else rules.declared
                continue
            for name in names:
                holds[name][index] = True
    if rules.function:
        observer.check_kind(kind, frozenset(holds))
    return holds, unknowable


def _measured(
    meter: Meter, table: BaseTable, space: spaces.Space[Any], first_action: int, real: Mask
) -> Floats | None:
    """The cost of each ``real`` outcome, or ``None`` if that needs ``info``."""
    sizes = np.zeros(len(table.probability))
    for index, values in enumerate(_arguments("events", table, space, first_action)):
        if index % 50_000 == 0:
            announce("reading costs", index, len(sizes))
        info = NoInfo()
        try:
            sizes[index] = meter((*values, info)) if real[index] else 0.0
        except InputError:
            if not info.read:
                raise
        if info.read:
            return None
    return sizes


def _before_the_end(table: BaseTable) -> Mask:
    """The outcomes, but for those of states that are only entered as an episode ends."""
    acting = table.start > 0
    acting[table.next_state[~table.terminated]] = True
    return acting[table.outcome_states()]


def labelled(
    table: BaseTable, observer: Observer, space: spaces.Space[Any], real: Mask | None = None
) -> tuple[BaseTable, dict[str, str]]:
    """The table with every atom that it can have, and for each other atom the reason why not.

    Outcomes that are not ``real`` only fill the table, and need have no valid cost.
    """
    given = table
    if observer.widened:
        seen = [typed(space, table.observation(state))[OWN] for state in range(table.n_states)]
        table, space = replace(table, observations=seen), observer.space
    atoms = {
        kind: {name: at for name, at in own.items() if name in observer.reported[kind] | observer.loose}
        for kind, own in (("labels", table.labels), ("events", table.events))
    }
    missing = {}
    for kind, found in atoms.items():
        for name in observer.reported[kind] - set(found):
            missing[name] = f"{name!r} comes from info[{kind!r}], and the table does not say where it holds"
        listed = _listed(observer.rules[kind], table)
        found |= listed if kind == "labels" else {name: at[table.next_state] for name, at in listed.items()}
        computed, unknowable = _computed(kind, table, observer, space)
        found |= {name: at | found.get(name, False) for name, at in computed.items()}
        missing |= {
            name: f"{name!r} is worked out from info, which a table cannot give" for name in unknowable
        }
    for name in observer.loose - {*atoms["labels"], *atoms["events"]}:
        if observer.has_function:
            atoms["labels"][name] = np.zeros(table.n_states, np.bool_)
        else:
            missing[name] = f"{name!r} comes from info, and the table does not say where it holds"
    labels, events = (
        {name: at for name, at in found.items() if name not in missing} for found in atoms.values()
    )
    costs = {}
    for name, meter in observer.meters.items():
        real = _before_the_end(table) if real is None else real
        if (sizes := _measured(meter, table, space, observer.first_action, real)) is None:
            missing[cost_atom(name)] = (
                f"the cost of {name!r} is worked out from info, which a table cannot give"
            )
        else:
            costs[name] = sizes
    return replace(given, labels=labels, events=events, costs=costs), missing


def check_atoms(then: BaseTable, now: BaseTable) -> None:
    before, after = (
        {**table.labels, **table.events, **{cost_atom(name): sizes for name, sizes in table.costs.items()}}
        for table in (then, now)
    )
    for name in sorted({*before, *after}):
        if not np.array_equal(before.get(name, ()), after.get(name, ())):
            raise InputError(
                f"{name!r} no longer holds where it did when the problem read its table, so its function or "
                "what that reads was changed; make a new Problem"
            )
