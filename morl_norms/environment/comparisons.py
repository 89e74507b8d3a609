"""Comparisons such as ``info.distance < 1.5``. Python's parser reads them, and ``eval`` never sees them."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from morl_norms.errors import InputError, unknown

MAX_LENGTH = 2000
MAX_DEPTH = 100

Term = Callable[[Sequence[Any]], Any]

_SPELLINGS = {"&&": " and ", "&": " and ", "||": " or ", "|": " or ", "!": " not ", "~": " not "}
_TOKENS = re.compile(r"""'[^']*'|"[^"]*"|!=|&&?|\|\|?|[!~]|\s""")


class MissingEntry(InputError):
    """A comparison reads a key that its dictionary does not have."""


def _plain(value: Any) -> Any:
    """Arrays and tuples as lists, so that they compare as wholes; a lone number as itself."""
    if isinstance(value, np.ndarray | np.generic):
        return value.item() if value.size == 1 else value.tolist()
    return [_plain(part) for part in value] if isinstance(value, tuple | list) else value


def _number(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        # Kept in its own precision, in which a single-precision 0.1 equals the written 0.1.
        value = value.ravel()[0] if value.dtype.kind == "f" else value.item()
    if not isinstance(value, int | float | np.floating):
        raise TypeError(f"{value!r} is not one number")
    if value != value:
        raise ValueError("a value is NaN")
    return value


def _equal(left: Any, right: Any) -> bool:
    a, b = _plain(left), _plain(right)
    if a is None or b is None:
        return a is b
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return all(map(_equal, left, right, strict=True))
    if isinstance(a, str) and isinstance(b, str):
        return a == b
    if isinstance(a, str | list) or isinstance(b, str | list):
        raise TypeError(f"{a!r} can never equal {b!r}")
    return bool(operator.eq(_number(left), _number(right)))


def _among(item: Any, group: Any) -> bool:
    return item in group if isinstance(group, str | Mapping) else any(_equal(item, x) for x in group)


def _truth(value: Any) -> bool:
    if _number(value) not in (0, 1):
        raise TypeError(f"{value!r} is neither true nor false; compare it with something")
    return bool(value)


def entry_of(whole: Any, key: Any) -> Any:
    if isinstance(whole, Mapping):
        if key not in whole:
            raise MissingEntry(unknown("key", str(key), map(str, whole)))
    elif isinstance(key, str) or not isinstance(whole, np.ndarray | Sequence):
        raise TypeError(f"{whole!r} has no entry {key!r}")
    return whole[tuple(key) if isinstance(key, list) else key]


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda left, right: function(_number(left), _number(right))


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: _equal,
    ast.NotEq: lambda a, b: not _equal(a, b),
    ast.In: _among,
    ast.NotIn: lambda a, b: not _among(a, b),
    ast.Not: lambda a: not _truth(a),
    ast.Lt: _numeric(operator.lt),
    ast.LtE: _numeric(operator.le),
    ast.Gt: _numeric(operator.gt),
    ast.GtE: _numeric(operator.ge),
    ast.Add: _numeric(operator.add),
    ast.Sub: _numeric(operator.sub),
    ast.Mult: _numeric(operator.mul),
    ast.Div: _numeric(operator.truediv),
    ast.FloorDiv: _numeric(operator.floordiv),
    ast.Mod: _numeric(operator.mod),
    ast.USub: lambda a: -_number(a),
}


def _term(node: ast.expr, variables: tuple[str, ...], depth: int) -> Term:
    if depth > MAX_DEPTH:
        raise InputError(f"it is nested more than {MAX_DEPTH} deep; use a function")

    def terms(*nodes: ast.expr) -> list[Term]:
        return [_term(part, variables, depth + 1) for part in nodes]

    def applied(function: Callable[..., Any], *nodes: ast.expr) -> Term:
        parts = terms(*nodes)
        return lambda values: function(*[part(values) for part in parts])

    match node:
        case ast.Constant(value=int() | float() | str() | None as constant):
            return lambda values: constant
        case ast.Name(id="true" | "false" as word):
            return lambda values: word == "true"
        case ast.Name(id=name):
            if name not in variables:
                raise InputError(unknown("variable", name, variables))
            return operator.itemgetter(variables.index(name))
        case ast.Attribute(value=whole, attr=key):
            return applied(entry_of, whole, ast.Constant(key))
        case ast.Subscript(value=whole, slice=index):
            return applied(entry_of, whole, index)
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return applied(lambda *parts: list(parts), *items)
        case ast.Call(func=ast.Name(id="abs"), args=[argument], keywords=[]):
            return applied(lambda a: abs(_number(a)), argument)
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_] as arguments, keywords=[]):
            extreme = min if name == "min" else max
            return applied(lambda *parts: extreme(map(_number, parts)), *arguments)
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return applied(_OPERATORS[type(op)], operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return applied(_OPERATORS[type(op)], left, right)
        case ast.BoolOp(op=joiner, values=operands):
            join, parts = all if isinstance(joiner, ast.And) else any, terms(*operands)
            return lambda values: join(_truth(part(values)) for part in parts)
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _OPERATORS for op in ops):
            pairs = zip(ops, [left, *rest], rest, strict=False)
            links = [applied(_OPERATORS[type(op)], a, b) for op, a, b in pairs]
            return links[0] if len(links) == 1 else lambda values: all(link(values) for link in links)
    raise InputError(
        "only numbers, entries, arithmetic, abs, min, max, comparisons, in, and, or and not are allowed"
    )


@lru_cache(maxsize=1024)
def syntax_tree(text: str) -> ast.expr:
    python = _TOKENS.sub(lambda m: " " if m[0].isspace() else _SPELLINGS.get(m[0], m[0]), text)
    return ast.parse(python.strip(), mode="eval").body


@lru_cache(maxsize=1024)
def _parse(text: str, variables: tuple[str, ...]) -> tuple[Term, frozenset[str]]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH} characters; use a list or a function")
    try:
        tree = syntax_tree(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        hint = "; write == to compare" if re.search(r"(?<![<>=!])=(?!=)", text) else ""
        raise InputError(f"{getattr(error, 'msg', error)}{hint}") from None
    term = _term(tree, variables, 0)
    reads = frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name)) & set(variables)
    if not reads:
        raise InputError(f"it reads none of {', '.join(variables)}")
    return term, reads


@dataclass(frozen=True)
class Expression:
    """A parsed number, to be called with one value for each of its variables."""

    place: str
    text: str
    variables: tuple[str, ...]

    def __post_init__(self) -> None:
        try:
            _parse(self.text, self.variables)
        except InputError as error:
            raise InputError(f"{self.place}: cannot read {self.text[:200]!r}: {error}") from None

    @property
    def reads(self) -> frozenset[str]:
        return _parse(self.text, self.variables)[1]

    def _checked(self, value: Any) -> Any:
        return _number(value)

    def __call__(self, *values: Any) -> Any:
        try:
            return self._checked(_parse(self.text, self.variables)[0](values))
        except (TypeError, ValueError, LookupError, ArithmeticError) as error:
            kind = MissingEntry if isinstance(error, MissingEntry) else InputError
            raise kind(f"{self.place}: in {self.text!r}: {error}") from None


class Comparison(Expression):
    """An expression that is true or false."""

    def _checked(self, value: Any) -> bool:
        return _truth(value)
