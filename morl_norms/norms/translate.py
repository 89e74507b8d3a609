"""The built-in translator from a formula to its minimal deterministic automaton.

A conjunction can have few states though its parts, taken together, pass through very many: ten callers can
be waiting in 2^10 ways, but if only one can be served, all ways with two are alike. So each part is
translated on its own, and they are joined, the smallest first, with a minimisation after each join.
A disjunction is the negation of a conjunction.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import batched

from morl_norms.errors import InputError
from morl_norms.norms.diagrams import Diagrams, good_order
from morl_norms.norms.formula import FUTURE, PAST, Formula, joined, negation, parts
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import Edge, Monitor, decided
from morl_norms.norms.past import inner_variables, is_pure_past, past_acceptor
from morl_norms.norms.progression import future_acceptor

_REJECTED = Edge(None)


@dataclass(frozen=True)
class _Tense:
    """The direction in which a whole formula is read."""

    operators: Sequence[str]
    always: str
    sometime: str
    acceptor: Callable[[Formula, Sequence[Formula]], Monitor]

    def is_in(self, formula: Formula) -> bool:
        return any(part.op in self.operators for part in parts(formula))


_FUTURE, _PAST = _Tense(FUTURE, "G", "F", future_acceptor), _Tense(PAST, "H", "O", past_acceptor)


def translate(formula: Formula) -> Monitor:
    """The acceptor of ``formula``: an edge counts 1 where the trace, with its letter, satisfies it."""
    if is_pure_past(formula):
        return _by_parts(formula, _PAST, inner_variables(formula))
    return _by_parts(formula, _FUTURE, list(dict.fromkeys(good_order(formula))))


def _by_parts(formula: Formula, tense: _Tense, order: Sequence[Formula]) -> Monitor:
    for negated in (False, True):
        if len(pieces := _pieces(negation(formula) if negated else formula, tense)) > 1:
            # One part alone may pass a limit that the whole, which rules more out, does not.
            with suppress(InputError):
                whole = _joined([_by_parts(piece, tense, order) for piece in pieces], order)
                return _complement(whole) if negated else whole
            break
    return tense.acceptor(formula, order)


def _pieces(formula: Formula, tense: _Tense) -> list[Formula]:
    """The conjuncts. Conditions on one letter stay together, and so do those on each letter."""
    now, invariants, others = [], [], []
    for part in dict.fromkeys(_conjuncts(formula, tense)):
        if not tense.is_in(part):
            now.append(part)
        elif part.op == tense.always and not tense.is_in(part.args[0]):
            invariants.append(part.args[0])
        else:
            others.append(part)
    if invariants:
        others.insert(0, Formula(tense.always, (joined("&", *invariants),)))
    return [joined("&", *now), *others] if now else others


def _conjuncts(formula: Formula, tense: _Tense) -> Iterator[Formula]:
    inner = formula.args[0] if formula.op == "!" else None
    if formula.op == "&":
        operands = list(formula.args)
    elif inner and inner.op == "|":
        operands = list(map(negation, inner.args))
    elif inner and inner.op == "->":
        operands = [inner.args[0], negation(inner.args[1])]
    elif inner and inner.op == "!":
        operands = [inner.args[0]]
    elif inner and inner.op == tense.sometime:
        operands = [Formula(tense.always, (negation(inner.args[0]),))]
    elif formula.op == tense.always:
        yield from (Formula(tense.always, (each,)) for each in _conjuncts(formula.args[0], tense))
        return
    else:
        yield formula
        return
    for operand in operands:
        yield from _conjuncts(operand, tense)


def _complement(automaton: Monitor) -> Monitor:
    return replace(automaton, edges=tuple(Edge(edge.target, 1.0 - edge.amount) for edge in automaton.edges))


def _joined(automata: list[Monitor], order: Sequence[Formula]) -> Monitor:
    automata = _in_turn(automata)
    while len(automata) > 2 and (fewer := _in_pairs(automata, order)):
        automata = fewer
    return reduce(partial(_both, order=order), automata)


def _in_turn(automata: list[Monitor]) -> list[Monitor]:
    """Of parts of one size, the next is that with the fewest new variables, since it rules the most out."""
    left, ordered, read = list(automata), [], set[Formula]()
    while left:
        costs = [(each.n_states, len(set(each.variables) - read)) for each in left]
        ordered.append(left.pop(costs.index(min(costs))))
        read.update(ordered[-1].variables)
    return ordered


def _in_pairs(automata: list[Monitor], order: Sequence[Formula]) -> list[Monitor] | None:
    """Neighbours joined, which spares a long chain from being rebuilt for each link.

    It is ``None`` once a pair multiplies its states, for those parts need the others to rule some out.
    """
    pairs = []
    for pair in batched(automata, 2, strict=False):
        try:
            pairs.append(reduce(partial(_both, order=order), pair))
        except InputError:
            return None
        if pairs[-1].n_states > sum(each.n_states for each in pair):
            return None
    return pairs


def _both(first: Monitor, second: Monitor, order: Sequence[Formula]) -> Monitor:
    diagrams = Diagrams(order)
    rejected = diagrams.leaf(_REJECTED)

    def loader(automaton: Monitor) -> Callable[[int], int]:
        hopeless = decided(automaton, False)
        return automaton.loader(diagrams, lambda edge: rejected if edge == hopeless else diagrams.leaf(edge))

    one, other = loader(first), loader(second)
    paired = diagrams.pairer(
        lambda a, b: diagrams.leaf(Edge((a.target, b.target), a.amount * b.amount)), absorbing=rejected
    )
    return build(diagrams, (0, 0), lambda pair: paired(one(pair[0]), other(pair[1])) if pair else rejected)
