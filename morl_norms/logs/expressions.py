"""The arithmetic of comparisons, on whole columns.

It only sorts steps into groups that a comparison cannot tell apart. The comparison itself then judges one
step of each group, so its meaning and its errors are those of the live product.
"""

import ast
import operator
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from morl_norms.environment.comparisons import syntax_tree
from morl_norms.logs.columns import Cells, Column
from morl_norms.logs.grouping import Array, grouped

Variables = Mapping[str, Column]

_EXACT = 2**53
"""Below this, floats hold whole numbers as Python's integers do."""
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_RELATIONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def deciding(text: str, variables: Variables) -> Iterator[Array]:
    """Codes such that the comparison gives the same on steps that agree in all of them."""
    return _deciding(syntax_tree(text), variables)


def numbers(text: str, variables: Variables) -> tuple[Array, Array]:
    """An expression's value on each step, and a code that is 0 where that value can be relied on.

    The other steps need the expression itself, which gives the same on those with the same code.
    """
    return _numbers(syntax_tree(text), variables)


def _deciding(node: ast.expr, variables: Variables) -> Iterator[Array]:
    match node:
        case ast.BoolOp(values=operands):
            for operand in operands:
                yield from _deciding(operand, variables)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield from _deciding(operand, variables)
        case _:
            values, doubts = _numbers(node, variables)
            yield np.where(doubts, doubts + 2, np.where(values == 0, 0, np.where(values == 1, 1, 2)))


def _numbers(node: ast.expr, variables: Variables) -> tuple[Array, Array]:
    n = len(next(iter(variables.values())).filled)
    doubtful, values, codes = np.zeros(n, bool), np.zeros(n), np.zeros(n, np.intp)
    try:
        with np.errstate(all="ignore"):
            values[:] = _value(node, variables, doubtful)
    except _NotNumbers, ArithmeticError:
        doubtful[:] = True
    if len(rows := np.flatnonzero(doubtful)):
        read = [column.take(rows).codes() for column in _read(node, variables)]
        codes[rows] = grouped(codes[rows], *read)[1] + 1
    return values, codes


class _NotNumbers(Exception):
    """NumPy cannot be trusted to give what the expression would."""


def _value(node: ast.expr, variables: Variables, doubtful: Array) -> Any:
    """Marks the ``doubtful`` steps, on which a value is missing or the arithmetic may differ."""

    def applied(function: Any, *nodes: ast.expr) -> Any:
        operands = [_value(each, variables, doubtful) for each in nodes]
        if len({each.dtype for each in operands if isinstance(each, np.ndarray)}) > 1:
            raise _NotNumbers  # the precision would depend on whether a value is Python's or NumPy's
        return function(*operands)

    match node:
        case ast.Constant(value=int() | float() as constant) if abs(constant) < _EXACT:
            return constant
        case ast.Name(id="true" | "false" as word):
            return word == "true"
        case ast.Call(func=ast.Name(id="abs"), args=[argument]):
            return applied(abs, argument)
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=arguments):
            return applied(partial(_extreme, np.minimum if name == "min" else np.maximum), *arguments)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, variables, doubtful)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            result = applied(_ARITHMETIC[type(op)], left, right)
            doubtful |= np.logical_not(abs(result) < _EXACT)
            return result
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _RELATIONS for op in ops):
            links = zip(ops, [left, *rest], rest, strict=False)
            holds = np.ones(len(doubtful))
            for relation, first, second in links:
                holds *= applied(_RELATIONS[type(relation)], first, second)
            return holds
    if (column := _column(node, variables)) is None:
        raise _NotNumbers
    values = _floats(column)
    doubtful |= ~(column.filled & (np.abs(values) < _EXACT))
    return values


def _extreme(choose: Any, *operands: Any) -> Any:
    result = reduce(choose, operands)
    constants = [each for each in operands if not isinstance(each, np.ndarray)]
    if len(constants) == len(operands) or (result.dtype != float and any(constants)):
        raise _NotNumbers  # NumPy would change the constant's precision
    return result


def _floats(column: Column) -> Array:
    if not isinstance(column, Cells):
        raise _NotNumbers
    if column.values.dtype == object:
        kinds = set(map(type, column.values))
        is_one_float = len(kinds) == 1 and issubclass(next(iter(kinds)), np.floating)
        if not (is_one_float or kinds <= {int, float, bool, np.float64, np.int64, np.bool_}):
            raise _NotNumbers
    values = column.array()
    if values is None or values.size != len(values):
        raise _NotNumbers
    return values.ravel() if values.dtype.kind == "f" else values.ravel().astype(float)


def _column(node: ast.AST, variables: Variables) -> Column | None:
    """The column of a variable, or of an entry such as ``info.gap[0]``."""
    key: Any
    match node:
        case ast.Name(id=name):
            return variables.get(name)
        case ast.Attribute(value=whole, attr=key):
            pass
        case ast.Subscript(value=whole, slice=ast.Constant(value=key)) if type(key) in (int, str):
            pass
        case ast.Subscript(value=whole, slice=ast.UnaryOp(ast.USub(), ast.Constant(value=int(back)))):
            key = -back
        case _:
            return None
    column = _column(whole, variables)
    return None if column is None else column.entry(key)


def _read(node: ast.AST, variables: Variables) -> Iterator[Column]:
    if (column := _column(node, variables)) is not None:
        yield column
    else:
        for child in ast.iter_child_nodes(node):
            yield from _read(child, variables)
