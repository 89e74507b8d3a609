"""Conditions and temporal formulas as trees, and how they are written out."""

from collections.abc import Iterator
from typing import NamedTuple

FUTURE_UNARY, FUTURE_BINARY = ("X", "WX", "F", "G"), ("U", "R", "W", "M")
PAST_UNARY, PAST_BINARY = ("Y", "WY", "O", "H"), ("S", "P")
FUTURE = (*FUTURE_UNARY, *FUTURE_BINARY, "last")
PAST = (*PAST_UNARY, *PAST_BINARY)
# What a monitor tests. All but "atom" are worked out by the rulebook, on the same letter.
VARIABLES = ("atom", "start", "becomes", "violated", "stands", *PAST)
CONNECTIVES = ("<->", "->", "xor", "|", "&")  # `xor` is parsed as a negated `<->`
_KEYWORDS = ("true", "false", "not", "and", "or", "last", "start")


class Formula(NamedTuple):
    """An operator with its operands, or with the ``name`` of an atom or a norm."""

    op: str
    args: tuple[Formula, ...] = ()
    name: str = ""

    def __str__(self) -> str:
        if self.op == "atom":
            plain = self.name.isidentifier() and self.name.lower() not in _KEYWORDS
            return self.name if plain and not temporal_operators(self.name) else _quoted(self.name)
        if self.op in ("violated", "stands"):
            return f"{self.op}({self.name if self.name.isidentifier() else _quoted(self.name)})"
        if not self.args:
            return self.op
        if self.op == "!":
            return "!" + self._operand(self.args[0])
        if len(self.args) == 1:
            return f"{self.op}({self.args[0]})"
        return f" {self.op} ".join(map(self._operand, self.args))

    def _operand(self, operand: Formula) -> str:
        bare = len(operand.args) < 2 or (operand.op == "&" and self.op == "|")
        return str(operand) if bare else f"({operand})"


TRUE, FALSE, START, LAST = Formula("true"), Formula("false"), Formula("start"), Formula("last")


def _quoted(name: str) -> str:
    return f'"{name}"' if "'" in name else f"'{name}'"


def temporal_operators(word: str) -> list[str]:
    """The temporal operators that ``word`` spells, as ``GF`` spells two, or none."""
    if word in FUTURE_BINARY + PAST_BINARY + PAST_UNARY:
        return [word]
    if word == "N":
        return ["WX"]
    operators = word.replace("WX", "w")
    if "w" not in word and set(operators) <= set("wXFG"):
        return ["WX" if operator == "w" else operator for operator in operators]
    return []


def atom(name: str) -> Formula:
    return Formula("atom", name=name)


def negation(formula: Formula) -> Formula:
    if formula in (TRUE, FALSE):
        return FALSE if formula == TRUE else TRUE
    return formula.args[0] if formula.op == "!" else Formula("!", (formula,))


def joined(op: str, *operands: Formula) -> Formula:
    """The conjunction (``&``) or disjunction (``|``), flattened and without its neutral operands."""
    neutral = TRUE if op == "&" else FALSE
    flat = [
        part for each in operands for part in (each.args if each.op == op else (each,)) if part != neutral
    ]
    return Formula(op, tuple(flat)) if len(flat) > 1 else flat[0] if flat else neutral


def parts(formula: Formula, *, into_variables: bool = True) -> Iterator[Formula]:
    """The formula and all that it is made of, from left to right."""
    stack = [formula]
    while stack:
        yield (part := stack.pop())
        if into_variables or part.op not in VARIABLES:
            stack.extend(reversed(part.args))


def looks_ahead(formula: Formula) -> bool:
    return any(part.op in FUTURE for part in parts(formula))


def outermost_past(formula: Formula) -> Formula | None:
    """The first part with a past operator that stands inside no future operator."""
    if formula.op in PAST:
        return formula
    return None if formula.op in FUTURE else next(filter(None, map(outermost_past, formula.args)), None)


def size(formula: Formula) -> int:
    return sum(1 for _ in parts(formula))


def variables(formula: Formula) -> list[Formula]:
    """What a monitor of the formula tests, in order of appearance."""
    return list(dict.fromkeys(part for part in parts(formula, into_variables=False) if part.op in VARIABLES))
