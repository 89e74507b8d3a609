"""A monitor for people: its transitions with their guards, as a table and as a Graphviz diagram."""

from collections.abc import Callable
from typing import NamedTuple

from morl_norms.norms.diagrams import LEAF, NO, YES, Diagrams
from morl_norms.norms.formula import Formula, joined, negation
from morl_norms.norms.monitor import TERMINAL, Edge, Monitor
from morl_norms.norms.recursion import deep_stack
from morl_norms.reporting.layout import Cell, Table, shown

_MOST_TERMS = 24  # a guard can need exponentially many


class Transition(NamedTuple):
    """The letters that lead from one state to another with one effect."""

    source: int
    guard: str
    target: int
    amount: float  # after excuses; for a reward machine, the payment
    effect: str


@deep_stack()
def transitions(monitor: Monitor, state: int) -> list[Transition]:
    diagrams = Diagrams(monitor.variables)
    outcomes: dict[tuple[int, float, str], None] = {}

    def outcome(edge: Edge) -> int:
        key = (edge.target, 0.0 if edge.excused else edge.amount, _effect(edge, monitor.pays))
        outcomes[key] = None
        return diagrams.leaf(key)

    def where(wanted: object) -> Callable[[int], int]:
        return diagrams.mapper(lambda key: YES if key == wanted else NO)

    root = monitor.loader(diagrams, outcome)(state)
    guards = {key: _guard(diagrams, where(key)(root)) for key in sorted(outcomes)}
    if len(unwieldy := [key for key, guard in guards.items() if guard.endswith("…")]) == 1:
        del guards[unwieldy[0]]
        guards[unwieldy[0]] = "otherwise"
    return [Transition(state, guard, *key) for key, guard in guards.items()]


def _effect(edge: Edge, pays: bool) -> str:
    verb = "pays" if pays else "excuses" if edge.excused else "counts"
    final = edge.ending if pays else max(edge.amount, edge.closing, edge.ending)
    effects = [f"{verb} {shown(edge.amount)}"] if edge.amount else []
    if final != edge.amount:
        effects.append(f"{verb} {shown(final)} if the episode ends")
    return ", ".join([*effects, "overrides"] if edge.signal else effects)


def _guard(diagrams: Diagrams, guard: int) -> str:
    """The Boolean diagram as a disjunction of prime implicants, none of which the others cover."""
    order = list(diagrams.levels)
    terms: dict[Formula, int] = {}
    left = guard
    while left != NO and len(terms) < _MOST_TERMS:
        literals = []
        level, low, high = diagrams.nodes[left]
        while level != LEAF:
            literals.append(order[level] if high != NO else negation(order[level]))
            level, low, high = diagrams.nodes[high if high != NO else low]
        for literal in list(literals):
            others = [each for each in literals if each != literal]
            if diagrams.choose(diagrams.of(joined("&", *others)), guard, YES) == YES:
                literals = others
        term = joined("&", *literals)
        terms[term] = diagrams.of(term)
        left = diagrams.choose(terms[term], NO, left)
    if left != NO:
        return f"{joined('|', *list(terms)[:3])} | …"
    for term in list(terms):
        if diagrams.of(joined("|", *(each for each in terms if each != term))) == guard:
            del terms[term]
    return str(joined("|", *terms))


def _label(monitor: Monitor, state: int) -> str:
    return f"{state} ({monitor.notes[state]})" if monitor.notes[state] else str(state)


def table(monitor: Monitor, max_states: int) -> Table:
    rows: list[list[Cell]] = [
        [_label(monitor, state), each.guard, each.target, each.effect]
        for state in range(min(monitor.n_states, max_states))
        for each in transitions(monitor, state)
    ]
    if monitor.n_states > max_states:
        rows.append(["…", f"{monitor.n_states - max_states:,} more states", None, ""])
    return Table(["state", "on", "to", "effect"], rows)


def to_dot(monitor: Monitor, name: str) -> str:
    lines = [f"digraph {_dot_text(name)} {{", "  rankdir=LR;", "  initial [shape=point];", "  initial -> 0;"]
    for state, note in enumerate(monitor.notes):
        shape = "doublecircle" if note == TERMINAL else "circle"
        lines.append(f"  {state} [shape={shape}, label={_dot_text(str(state), note)}];")
        for each in transitions(monitor, state):
            bad = each.amount < 0 if monitor.pays else each.amount > 0
            style = ', color="#D55E00", penwidth=2' if bad else ""
            lines.append(f"  {state} -> {each.target} [label={_dot_text(each.guard, each.effect)}{style}];")
    return "\n".join([*lines, "}", ""])


def _dot_text(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines if line)
    return '"' + "\\n".join(escaped) + '"'
