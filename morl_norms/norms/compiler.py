"""From norms and permissions to a rulebook.

The monitors form a cascade. They read a letter one after another, and each may set variables for later
ones: ``violated(x)``, that the duty of x stands, ``start``, ``becomes(…)`` and the past operators.
Their product is never built.
"""

from collections.abc import Container, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from morl_norms.errors import InputError, unknown
from morl_norms.norms.circuit import Stage, wire
from morl_norms.norms.costs import cost_atom
from morl_norms.norms.dropping import applies_throughout, dropping
from morl_norms.norms.duties import duty_monitor
from morl_norms.norms.excuses import can_cancel, only_once, with_excuses
from morl_norms.norms.formula import FALSE, Formula, joined, parts
from morl_norms.norms.machines import RewardMachine
from morl_norms.norms.monitor import PENDING, TERMINAL, Monitor
from morl_norms.norms.norm import Norm, Permission
from morl_norms.norms.parsing import normal, parse_condition
from morl_norms.norms.past import memory_monitor
from morl_norms.norms.recursion import working_on
from morl_norms.norms.rulebook import Rulebook
from morl_norms.norms.verdicts import acceptor, formula_monitor


def compile_norms(
    norms: Iterable[Norm],
    permissions: Iterable[Permission] = (),
    *,
    atoms: Iterable[str],
    actions: Iterable[str] = (),
    task: RewardMachine | None = None,
) -> Rulebook:
    """Compile ``norms``, the highest priority first, over the declared ``atoms`` and ``actions``."""
    norms, permissions, actions = tuple(norms), tuple(permissions), tuple(actions)
    declared = {normal(name): name for name in (*atoms, *actions)}
    actions = tuple(map(normal, actions))
    _check_references(norms, permissions, task, declared)
    declared |= {name: name for name in (cost_atom(norm.name) for norm in norms if norm.cost)}
    members = _objectives(norms)
    bare = {normal(norm.name): _monitor(norm) for norm in norms}
    for permission in permissions:
        with working_on(permission.place):
            if not any(
                can_cancel(permission.condition, bare[normal(n)], actions) for n in permission.excepts
            ):
                raise InputError(
                    f"it can never cancel anything: no step on which {permission.condition} holds "
                    f"violates {' or '.join(map(repr, permission.excepts))}"
                )
    stages = {}
    for index, (name, norm) in enumerate(zip(bare, norms, strict=True)):
        excuses = [each.condition for each in permissions if name in map(normal, each.excepts)]
        excuses += [_said("stands", other) for other in norms if name in map(normal, other.overrides)]
        with working_on(norm.place):
            per = parse_condition(norm.per) if norm.per else FALSE
            monitor = with_excuses(bare[name], joined("|", *excuses), norm.allow or 0, per)
            if norm.once:
                monitor = only_once(monitor)
        stages[norm.name] = Stage(monitor, index, _said("violated", norm), _said("stands", norm))
    monitors = {name: stage.monitor for name, stage in stages.items()}
    if task is not None:
        stages["task"] = Stage(task.monitor, 2 * len(norms))
    cascade = _cascade(list(stages.values()))
    read = sorted({each.name for stage in cascade for each in stage.monitor.variables if each.op == "atom"})
    remembering = [stage for stage in cascade if stage.monitor.n_states > 1]
    places = {stage.output: component for component, stage in enumerate(remembering)}
    return Rulebook(
        norms=norms,
        permissions=permissions,
        task=task,
        members=members,
        monitors=monitors,
        needs_ending=tuple(norm.name for norm in norms if _needs_ending(norm, bare[normal(norm.name)])),
        atoms=tuple(declared[name] for name in read),
        sizes=tuple(stage.monitor.n_states for stage in remembering),
        components={name: places[stage.output] for name, stage in stages.items() if stage.output in places},
        pending_states={
            name: np.array(m.notes) == PENDING for name, m in monitors.items() if PENDING in m.notes
        },
        task_terminal=np.array(task.monitor.notes if task else [""]) == TERMINAL,
        circuit=wire(cascade, {name: slot for slot, name in enumerate(read)}, actions),
    )


def _said(what: str, norm: Norm) -> Formula:
    return Formula(what, name=normal(norm.name))


