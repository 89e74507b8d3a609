"""Mutable values as hashable ones, from which they can be made again with the same parts shared."""

import copy
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from morl_norms.environment.failures import NoModel
from morl_norms.environment.streams import Generator


class Absent:
    """In place of an attribute that is not there."""


ATOMS = frozenset([type(None), bool, int, float, complex, str, bytes, range, *np.sctypeDict.values()]) - {
    np.void,
    np.object_,
}
_Memo = dict[int, int]


def is_atom(value: Any) -> bool:
    """Whether a value cannot change."""
    return type(value) in ATOMS or isinstance(value, Enum | type | Fraction | Decimal | PurePath | np.dtype)


def slots_of(kind: type) -> tuple[str, ...]:
    if not hasattr(kind, "__slots__"):
        return ()
    declared = [vars(each).get("__slots__", ()) for each in kind.__mro__]
    names = [name for slots in declared for name in ([slots] if isinstance(slots, str) else slots)]
    return tuple(name for name in names if not name.startswith("__"))


@cache
def _is_plain(kind: type) -> bool:
    """Whether all that an instance holds is in its attributes."""
    return (
        all(each is object or isinstance(vars(each).get("__module__"), str) for each in kind.__mro__)
        and kind.__new__ is object.__new__
    )


class _Frozen(tuple[Any, ...]):
    """The function that thaws it, and then that function's arguments."""

    __slots__ = ()


class Freezer:
    def __init__(
        self,
        fixed: Mapping[int, Any],
        meet: Callable[[Any], None],
        summaries: Mapping[str, Callable[[Any], Any]],
    ) -> None:
        """What is ``fixed`` is referred to. ``meet`` is told of any other class or function.

        An attribute that has a summary is frozen as that.
        """
        self._fixed, self._meet, self._summaries = fixed, meet, summaries
        self._kept: list[Any] = []
        self.memo: _Memo = {}
        """The identities of the mutable objects in what was frozen last."""

    def attributes(self, names: Any, values: Any, memo: _Memo | None = None) -> tuple[Any, ...]:
        if memo is None:
            memo = self.memo = {}
            self._kept = []
        if summaries := self._summaries:
            values = [
                summaries[name](each) if name in summaries and each is not Absent else each
                for name, each in zip(names, values, strict=True)
            ]
            self._kept.append(values)  # so that no later object has the identity of one of these
        return self._all(values, memo)

    def _all(self, values: Any, memo: _Memo) -> tuple[Any, ...]:
        if ATOMS.issuperset(map(type, values)):
            return tuple(values)
        return tuple([each if type(each) in ATOMS else self._one(each, memo) for each in values])

    def _one(self, value: Any, memo: _Memo) -> Any:
        kind: Any = type(value)
        if kind is tuple:
            items = self._all(value, memo)
            return _Frozen((_tuple, items)) if _Frozen in map(type, items) else items
        if kind is frozenset and all(map(_is_immutable, value)):
            return value
        if id(value) in self._fixed and not isinstance(value, tuple):
            return _Frozen((_fixed, id(value)))
        if id(value) in memo:
            return _Frozen((_earlier, memo[id(value)]))
        if kind is np.ndarray and value.dtype != object:
            if isinstance(base := value.base, np.ndarray):
                if not base.flags.c_contiguous:
                    raise NoModel("its state has a view of an array that is not in C order; keep a copy")
                offset = value.ctypes.data - base.ctypes.data
                return _Frozen(
                    (_view, self._one(base, memo), value.shape, value.dtype, offset, value.strides)
                )
            memo[id(value)] = len(memo)
            return _Frozen((_array, value.shape, value.dtype, value.tobytes()))
        if kind is list or kind is dict:
            memo[id(value)] = len(memo)
            return _Frozen(
                (_list, self._all(value, memo))
                if kind is list
                else (_dict, self._all(value, memo), self._all(value.values(), memo))
            )
        return self._other(value, kind, memo)

    def _other(self, value: Any, kind: Any, memo: _Memo) -> Any:
        if id(code := value if kind in (FunctionType, type) else kind) not in self._fixed and not getattr(
            code, "__closure__", None
        ):
            self._meet(code)
        if is_atom(value) or kind is ModuleType or (kind is FunctionType and not value.__closure__):
            return value
        if kind is MethodType:
            return _Frozen((_method, value.__func__, self._one(value.__self__, memo)))
        if issubclass(kind, Generator):
            raise NoModel("it keeps a generator with a class or a seed of its own; draw from self.np_random")
        if issubclass(kind, tuple) and hasattr(kind, "_make"):
            return _Frozen((_named, kind, self._all(value, memo)))
        memo[id(value)] = len(memo)
        if kind is set and all(map(_is_immutable, value)):
            return _Frozen((_set, frozenset(value)))
        if _is_plain(kind) and kind.__reduce_ex__ is object.__reduce_ex__:
            names = (*getattr(value, "__dict__", ()), *slots_of(kind))
            return _Frozen(
                (
                    _object,
                    kind,
                    names,
                    self.attributes(names, [getattr(value, name, Absent) for name in names], memo),
                )
            )
        try:
            if kind in (FunctionType, BuiltinFunctionType):
                raise TypeError
            make, arguments, *rest = (*value.__reduce_ex__(4), None, None, None)[:5]
        except TypeError:
            raise NoModel(
                f"its state has a {kind.__name__}, which cannot be saved and restored; keep plain values"
            ) from None
        self._kept.append(parts := [arguments, rest[0], list(rest[1] or ()), list(rest[2] or ())])
        return _Frozen((_reduced, make, self._all(parts, memo)))

    def thawed(self, frozen: tuple[Any, ...]) -> list[Any]:
        return _each(frozen, _Made(self._fixed))


