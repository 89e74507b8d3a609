"""The built-in translator from LTLf to a deterministic automaton, by progression on decision diagrams.

A formula unfolds into what it asks of this letter and of the rest: ``a U b`` is ``b | a & !last & ⟨a U b⟩``,
where the variable ⟨ψ⟩ says that ψ holds from the next letter on. A state is a Boolean function of such
variables. Replacing each by its unfolding gives a diagram that tests the atoms, then ``last``, then the ⟨ψ⟩.
Below the atoms, its branch for ``last`` is the verdict on a trace that ends here, and the other is the next state.
"""

from functools import cache

from morl_norms.norms.diagrams import NO, YES, Diagrams
from morl_norms.norms.formula import LAST, Formula, variables
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import Edge, Monitor


def translate(formula: Formula) -> Monitor:
    """The acceptor of ``formula``: an edge counts 1 where the trace up to and with its letter satisfies it."""
    diagrams = Diagrams([*variables(formula), LAST])
    last, last_level = diagrams.variable(LAST), diagrams.levels[LAST]
    promised: dict[int, Formula] = {}

    def promise(later: Formula) -> int:
        diagram = diagrams.variable(Formula("next", (later,)))
        promised[diagrams.nodes[diagram][0]] = later
        return diagram

    @cache
    def temporal(part: Formula) -> int:
        if part == LAST:
            return last
        at_end = YES if part.op in ("WX", "G", "R") else NO
        rest = diagrams.choose(last, at_end, promise(part.args[0] if part.op in ("X", "WX") else part))
        if part.op in ("X", "WX"):
            return rest
        *left, right = (diagrams.of(operand, temporal) for operand in part.args)
        if part.op in ("F", "U"):
            return diagrams.either(right, diagrams.both(left[0], rest) if left else rest)
        return diagrams.both(right, diagrams.either(left[0], rest) if left else rest)

    @cache
    def unfolded(level: int) -> int:
        return diagrams.of(promised[level], temporal)

    @cache
    def progressed(state: int) -> int:
        if state in (NO, YES):
            return state
        level, low, high = diagrams.nodes[state]
        return diagrams.choose(unfolded(level), progressed(high), progressed(low))

    @cache
    def with_edges(diagram: int) -> int:
        level, low, high = diagrams.nodes[diagram]
        if level < last_level:
            return diagrams.node(level, with_edges(low), with_edges(high))
        after, verdict = (low, high) if level == last_level else (diagram, diagram)
        return diagrams.leaf(Edge(after, float(verdict == YES)))

    return build(diagrams, promise(formula), lambda state: with_edges(progressed(state)))
