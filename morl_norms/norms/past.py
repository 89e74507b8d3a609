"""The past, for which each operator remembers one bit (Havelund and Roşu 2002).

``a S b`` holds now if b does, or if a does and ``a S b`` held on the letter before.
In a condition or a future formula, each past operator is a variable that a monitor of its own works out.
"""

from collections.abc import Sequence

from morl_norms.norms.diagrams import NO, YES, Diagrams
from morl_norms.norms.formula import PAST, TRUE, Formula, looks_ahead, parts, variables
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import Edge, Monitor

_TRUE_BEFORE_THE_START = ("WY", "H", "P")


def is_pure_past(formula: Formula) -> bool:
    """Whether it is read at a trace's last letter, and not at its first."""
    return any(part.op in PAST for part in parts(formula)) and not looks_ahead(formula)


def inner_variables(formula: Formula) -> list[Formula]:
    """The variables inside and outside its past operators, in order of appearance."""
    found = []
    for variable in variables(formula):
        found += inner_variables(Formula("&", variable.args)) if variable.op in PAST else [variable]
    return list(dict.fromkeys(found))


def _operators(formula: Formula) -> list[Formula]:
    """Its past operators, the inner first. Those in ``becomes(…)`` are left to that variable's monitor."""
    found = []
    for variable in reversed(variables(formula)):
        if variable.op in PAST:
            found += [*_operators(Formula("&", variable.args)), variable]
    return list(dict.fromkeys(found))


def _step(diagrams: Diagrams, op: str, operands: Sequence[int], bit: bool) -> tuple[int, int]:
    """Where an operator that remembers ``bit`` holds on this letter, and where its next bit is true."""
    *left, right = operands
    before = YES if bit else NO
    if op in ("Y", "WY"):
        return before, right
    if op == "becomes":
        return NO if bit else right, right
    if op in ("O", "S"):
        now = diagrams.either(right, diagrams.both(left[0], before) if left else before)
    else:
        now = diagrams.both(right, diagrams.either(left[0], before) if left else before)
    return now, now


def memory_monitor(variable: Formula) -> Monitor:
    """The monitor that signals a past operator, ``becomes(x)``, or ``start``: that ``true`` becomes true."""
    op, args = ("becomes", (TRUE,)) if variable.op == "start" else (variable.op, variable.args)
    diagrams = Diagrams()
    operands = [diagrams.of(operand) for operand in args]

    def rule(bit: bool) -> int:
        holds, remembered = _step(diagrams, op, operands, bit)

        def edges(target: bool) -> int:
            return diagrams.choose(
                holds, diagrams.leaf(Edge(target, signal=True)), diagrams.leaf(Edge(target))
            )

        return diagrams.choose(remembered, edges(True), edges(False))

    return build(diagrams, op in _TRUE_BEFORE_THE_START, rule)


def past_acceptor(formula: Formula, order: Sequence[Formula]) -> Monitor:
    """The acceptor of a formula that is read at the last letter. A state has the bit of each operator."""
    diagrams = Diagrams(order)
    inner_first = _operators(formula)

    def rule(bits: tuple[bool, ...]) -> int:
        holds: dict[Formula, int] = {}
        outputs = []
        for part, bit in zip(inner_first, bits, strict=True):
            operands = [diagrams.of(operand, known=holds) for operand in part.args]
            holds[part], remembered = _step(diagrams, part.op, operands, bit)
            outputs.append(remembered)
        return diagrams.together(
            [*outputs, diagrams.of(formula, known=holds)],
            lambda *values: diagrams.leaf(Edge(values[:-1], float(values[-1]))),
        )

    return build(diagrams, tuple(part.op in _TRUE_BEFORE_THE_START for part in inner_first), rule)
