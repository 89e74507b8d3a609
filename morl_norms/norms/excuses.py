"""Permissions, overrides and allowances: they cancel a violation, and its monitor moves as if it counted."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, reduce

from morl_norms.limits import limit, too_many
from morl_norms.norms.diagrams import NO, YES, Diagrams
from morl_norms.norms.formula import FALSE, START, Formula, atom, variables
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import Edge, Monitor


@lru_cache(maxsize=256)
def with_excuses(monitor: Monitor, excuse: Formula, allow: int, per: Formula = FALSE) -> Monitor:
    """``monitor``, excused on letters where ``excuse`` holds and for the first ``allow`` other violations.

    The allowance is full again after each letter where ``per`` holds.
    """
    if excuse == FALSE and not allow:
        return monitor
    if allow >= limit("monitor states"):
        raise too_many("monitor states")
    diagrams = Diagrams(monitor.variables)
    excused, renewed = diagrams.of(excuse), diagrams.of(per)

    def leaving(edge: Edge, left: int) -> int:
        full, used = (diagrams.leaf(edge._replace(target=(edge.target, n))) for n in (allow, left))
        return diagrams.choose(renewed, full, used)

    @cache
    def loader(left: int) -> Callable[[int], int]:
        def replace(edge: Edge) -> int:
            if not (edge.amount or edge.closing or edge.ending):
                return leaving(edge, left)
            charged = leaving(edge._replace(excused=left > 0), max(0, left - (edge.amount > 0)))
            return diagrams.choose(excused, leaving(edge._replace(excused=True), left), charged)

        return monitor.loader(diagrams, replace)

    return build(
        diagrams, (0, allow), lambda state: loader(state[1])(state[0]), lambda state: monitor.notes[state[0]]
    )


@lru_cache(maxsize=256)
def only_once(monitor: Monitor) -> Monitor:
    """``monitor``, which counts 1 for its first violation that is not excused, and then only signals."""
    diagrams = Diagrams(monitor.variables)

    def watching(edge: Edge) -> int:
        target = (edge.target, edge.amount > 0 and not edge.excused)
        amount, closing, ending = (float(count > 0) for count in (edge.amount, edge.closing, edge.ending))
        return diagrams.leaf(Edge(target, amount, closing, ending, edge.excused, edge.signal))

    before = monitor.loader(diagrams, watching)
    after = monitor.loader(
        diagrams, lambda edge: diagrams.leaf(Edge((edge.target, True), signal=edge.signal))
    )
    return build(
        diagrams,
        (0, False),
        lambda state: (after if state[1] else before)(state[0]),
        lambda state: "" if state[1] else monitor.notes[state[0]],
    )


def can_cancel(permitted: Formula, monitor: Monitor, actions: Sequence[str]) -> bool:
    """Whether some letter, with its one action, is both ``permitted`` and counted by ``monitor``."""
    diagrams = Diagrams(monitor.variables)
    possible = diagrams.of(permitted)
    for variable in (*monitor.variables, *variables(permitted)):
        if variable.op == "becomes":
            possible = diagrams.both(possible, diagrams.of(Formula("->", (variable, variable.args[0]))))
    later = diagrams.negated(diagrams.of(START))
    read = [diagrams.variable(atom(action)) for action in actions if atom(action) in diagrams.levels]
    no_action, one_action = YES, NO
    for action in read:
        one_action = diagrams.choose(action, no_action, one_action)
        no_action = diagrams.choose(action, NO, no_action)
    if len(read) < len(actions) or not actions:
        one_action = diagrams.either(one_action, no_action)

    def counted(edge: Edge) -> int:
        return diagrams.either(
            one_action if edge.amount or edge.closing else NO, no_action if edge.ending else NO
        )

    load = monitor.loader(diagrams, counted)
    offending = (diagrams.both(later if state else YES, load(state)) for state in range(monitor.n_states))
    return diagrams.both(possible, reduce(diagrams.either, offending)) != NO
