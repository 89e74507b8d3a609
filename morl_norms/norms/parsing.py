"""From text to formulas. Conditions and temporal formulas share one grammar, and so their errors.

It extends ltlf2dfa's, and gives the same tree for whatever both accept.
"""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, takewhile

from morl_norms.errors import InputError
from morl_norms.limits import limit, too_many
from morl_norms.norms import formula as logic
from morl_norms.norms.formula import Formula
from morl_norms.norms.recursion import deep_stack
from morl_norms.norms.scanning import Bounded, Dialect, Scanned, Token, our_spelling, scan, syntax_error

SYNTAXES = ("default", "spot")

_PREFIXES = ("!", "becomes", *logic.FUTURE_UNARY, *logic.PAST_UNARY)
_TEMPORAL_INFIXES = (*logic.FUTURE_BINARY, *logic.PAST_BINARY)
_INFIXES = (*logic.CONNECTIVES, *_TEMPORAL_INFIXES)
# Binary operators, the loosest first. Those of one level group to the right.
_Levels = Sequence[Sequence[str]]
_OUR_LEVELS = (("<->",), ("->",), ("xor",), ("|",), ("&",), ("U", "W", "S"), ("R", "M", "P"))
_SPOTS_LEVELS = (("<->", "->"), ("xor",), ("|",), ("&",), _TEMPORAL_INFIXES)
_USE_SPOT = 'set syntax = "spot" to read it as Spot does'


def normal(name: str) -> str:
    """``name`` with its accents encoded in the one way under which names are compared."""
    return unicodedata.normalize("NFC", name)


@lru_cache(maxsize=4096)
@deep_stack()
def parse_condition(text: str) -> Formula:
    """A condition on one letter and those before it."""
    return _tree(_tokens(normal(text), Dialect(future=False)), _OUR_LEVELS)


@lru_cache(maxsize=1024)
@deep_stack()
def parse_formula(text: str, syntax: str | None = None) -> Formula:
    """An LTLf formula, in which the past may stand inside the future."""
    spot = syntax == "spot"
    tokens = _tokens(normal(text), Dialect(spot=spot))
    formula = _tree(tokens, _SPOTS_LEVELS if spot else _OUR_LEVELS)
    if not spot and any(isinstance(token, Bounded) and token.marked for token in tokens):
        _check_reads_as_in_spot(tokens, formula)
    _check_tenses(formula, text)
    return formula


def _check_tenses(formula: Formula, text: str) -> None:
    for part in logic.parts(formula, into_variables=False):
        if part.op in logic.PAST and logic.looks_ahead(part):
            raise InputError(
                f"the past may stand inside the future, but no future operator inside {part.op}; got {text!r}"
            )
    # On its own, H a is read at the last letter. Beside F b it would quietly come to mean a.
    if logic.looks_ahead(formula) and (outside := logic.outermost_past(formula)):
        raise InputError(
            f"{outside!s:.80} stands outside every future operator, so it would see only the first letter; "
            f"write F(last & …) around it to read it at the end, or use G for H and F for O; got {text!r}"
        )


def _check_reads_as_in_spot(tokens: list[Token], formula: Formula) -> None:
    """``X[!]`` shows that a text was written for Spot, so it must not mean something else here."""
    for token in tokens:
        is_bare = token in ("X", "F") and not token.marked if isinstance(token, Bounded) else token == "X"
        if is_bare:
            raise InputError(
                f"it has both X[!] and a bare {'X' if token == 'X' else 'F[m:n]'}, which is weak in Spot's "
                f"syntax and strong in ours; {_USE_SPOT}, or write X for the strong next and WX for the weak"
            )
    if _tree(tokens, _SPOTS_LEVELS) != formula:
        raise InputError(
            f"it has Spot's X[!], but Spot groups it in another way; {_USE_SPOT}, or add brackets"
        )


def _tree(tokens: list[Token], levels: _Levels) -> Formula:
    """Split well-formed tokens at their loosest operators outside all brackets."""
    outside, depth = [], 0
    for index, token in enumerate(tokens):
        depth += (token == "(") - (token == ")")
        if not depth and token in _INFIXES:
            outside.append(index)
    for level in levels:
        if cuts := [index for index in outside if tokens[index] in level]:
            spans = zip([-1, *cuts], [*cuts, len(tokens)], strict=True)
            operands = [_tree(tokens[left + 1 : right], levels) for left, right in spans]
            return _chain([str(tokens[cut]) for cut in cuts], operands)
    if isinstance(first := tokens[0], Formula):
        return first
    if first == "(":
        return _tree(tokens[1:-1], levels)
    operand = _tree(tokens[1:], levels)
    return first.of(operand) if isinstance(first, Bounded) else Formula(first, (operand,))


