"""From text to formulas.

One scanner checks conditions and temporal formulas alike, so that they share their spellings and their
errors. Temporal formulas are then parsed by ltlf2dfa's grammar, under atom names that it accepts. Conditions
are simple enough to do without it, and without its import.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

from morl_norms.errors import InputError
from morl_norms.limits import limit, too_many
from morl_norms.norms import formula as logic
from morl_norms.norms.formula import Formula, atom
from morl_norms.norms.recursion import deep_stack

Token = str | Formula  # an operator or a bracket, or an operand

_TOKEN = re.compile(
    r"""violated\s*\(\s*(?P<norm>'[^']+'|"[^"]+"|[^()\s][^()]*)\)|becomes(?=\s*\()"""
    r"""|(?P<bounded>[FG]\[\s*\d{1,9}\s*\.\.\s*\d{1,9}\s*\]|X\[\s*\d{1,9}\s*\])"""
    r"""|(?P<quoted>'[^']+'|"[^"]+")|(?P<word>\w[^\s!-/:-@\[-^`{-~¬∧∨→↔]*)|<[-=]>|[-=]>|&&|\|\||\S"""
)
_SPELLINGS = {
    spelling: operator
    for operator, spellings in {
        "!": "! ~ not ¬",
        "&": "& && and ∧",
        "|": "| || or ∨",
        "->": "-> => →",
        "<->": "<-> <=> ↔",
        "(": "(",
        ")": ")",
    }.items()
    for spelling in spellings.split()
}
_MISPLACED = "temporal operators belong in `violation` or `compliance`"
_PREFIXES = ("!", "becomes", *logic.FUTURE_UNARY, *logic.PAST_UNARY)
_INFIXES = (*logic.CONNECTIVES, *logic.FUTURE_BINARY, *logic.PAST_BINARY)


class _Bounded(str):
    """``X``, ``F`` or ``G``, over the letters from ``low`` to ``high`` steps ahead."""

    low: int
    high: int

    def of(self, operand: Formula) -> Formula:
        """The chain of ``X`` that it abbreviates."""
        if logic.size(operand) * (self.high - self.low + 1) + 2 * self.high > limit("symbols"):
            raise too_many("symbols")
        step, join = ("WX", "&") if self == "G" else ("X", "|")
        chain = operand
        for _ in range(self.high - self.low):
            chain = Formula(join, (operand, Formula(step, (chain,))))
        for _ in range(self.low):
            chain = Formula(step, (chain,))
        return chain


def normal(name: str) -> str:
    """``name`` with its accents encoded in the one way under which names are compared."""
    return unicodedata.normalize("NFC", name)


@lru_cache(maxsize=4096)
@deep_stack()
def parse_condition(text: str) -> Formula:
    """A Boolean condition on one letter."""
    return _boolean(_tokens(normal(text), temporal=False))


@lru_cache(maxsize=1024)
@deep_stack()
def parse_formula(text: str) -> Formula:
    """An LTLf formula, or a formula of the pure past."""
    tokens = _tokens(normal(text), temporal=True)
    past = any(token in logic.PAST for token in tokens)
    if past and any(token in logic.FUTURE or token == logic.LAST for token in tokens):
        raise InputError(f"past and future operators cannot be mixed, got {text!r}")
    names = {token: f"p{index}" for index, token in enumerate(tokens) if isinstance(token, Formula)}
    words = [names[token] if isinstance(token, Formula) else token for token in tokens]
    columns = accumulate((len(word) + 1 for word in words), initial=0)
    bounded = {at: word for at, word in zip(columns, words, strict=False) if isinstance(word, _Bounded)}
    tree = _grammar(past).parse(" ".join(words))
    return _converted(tree, {name: operand for operand, name in names.items()}, bounded)


@cache
def _grammar(past: bool) -> Any:
    # ltlf2dfa's parser classes are this and its formula classes, which import SymPy: a second's wait.
    from lark import Lark
    from ltlf2dfa.parser import LTLF_GRAMMAR_FILE, PARSERS_DIRECTORY, PPLTL_GRAMMAR_FILE

    grammar = (PPLTL_GRAMMAR_FILE if past else LTLF_GRAMMAR_FILE).read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", import_paths=[PARSERS_DIRECTORY])


def _converted(tree: Any, operands: dict[str, Formula], bounded: dict[int, _Bounded]) -> Formula:
    words = [str(child) for child in tree.children if isinstance(child, str)]
    args = [_converted(child, operands, bounded) for child in tree.children if not isinstance(child, str)]
    if not args:
        return operands[words[0]]
    if not words or (op := words[0]) == "(":
        return args[0]
    if len(args) == 1 and (operator := bounded.get(tree.children[0].start_pos)):
        return operator.of(args[0])
    while len(args) > 2 and op not in ("&", "|"):  # a U b U c is a U (b U c)
        args[-2:] = [Formula(op, tuple(args[-2:]))]
    return Formula(op, tuple(args))


