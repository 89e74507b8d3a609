"""What the syntax tree of a function's source says about it."""

import ast
import linecache
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

_Definition = ast.FunctionDef | ast.Lambda
_MUTATORS = {"append", "add", "extend", "update", "setdefault", "pop", "remove", "discard", "clear", "fill"}
CALLED = "()"
"""Ends a write by a method such as ``update``, which need not change anything but a container."""


@dataclass(frozen=True)
class Syntax:
    outline: str
    """The tree without comments, layout, docstrings and annotations, and with its local names numbered."""
    names: frozenset[str]
    """The variables that it takes from outside."""
    attributes: frozenset[str]
    texts: tuple[str, ...]
    imports: tuple[str, ...]
    writes: frozenset[tuple[str, ...]]
    """What it assigns or changes in place: ``self.log["steps"] += 1`` gives ``("self", "log", "steps")``."""
    forwards: bool
    """Whether it only returns, untouched, what its namesake makes of its own arguments."""


_pickled: dict[CodeType, Syntax | None] = {}


def outline(node: Any, local: dict[str, int] | None = None) -> Any:
    """A tree as lists. Empty fields are left out, since new releases of Python add some."""
    local = local or {}
    if isinstance(node, list):
        said = (each for each in node if not (isinstance(each, ast.Expr) and _text(each.value) is not None))
        return [outline(each, local) for each in said]
    if isinstance(node, ast.Name | ast.arg):
        name = node.id if isinstance(node, ast.Name) else node.arg
        return local.get(name, name)
    if isinstance(node, ast.Constant):
        return [repr(node.value)]
    if not isinstance(node, ast.AST):
        return node
    fields = [(k, v) for k, v in ast.iter_fields(node) if v and k not in ("annotation", "returns", "ctx")]
    return [type(node).__name__, *((key, outline(value, local)) for key, value in fields)]


def _text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


@lru_cache(maxsize=64)
def _definitions(source: str) -> dict[tuple[int, str], list[_Definition]]:
    """A file's functions by their first line and their name."""
    found: dict[tuple[int, str], list[_Definition]] = defaultdict(list)
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef):
                found[min([node.lineno, *(each.lineno for each in node.decorator_list)]), node.name].append(
                    node
                )
            elif isinstance(node, ast.Lambda):
                found[node.lineno, "<lambda>"].append(node)
    return found


def _spans(body: Any, code: CodeType) -> bool:
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    places = (place for place in code.co_positions() if place[3])
    return any(start <= (line, left) and (last, right) <= end for line, last, left, right in places)


def syntax_of(function: FunctionType) -> Syntax | None:
    """``None`` where there is no source, as after ``exec``."""
    code = function.__code__
    return _syntax(code, code.co_filename) or _pickled.get(code)


def keep_syntax(function: FunctionType) -> None:
    """Call it before pickling. The copy may not name its file, and replaces a script's own method."""
    _pickled[function.__code__] = syntax_of(function)


@lru_cache(maxsize=4096)
def _syntax(code: CodeType, file: str) -> Syntax | None:
    # It is remembered, so that a later edit of the file is not put down to the function that still runs.
    linecache.checkcache(file)
    found = _definitions("".join(linecache.getlines(file))).get((code.co_firstlineno, code.co_name), [])
    if len(found) > 1:  # lambdas on one line
        found = [each for each in found if _spans(each.body, code)]
    if not found:
        return None
    node = found[-1]
    body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
    nodes = [each for part in (node.args, *body) for each in ast.walk(part)]
    shared = {name for each in nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
    names = [each for each in nodes if isinstance(each, ast.Name)]
    bound = [each.arg for each in nodes if isinstance(each, ast.arg)]
    bound += [each.id for each in names if isinstance(each.ctx, ast.Store) and each.id not in shared]
    local = {name: number for number, name in enumerate(dict.fromkeys(bound))}
    writes = list(_writes(nodes))
    imports = [each.module or "" for each in nodes if isinstance(each, ast.ImportFrom)]
    imports += [each.name for each in nodes if isinstance(each, ast.alias)]
    return Syntax(
        outline=repr(outline([node.args, *body], local)),
        # A comprehension's variable may be named like a global, so only the function's own are left out.
        names=frozenset(each.id for each in names).difference(code.co_varnames, code.co_cellvars),
        attributes=frozenset(each.attr for each in nodes if isinstance(each, ast.Attribute)),
        texts=tuple(filter(None, map(_text, nodes))),
        imports=tuple(imports),
        writes=frozenset(each for each in writes if each[0] == "self" or each[0] not in local),
        forwards=_forwards(code.co_name, nodes, writes),
    )


def _writes(nodes: list[ast.AST]) -> Iterator[tuple[str, ...]]:
    for node in nodes:
        path: tuple[str, ...] = ()
        if (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and node.func.attr in _MUTATORS
        ):
            node, path = node.func.value, (CALLED,)
        elif not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            continue
        while isinstance(node, ast.Attribute | ast.Subscript):
            key = node.attr if isinstance(node, ast.Attribute) else _text(node.slice)
            path, node = (key, *path) if key else (), node.value
        if isinstance(node, ast.Name):
            yield node.id, *path


def _forwards(name: str, nodes: list[ast.AST], writes: list[tuple[str, ...]]) -> bool:
    calls = [each for each in nodes if isinstance(each, ast.Call) and getattr(each.func, "attr", "") == name]
    returns = [each.value for each in nodes if isinstance(each, ast.Return)]
    inward = [each for each in nodes if getattr(each, "attr", "") in ("env", "unwrapped", "set_wrapper_attr")]
    if len(calls) != 1 or len(returns) != 1 or len(inward) > 1:
        return False
    call = calls[0]
    given = [each.value if isinstance(each, ast.Starred) else each for each in call.args]
    given += [each.value for each in call.keywords]
    kept = [each.targets[0] for each in nodes if isinstance(each, ast.Assign) and each.value is call]
    results = [each for part in kept for each in ast.walk(part)]
    handed = {each.id for each in (*given, *results) if isinstance(each, ast.Name)}
    parameters = {each.arg for each in nodes if isinstance(each, ast.arg)}
    return (
        all(isinstance(each, ast.Name) and each.id in parameters for each in given)
        and outline(returns) == outline(kept or [call])
        and sum(each[0] in handed for each in writes) == len(list(_writes(results)))
    )


def enclosed(function: FunctionType) -> dict[str, Any]:
    """The variables of enclosing functions that it uses, as far as they are assigned yet."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells if not _is_empty(cell)}


def _is_empty(cell: CellType) -> bool:
    with suppress(ValueError):
        return cell.cell_contents is cell
    return True


def variables(function: FunctionType, syntax: Syntax | None) -> dict[str, Any]:
    """The globals and enclosed variables that it uses. Without source, those that pickling sends along."""
    scope = function.__globals__
    if syntax is None:
        cells = tuple(CellType() for _ in function.__closure__ or ())
        hollow = FunctionType(
            function.__code__, dict.fromkeys(scope) | {"__name__": "__main__"}, closure=cells
        )
        names = cloudpickle.loads(cloudpickle.dumps(hollow)).__globals__.keys()
    else:
        names = syntax.names
    used = {name: scope[name] for name in sorted(names) if name in scope} | enclosed(function)
    return {name: value for name, value in used.items() if not name.startswith("__")}
