"""From LTLf to a deterministic automaton, by progression on decision diagrams.

A formula unfolds into what it asks of this letter and of the rest: ``a U b`` is ``b | a & !last & ⟨a U b⟩``,
where the promise ⟨ψ⟩ is a variable which says that ψ holds from the next letter on. A state is a Boolean
function of promises. Replacing each by its unfolding gives a diagram that tests the atoms, then ``last``,
then the promises. Below the atoms, its branch for ``last`` is the verdict on a trace that ends here, and the
other branch is the next state.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from morl_norms.norms.diagrams import NO, YES, Diagrams
from morl_norms.norms.formula import FUTURE_BINARY, FUTURE_UNARY, LAST, Formula, parts, size
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import Edge, Monitor
from morl_norms.norms.recursion import memoised


class _Crowded(Exception):
    """There are so many states that many may be the same."""


def future_acceptor(formula: Formula, order: Sequence[Formula]) -> Monitor:
    """The acceptor of a formula that is read at the first letter. ``order`` has all its variables."""
    diagrams = Diagrams([*order, LAST])
    last, last_level = diagrams.variable(LAST), diagrams.levels[LAST]
    promises = {
        each: diagrams.variable(Formula("promise", (each,))) for each in (formula, *_promised(formula))
    }

    @memoised
    def promise(later: Formula) -> int:
        # b implies a U b, and a R b implies b. Saying so keeps a U (b U (c …)) from taking exponential room.
        if later.op in FUTURE_BINARY and later.args[1] in promises:
            combine = diagrams.either if later.op in ("U", "W") else diagrams.both
            return combine(promises[later], promise(later.args[1]))
        return promises[later]

    @memoised
    def temporal(part: Formula) -> int:
        if part == LAST:
            return last
        at_end = YES if part.op in ("WX", "G", "R", "W") else NO
        rest = diagrams.choose(last, at_end, promise(_subject(part)))
        if part.op in ("X", "WX"):
            return rest
        *left, right = (diagrams.of(operand, temporal) for operand in part.args)
        if part.op in ("F", "U", "W"):
            return diagrams.either(right, diagrams.both(left[0], rest) if left else rest)
        return diagrams.both(right, diagrams.either(left[0], rest) if left else rest)

    unfolded = {variable: diagrams.of(each, temporal) for each, variable in promises.items()}

    @memoised
    def progressed(state: int) -> int:
        if state in (NO, YES):
            return state
        level, low, high = diagrams.nodes[state]
        return diagrams.choose(unfolded[diagrams.node(level, NO, YES)], progressed(high), progressed(low))

    def automaton(possible: int, most_states: int | None) -> Monitor:
        """Take states for one where they agree on all ``possible`` values of the promises."""
        states: dict[int, int] = {}

        @memoised
        def with_edges(diagram: int) -> int:
            level, low, high = diagrams.nodes[diagram]
            if level < last_level:
                return diagrams.node(level, with_edges(low), with_edges(high))
            after, verdict = (low, high) if level == last_level else (diagram, diagram)
            if len(states) == most_states:
                raise _Crowded
            return diagrams.leaf(
                Edge(states.setdefault(diagrams.both(after, possible), after), float(verdict))
            )

        return build(diagrams, promises[formula], lambda state: with_edges(progressed(state)))

    try:
        return automaton(YES, 4 * len(promises) + 32)
    except _Crowded:
        return automaton(_implications(diagrams, promises, unfolded.__getitem__), None)


def _subject(part: Formula) -> Formula:
    return part.args[0] if part.op in ("X", "WX") else part


def _promised(formula: Formula) -> list[Formula]:
    return [_subject(part) for part in parts(formula) if part.op in FUTURE_UNARY + FUTURE_BINARY]


def _implications(diagrams: Diagrams, promises: dict[Formula, int], unfolded: Callable[[int], int]) -> int:
    """What is known of the promises: that some imply others.

    Without it, n steps of ``G(a -> b | X(b | X …))`` would make a state of each of the 2^n sets of open
    deadlines, though only the nearest matters. One promise implies another if its unfolding implies the
    other's. By induction from the end of the trace, the proof may assume the same of the next letter.
    """
    inner_first = [promises[each] for each in sorted(promises, key=size)]
    mentions = {promise: diagrams.tested(unfolded(promise)) & set(inner_first) for promise in inner_first}
    known: dict[tuple[int, int], int] = {}
    for index, outer in enumerate(inner_first):
        for inner in inner_first[:index]:
            nearby = mentions[outer] | mentions[inner]
            facts = [known[a, b] for a in nearby for b in nearby if (a, b) in known]
            for premise, conclusion in ((inner, outer), (outer, inner)):
                claim = diagrams.choose(premise, conclusion, YES)
                exception = diagrams.choose(unfolded(conclusion), NO, unfolded(premise))
                if diagrams.both(exception, reduce(diagrams.both, facts, claim)) == NO:
                    known[premise, conclusion] = claim
    return reduce(diagrams.both, known.values(), YES)