def _chain(operators: list[str], operands: list[Formula]) -> Formula:
    if operators[0] in ("&", "|"):
        return Formula(operators[0], tuple(operands))
    *others, result = operands
    for op, left in zip(reversed(operators), reversed(others), strict=True):
        result = (
            logic.negation(Formula("<->", (left, result))) if op == "xor" else Formula(op, (left, result))
        )
    return result


def _in_context(scanned: list[Scanned], index: int, wants_operand: bool) -> Token:
    """A name such as H is an operator only where it could not be an atom."""
    token, _, _, operator = scanned[index]
    if operator is None or not wants_operand:
        return operator if operator in _INFIXES else token
    if operator not in _PREFIXES:
        return token
    # Names such as S and W are atoms and operators by turns: `H S a` is 'H' S a, and `H S & a` is H('S') & a.
    names = len(list(takewhile(lambda each: each.operator in _INFIXES, scanned[index + 1 :])))
    following = [each.token for each in scanned[index + names + 1 : index + names + 2]]
    has_operand = any(isinstance(each, Formula) or each in ("(", *_PREFIXES) for each in following)
    return operator if has_operand == (names % 2 == 0) else token


def _ambiguity(operator: str, chains: set[str], dialect: Dialect) -> str | None:
    """Add ``operator`` to the ``chains`` open in its bracket, and object if tools differ on its grouping."""
    if operator in logic.CONNECTIVES:
        chains -= {*_TEMPORAL_INFIXES, "->"} if operator == "<->" else {*_TEMPORAL_INFIXES}
    if operator in ("->", "<->") and operator in chains:
        cause = f"a chain of {operator!r} is ambiguous without brackets"
        return f"{cause}; add them, or {_USE_SPOT}" if dialect.future else cause
    chains.add(operator)
    temporal = chains.intersection(_TEMPORAL_INFIXES)
    if len(temporal) > 1 and temporal not in ({"U", "R"}, {"S", "P"}):
        return f"{operator!r} after {min(temporal - {operator})!r} needs brackets"
    return None


def _tokens(text: str, dialect: Dialect) -> list[Token]:
    """The tokens of a well-formed text, in which ``becomes(…)`` is already one operand."""
    tokens: list[Token] = []
    # For the whole text and each open bracket: its column, its first token, its depth, its open chains.
    brackets: list[tuple[int, int, int, set[str]]] = [(0, 0, 0, set())]
    wants_operand, depth = True, 0
    most_symbols, most_depth = limit("symbols"), limit("levels of nesting")
    scanned = list(islice(scan(text, dialect), most_symbols + 1))
    for count, here in enumerate(scanned):
        if count >= most_symbols or depth > most_depth:
            raise too_many("symbols" if count >= most_symbols else "levels of nesting")
        token, column = _in_context(scanned, count, wants_operand), here.column
        if wants_operand:
            if token == "(":
                depth += not (tokens and tokens[-1] in _PREFIXES)
                brackets.append((column, len(tokens), depth, set()))
            elif token in _PREFIXES:
                depth += max(1, token.high) if isinstance(token, Bounded) else 1
            elif isinstance(token, Formula):
                wants_operand = False
            else:
                raise syntax_error(text, column, f"expected an atom or '('{our_spelling(dialect, here)}")
        elif token == ")" and len(brackets) > 1:
            opened, first, _, _ = brackets.pop()
            if first and tokens[first - 1] == "becomes":
                inside = _tree(tokens[first + 1 :], _SPOTS_LEVELS if dialect.spot else _OUR_LEVELS)
                if logic.looks_ahead(inside):
                    raise syntax_error(text, opened, "becomes(…) takes a condition, with no future operator")
                tokens[first - 1 :] = [Formula("becomes", (inside,))]
                continue
        elif isinstance(token, str) and token in _INFIXES:
            _, _, depth, chains = brackets[-1]
            if not dialect.spot and (cause := _ambiguity(token, chains, dialect)):
                raise syntax_error(text, column, cause)
            wants_operand = True
        elif token == ")":
            raise syntax_error(text, column, "this bracket closes nothing")
        else:
            hint = our_spelling(dialect, scanned[count - 1], here)
            raise syntax_error(text, column, f"expected an operator such as '&' or '|'{hint}")
        tokens.append(token)
    if wants_operand:
        raise syntax_error(text, len(text.rstrip()), "expected an atom or '(' before the end")
    if len(brackets) > 1:
        raise syntax_error(text, brackets[-1][0], "this bracket is never closed")
    return tokens
