"""From a formula's acceptor to a monitor: when a formula counts, and what happens afterwards."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from morl_norms.errors import InputError
from morl_norms.norms.diagrams import Diagrams
from morl_norms.norms.formula import Formula
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import TERMINAL, Edge, Monitor, decided
from morl_norms.norms.translate import translate

RESTARTS = ("reset", "resume", "stop")
THEN = (*RESTARTS, "continue")
TRANSLATORS = ("builtin", "mona")
STOPPED = -1


@lru_cache(maxsize=256)
def acceptor(formula: Formula, translator: str | None = None) -> Monitor:
    """The minimal machine whose edges count 1 where the trace so far satisfies ``formula``."""
    if translator == "mona":
        from morl_norms.norms.mona import translate_with_mona

        return translate_with_mona(formula)
    return translate(formula)


def restarting(
    automaton: Monitor,
    trigger: Edge | None,
    then: str,
    output: Callable[[Edge], Edge],
    stopped_note: str = "",
) -> Monitor:
    """``automaton`` with ``output(edge)`` for each edge, and going where ``then`` says at the ``trigger``.

    An edge's output must still tell whether it accepts.
    """
    diagrams = Diagrams()

    def loader(afterwards: int) -> Callable[[int], int]:
        def redirected(edge: Edge) -> int:
            return diagrams.leaf(output(edge)._replace(target=afterwards if edge == trigger else edge.target))

        return automaton.loader(diagrams, redirected)

    shared = loader(0 if then == "reset" else STOPPED)

    def rule(state: int) -> int:
        if state == STOPPED:
            return diagrams.leaf(Edge(STOPPED))
        return loader(state)(state) if then == "resume" else shared(state)

    # The shortest trace that tells two of the automaton's states apart does so by its first trigger.
    return build(diagrams, 0, rule, lambda state: stopped_note * (state == STOPPED), distinct=then != "stop")


@lru_cache(maxsize=256)
def formula_monitor(formula: Formula, then: str, translator: str | None, terminates: bool = False) -> Monitor:
    """Count when ``formula`` becomes true of every continuation, or is true of the finished trace.

    To ``continue`` is to count whenever it is true of the trace so far. An ending adds nothing to that.
    """
    automaton = acceptor(formula, translator)
    if len(verdicts := {edge.amount for edge in automaton.edges}) == 1:
        raise InputError(
            f"{'every' if verdicts.pop() else 'no'} trace {'satisfies' if terminates else 'violates'} it: "
            "check the formula (X needs a next step and WX does not)"
        )
    if then == "continue":
        return replace(automaton, edges=tuple(edge._replace(closing=edge.amount) for edge in automaton.edges))
    certain = decided(automaton, True)
    # A formula such as F(b & !a) is certain as soon as it is true. The ending adds nothing to it, so its
    # final letter is read like that of the obligation which it spells out: with the best action.
    ending_matters = any(edge.amount and edge != certain for edge in automaton.edges)

    def output(edge: Edge) -> Edge:
        count = float(edge == certain)
        return Edge(edge.target, count, count, edge.amount * ending_matters)

    return restarting(automaton, certain, then, output, TERMINAL if terminates else "")