def _monitor(norm: Norm) -> Monitor:
    with working_on(norm.place):
        if isinstance(norm.machine, RewardMachine):
            monitor = norm.machine.as_norm
        elif norm.kind == "formula":
            monitor = formula_monitor(norm.formula, norm.then or "reset", norm.translator)
        else:
            return duty_monitor(norm.duty, signals=bool(norm.overrides))
        if norm.unless is None:
            return monitor
        afresh = norm.kind == "machine" or applies_throughout(acceptor(norm.formula, norm.translator))
        return dropping(monitor, parse_condition(norm.unless), afresh)


def _needs_ending(norm: Norm, monitor: Monitor) -> bool:
    if norm.kind in ("formula", "machine"):
        return any(edge.ending for edge in monitor.edges)
    return norm.by_end and not norm.lapses


def _check_references(
    norms: Sequence[Norm],
    permissions: Sequence[Permission],
    task: RewardMachine | None,
    declared: dict[str, str],
) -> None:
    """Refuse whatever names an atom or a norm that does not exist, even where it would make no difference."""
    for kind, values in (
        (Norm, norms),
        (Permission, permissions),
        (RewardMachine, [] if task is None else [task]),
    ):
        for value in values:
            if not isinstance(value, kind):
                raise InputError(f"expected a {kind.__name__}, got {value!r}")
    names = [normal(norm.name) for norm in norms]
    _check_unique("norms", names)
    users = [(norm.place, norm.written, norm.overrides) for norm in norms]
    users += [(each.place, [each.condition], each.excepts) for each in permissions]
    users += [("the task machine", list(task.written), ())] if task else []
    for place, formulas, others in users:
        pieces = [part for formula in formulas for part in parts(formula)]
        for name in (*map(normal, others), *(part.name for part in pieces if part.op == "violated")):
            if name not in names:
                raise InputError(f"{place}: {unknown('norm', name, names)}")
        for part in pieces:
            if part.op == "atom" and part.name not in declared:
                raise InputError(
                    f"{place}: {unknown('atom', part.name, declared)}{_hint(part.name, declared)}"
                )
            if part.op in ("start", "last") and part.op in declared:
                raise InputError(
                    f"{place}: {part.op} is ambiguous: it is built in and also declared; "
                    f"write '{part.op}' in quotes for the declared atom, or rename that"
                )


def _hint(name: str, declared: Container[str]) -> str:
    """Our spelling of what other tools would read an unknown atom as."""
    constants = {"1": "true", "tt": "true", "0": "false", "ff": "false", "end": "last", "LAST": "last"}
    if name in constants:
        return f" (write {constants[name]} for {name})"
    for cut in range(1, len(name) - len(name.lstrip("FGX")) + 1):
        if name[cut:] in declared:
            return f" (write {name[:cut]} {name[cut:]} for {name}, if {name[:cut]} is an operator)"
    return ""


def _check_unique(what: str, names: Sequence[str]) -> None:
    for index, name in enumerate(names):
        if name in names[:index]:
            raise InputError(f"two {what} are named {name!r}; names must be unique")


def _objectives(norms: Sequence[Norm]) -> dict[str, tuple[str, ...]]:
    groups: dict[int | str, list[str]] = {}
    lowest = 0
    for norm in norms:
        if norm.rank is not None and norm.rank not in groups:
            if norm.rank < lowest:
                raise InputError(
                    f"{norm.place}: its rank {norm.rank} comes after rank {lowest} of norm "
                    f"{groups[lowest][0]!r}; list norms by priority, rank 1 first"
                )
            lowest = norm.rank
        if norm.weight is None:
            groups.setdefault(norm.rank or norm.name, []).append(norm.name)
    _check_unique("objectives", ["+".join(names) for names in groups.values()])
    return {"+".join(names): tuple(names) for names in groups.values()}


def _cascade(stages: list[Stage]) -> list[Stage]:
    """``stages`` and the memories that they read, each after those whose variables it reads."""
    setters = {each: index for index, stage in enumerate(stages) for each in (stage.violated, stage.signal)}
    needs = {}
    for index, stage in enumerate(stages):  # which grows, since a memory may read another
        derived = [variable for variable in stage.monitor.variables if variable.op != "atom"]
        for variable in derived:
            if variable not in setters:
                setters[variable] = len(stages)
                with working_on(f"{variable!s:.80}"):
                    stages.append(Stage(memory_monitor(variable), signal=variable))
        needs[index] = [setters[variable] for variable in derived]
    try:
        return [stages[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        circle = [repr(norm.name) for index in error.args[1][1:] if (norm := stages[index].violated)]
        raise InputError(
            f"norms depend on each other in a cycle, through violated(…) or `overrides`: "
            f"{' -> '.join([*circle, circle[0]])}"
        ) from None
