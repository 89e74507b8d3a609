"""The monitors of reward machines, whose edges pay, and the ways between those and monitors that count."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache

from morl_norms.errors import InputError, unknown
from morl_norms.norms.diagrams import Diagrams, good_order
from morl_norms.norms.formula import Formula
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import TERMINAL, Edge, Monitor

_ENDED = object()  # the terminal state that has no name of its own


def _payment(target: Hashable, reward: float, final: float | None = None) -> Edge:
    """An edge of a machine. Its ``ending`` is what it pays on an episode's final letter."""
    return Edge(target, reward, ending=reward if final is None else final)


def _relabelled(monitor: Monitor, output: Callable[[Edge], Edge], keep_terminal: bool) -> Monitor:
    diagrams = Diagrams()
    rule = monitor.loader(diagrams, lambda edge: diagrams.leaf(output(edge)))
    return build(
        diagrams, 0, rule, lambda state: TERMINAL * (keep_terminal and monitor.notes[state] == TERMINAL)
    )


def paying(monitor: Monitor, reward: float) -> Monitor:
    """Pay ``reward`` for each count."""

    def paid(edge: Edge) -> Edge:
        return _payment(edge.target, reward * edge.amount + 0.0, reward * max(edge.amount, edge.ending) + 0.0)

    return _relabelled(monitor, paid, keep_terminal=True)


def counting(machine: Monitor) -> Monitor:
    """Count the size of each payment below 0."""
    if not any(edge.amount < 0 or edge.ending < 0 for edge in machine.edges):
        raise InputError("its machine never pays less than 0, so nothing would violate it")
    ending_matters = any(edge.ending < min(0.0, edge.amount) for edge in machine.edges)

    def counted(edge: Edge) -> Edge:
        count, final = max(0.0, -edge.amount), max(0.0, -edge.ending)
        return Edge(edge.target, count, min(count, final), final * ending_matters)

    return _relabelled(machine, counted, keep_terminal=False)


def summed(first: Monitor, second: Monitor) -> Monitor:
    """Pay what both pay, until either terminates."""
    diagrams = Diagrams(first.variables + second.variables)

    def together(one: Edge, other: Edge) -> int:
        ends = TERMINAL in (first.notes[one.target], second.notes[other.target])
        target = _ENDED if ends else (one.target, other.target)
        return diagrams.leaf(_payment(target, one.amount + other.amount, one.ending + other.ending))

    @cache
    def beside(one: Edge) -> Callable[[int], int]:
        return second.loader(diagrams, lambda other: together(one, other))

    def rule(state: tuple[int, int]) -> int:
        if state is _ENDED:
            return diagrams.leaf(Edge(state))
        return first.loader(diagrams, lambda one: beside(one)(state[1]))(state[0])

    return build(diagrams, (0, 0), rule, lambda state: TERMINAL * (state is _ENDED))


def from_edges(
    edges: Sequence[tuple[Hashable, Hashable, Formula, float]],
    initial: Hashable,
    terminal: Sequence[Hashable],
    stay: bool,
) -> Monitor:
    """Take the first edge that matches. If none does, ``stay`` or terminate."""
    leaving: dict[Hashable, list[tuple[Hashable, Formula, float]]] = {}
    for source, target, guard, reward in edges:
        leaving.setdefault(source, []).append((target, guard, reward))
    if initial in terminal or initial not in list(leaving):
        raise InputError(f"the initial state {initial!r} must have an edge and must not be terminal")
    states = [state for edge in edges for state in edge[:2]]
    for state in terminal:
        if stay and state not in states:  # misspelt, which would leave the real one waiting for ever
            raise InputError(unknown("terminal state", str(state), set(map(str, states))))
    diagrams = Diagrams(good_order(*(edge[2] for edge in edges)))
    ended = {_ENDED, *terminal}

    def rule(state: Hashable) -> int:
        diagram = diagrams.leaf(Edge(state if stay or state in ended else _ENDED))
        for target, guard, reward in reversed([] if state in ended else leaving.get(state, [])):
            diagram = diagrams.choose(diagrams.of(guard), diagrams.leaf(_payment(target, reward)), diagram)
        return diagram

    return build(diagrams, initial, rule, lambda state: TERMINAL * (state in ended))