def _is_immutable(value: Any) -> bool:
    return is_atom(value) or (isinstance(value, tuple | frozenset) and all(map(_is_immutable, value)))


class _Made(list[Any]):
    """The mutable objects that have been thawed, in the order in which they were frozen."""

    def __init__(self, fixed: Mapping[int, Any]) -> None:
        self.fixed = fixed


def _each(items: Any, made: _Made) -> list[Any]:
    return [item[0](made, *item[1:]) if type(item) is _Frozen else item for item in items]


def _fixed(made: _Made, identity: int) -> Any:
    return made.fixed[identity]


def _earlier(made: _Made, number: int) -> Any:
    return made[number]


def _tuple(made: _Made, items: Any) -> Any:
    return tuple(_each(items, made))


def _named(made: _Made, kind: Any, items: Any) -> Any:
    return kind._make(_each(items, made))


def _method(made: _Made, function: Any, owner: Any) -> Any:
    return MethodType(function, *_each([owner], made))


def _array(made: _Made, shape: Any, dtype: Any, data: bytes) -> Any:
    made.append(array := np.ndarray(shape, dtype, bytearray(data)))
    return array


def _view(made: _Made, base: Any, shape: Any, dtype: Any, offset: int, strides: Any) -> Any:
    return np.ndarray(shape, dtype, _each([base], made)[0], offset, strides)


def _list(made: _Made, items: Any) -> Any:
    made.append(value := list[Any]())
    value += _each(items, made)
    return value


def _dict(made: _Made, keys: Any, items: Any) -> Any:
    made.append(value := dict[Any, Any]())
    value.update(zip(_each(keys, made), _each(items, made), strict=True))
    return value


def _set(made: _Made, items: Any) -> Any:
    made.append(value := set(items))
    return value


def _object(made: _Made, kind: Any, names: Any, items: Any) -> Any:
    made.append(value := object.__new__(kind))
    for name, item in zip(names, _each(items, made), strict=True):
        if item is not Absent:
            object.__setattr__(value, name, item)
    return value


def _reduced(made: _Made, make: Any, parts: Any) -> Any:
    """By the protocol of pickle, which ``copy`` carries out."""
    made.append(None)
    place, (arguments, state, items, pairs) = len(made) - 1, _each(parts, made)
    recipe = type(
        "Recipe", (), {"__reduce_ex__": lambda *_: (make, arguments, state, iter(items), iter(pairs))}
    )
    made[place] = copy.copy(recipe())
    return made[place]
