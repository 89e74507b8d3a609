"""What a user's function does and reads, as far as its byte code shows, for fingerprints."""

import dis
import os
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

_STOCK = ("builtins", "typing", "abc", "gymnasium", "mo_gymnasium", "morl_norms", "morl_norms_envs", "numpy")
_CHANGES = {"append", "add", "extend", "update", "setdefault", "pop", "remove", "discard", "clear", "fill"}
_CALLING = ("LOAD_FAST", "KW_NAMES", "BUILD_", "DICT_MERGE", "PUSH_NULL", "PRECALL", "CALL", "RETURN_VALUE")


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """Those of nested functions and comprehensions too."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def logic(function: Any) -> list[str]:
    """Byte code differs between releases, so a function is known by its names, constants and operators."""
    words = []
    for each in _instructions(function.__code__):
        if each.opcode in dis.hasname or each.opcode in dis.hascompare:
            words.append(str(each.argval))
        elif each.opcode in dis.hasconst or each.opname == "LOAD_SMALL_INT":
            if isinstance(each.argval, frozenset):
                words += sorted(map(repr, each.argval))
            elif isinstance(each.argval, int | float | str | tuple):
                words.append(repr(each.argval))
        elif each.opname in ("BINARY_OP", "CONTAINS_OP", "IS_OP", "UNARY_NOT", "UNARY_NEGATIVE"):
            words += [f"{each.opname} {each.arg}"] * (each.argrepr != "[]")
        elif each.opname.endswith(("IF_TRUE", "IF_FALSE")):
            words.append(each.opname.rpartition("IF_")[2])
    return words


def unchanged(values: Mapping[str, Any], functions: list[Any]) -> dict[str, Any]:
    """The values that are settings, and not state which these functions assign or may change in place."""
    changed = set()
    for function in functions:
        recent: list[str] = []
        for each in _instructions(function.__code__):
            if each.starts_line:
                recent = []
            if each.opname in ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF"):
                changed.add(each.argval)
            elif each.opname == "STORE_SUBSCR" or (isinstance(each.argval, str) and each.argval in _CHANGES):
                changed.update(recent)
            elif isinstance(each.argval, str):
                recent.append(each.argval)
    return {name: value for name, value in values.items() if name not in changed}


def read_by(function: Any) -> list[Any]:
    """The defaults, enclosed variables and globals of a function of the user's."""
    if is_stock(function):
        return []
    code = function.__code__
    used = {each.argval for each in _instructions(code) if each.opname == "LOAD_GLOBAL"}
    values = {name: function.__globals__[name] for name in used & function.__globals__.keys()}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    # A file that the code names may be its log, so neither its contents nor its folder count.
    paths = {name: value for name, value in values.items() if isinstance(value, str | os.PathLike)}
    values |= {name: f"<{os.path.basename(path)}>" for name, path in paths.items() if _is_path(path)}
    return [function.__defaults__, function.__kwdefaults__, unchanged(values, [function])]


def _is_path(text: Any) -> bool:
    return os.path.isabs(text) or bool(os.path.splitext(text)[1])


def is_stock(thing: Any) -> bool:
    return (thing.__module__ or "").partition(".")[0] in _STOCK


def forwards(method: Any) -> bool:
    """Whether a method's only return is that of a call of its namesake, with its own arguments."""
    if not hasattr(method, "__code__"):
        return False
    steps = list(dis.get_instructions(method))
    names = [each.opname for each in steps]
    calls = [place for place, each in enumerate(steps) if each.argval == method.__name__]
    if len(calls) != 1 or "STORE_FAST" in names or sum(name.startswith("RETURN") for name in names) != 1:
        return False
    rest = steps[calls[0] + 1 :]
    return all(each.opname.startswith(_CALLING) or isinstance(each.argval, tuple) for each in rest)
