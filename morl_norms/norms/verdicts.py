"""From a formula's acceptor to a monitor: when a formula counts, and what happens afterwards."""

from collections.abc import Callable
from functools import lru_cache

from morl_norms.errors import InputError
from morl_norms.norms.diagrams import Diagrams
from morl_norms.norms.formula import PAST, Formula, parts
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import TERMINAL, Edge, Monitor
from morl_norms.norms.translate import translate

THEN = ("reset", "resume", "stop")
TRANSLATORS = ("builtin", "mona")
STOPPED = -1


@lru_cache(maxsize=256)
def acceptor(formula: Formula, translator: str | None = None) -> Monitor:
    """The minimal machine whose edges count 1 where the trace so far satisfies ``formula``."""
    if translator == "mona" or any(part.op in PAST for part in parts(formula)):
        from morl_norms.norms.mona import translate_with_mona

        return translate_with_mona(formula)
    return translate(formula)


def decided(automaton: Monitor, verdict: bool) -> Edge | None:
    """The edge, if any, after which every continuation has this ``verdict``, the empty one included.

    The automaton is minimal, so there is at most one state from which the verdict never changes.
    """
    for state, root in enumerate(automaton.roots):
        if root < 0 and automaton.edges[~root] == Edge(state, float(verdict)):
            return automaton.edges[~root]
    return None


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
        def replace(edge: Edge) -> int:
            return diagrams.leaf(output(edge)._replace(target=afterwards if edge == trigger else edge.target))

        return automaton.loader(diagrams, replace)

    shared = loader(0 if then == "reset" else STOPPED)

    def rule(state: int) -> int:
        if state == STOPPED:
            return diagrams.leaf(Edge(STOPPED))
        return loader(state)(state) if then == "resume" else shared(state)

    # The shortest trace that tells two of the automaton's states apart does so by its first trigger.
    return build(diagrams, 0, rule, lambda state: stopped_note * (state == STOPPED), distinct=then != "stop")


@lru_cache(maxsize=256)
def formula_monitor(formula: Formula, then: str, translator: str | None, terminates: bool = False) -> Monitor:
    """Count when ``formula`` becomes true of every continuation, or is true of the finished trace."""
    automaton = acceptor(formula, translator)
    if len(verdicts := {edge.amount for edge in automaton.edges}) == 1:
        raise InputError(
            f"{'every' if verdicts.pop() else 'no'} trace {'satisfies' if terminates else 'violates'} it: "
            "check the formula (X needs a next step and WX does not)"
        )
    certain = decided(automaton, True)
    # A formula such as F(b & !a) is certain as soon as it is true. The ending adds nothing to it, so its
    # final letter is read like that of the obligation which it spells out: with the best action.
    ending_matters = any(edge.amount and edge != certain for edge in automaton.edges)

    def output(edge: Edge) -> Edge:
        count = float(edge == certain)
        return Edge(edge.target, count, count, edge.amount * ending_matters)

    return restarting(automaton, certain, then, output, TERMINAL if terminates else "")