def _boolean(tokens: list[Token]) -> Formula:
    """Split well-formed tokens at their loosest connective outside all brackets."""
    outside: dict[Token, list[int]] = {}
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token == "(") - (token == ")")
        if not depth:
            outside.setdefault(token, []).append(index)
    for op in logic.CONNECTIVES:
        if cuts := outside.get(op):
            spans = zip([-1, *cuts], [*cuts, len(tokens)], strict=True)
            return Formula(op, tuple(_boolean(tokens[left + 1 : right]) for left, right in spans))
    if isinstance(first := tokens[0], Formula):
        return first
    return _boolean(tokens[1:-1]) if first == "(" else Formula(first, (_boolean(tokens[1:]),))


def _scan(text: str, temporal: bool) -> Iterator[tuple[Token, int]]:
    for match in _TOKEN.finditer(text):
        word, lower, column = match["word"], match[0].lower(), match.start()
        if norm := match["norm"]:
            yield Formula("violated", name=norm.strip().strip("'\"")), column
        elif match["bounded"]:
            operator, bounds = _Bounded(match[0][0]), [int(each) for each in re.findall(r"\d+", match[0])]
            operator.low, operator.high = bounds[0], bounds[-1]
            if not temporal or operator.low > operator.high:
                cause = "the lower bound comes first" if temporal else _MISPLACED
                raise _syntax_error(text, column, cause)
            yield operator, column
        elif match["quoted"]:
            yield atom(match[0][1:-1]), column
        elif lower in _SPELLINGS or not word:
            yield _SPELLINGS.get(lower, match[0]), column
        elif lower in ("true", "false") or word == "start" or (temporal and word == "last"):
            yield Formula(lower), column
        elif temporal and (operators := logic.temporal_operators(word)):
            yield from ((operator, column) for operator in operators)
        else:
            yield atom(word), column


def _tokens(text: str, *, temporal: bool) -> list[Token]:
    """The tokens of a well-formed text, in which ``becomes(…)`` is already one operand."""
    tokens: list[Token] = []
    # For the whole text and each open bracket: its column, its first token, its depth, its open chains.
    brackets: list[tuple[int, int, int, set[Token]]] = [(0, 0, 0, set())]
    wants_operand, depth = True, 0
    most_symbols, most_depth = limit("symbols"), limit("levels of nesting")
    for count, (token, column) in enumerate(_scan(text, temporal)):
        if count >= most_symbols or depth > most_depth:
            raise too_many("symbols" if count >= most_symbols else "levels of nesting")
        if wants_operand:
            if token == "(":
                depth += not (tokens and tokens[-1] in _PREFIXES)
                brackets.append((column, len(tokens), depth, set()))
            elif token in _PREFIXES:
                depth += max(1, token.high) if isinstance(token, _Bounded) else 1
            elif isinstance(token, Formula):
                wants_operand = False
            else:
                raise _syntax_error(text, column, "expected an atom or '('")
        elif token == ")" and len(brackets) > 1:
            opened, first, _, _ = brackets.pop()
            if first and tokens[first - 1] == "becomes":
                inside = tokens[first + 1 :]
                if any(each in logic.FUTURE + logic.PAST or each == logic.LAST for each in inside):
                    raise _syntax_error(
                        text, opened, "becomes(…) takes a condition, with no temporal operator"
                    )
                tokens[first - 1 :] = [Formula("becomes", (_boolean(inside),))]
                continue
        elif token in _INFIXES:
            _, _, depth, chains = brackets[-1]
            if token in chains and token != "S":
                raise _syntax_error(text, column, f"a chain of {token!r} is ambiguous without brackets")
            if token == "P" and "S" in chains:  # which the grammar has no rule for
                raise _syntax_error(text, column, "'P' after 'S' needs brackets")
            if token in logic.CONNECTIVES:
                chains -= {"S", "->"} if token == "<->" else {"S"}
            if token in ("->", "<->", "S"):
                chains.add(token)
            wants_operand = True
        elif token == ")":
            raise _syntax_error(text, column, "this bracket closes nothing")
        else:
            names = [each.name for each in (tokens[-1], token) if isinstance(each, Formula) and each.name]
            misplaced = any(map(logic.temporal_operators, names)) and not temporal
            hint = f" ({_MISPLACED})" if misplaced else ""
            raise _syntax_error(text, column, f"expected an operator such as '&' or '|'{hint}")
        tokens.append(token)
    if wants_operand:
        raise _syntax_error(text, len(text.rstrip()), "expected an atom or '(' before the end")
    if len(brackets) > 1:
        raise _syntax_error(text, brackets[-1][0], "this bracket is never closed")
    return tokens


def _syntax_error(text: str, column: int, cause: str) -> InputError:
    left = max(0, column - 50)
    line = re.sub(r"\s", " ", text[left : column + 40])
    return InputError(f"syntax error at column {column + 1}: {cause}\n  {line}\n  {' ' * (column - left)}^")
