"""Checks of the numbers that a problem is given."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from sys import float_info
from typing import Any

import numpy as np

from morl_norms.errors import InputError, unknown
from morl_norms.planning.model import Floats


def real(what: str, value: Any, bounds: str, within: Callable[[float], bool]) -> float:
    """A finite number that is ``within`` the ``bounds``."""
    number = value.item() if isinstance(value, np.generic) else value
    finite = isinstance(number, Real) and not isinstance(number, bool) and abs(number) <= float_info.max  # type: ignore[operator]
    if not finite or not within(float(number)):
        raise InputError(f"{what} must be a number {bounds}, got {number!r}")
    return float(number)


def whole(what: str, value: Any, most: int) -> int:
    if isinstance(value, float) and value.is_integer():  # such as 5e7
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{what} must be a whole number from 1 to {most:,}, got {value!r}")
    return int(value)


def named_numbers(
    what: str, given: Any, names: Sequence[str], aliases: Mapping[str, str] | None = None, signed: bool = True
) -> Floats:
    """One number for each of ``names``, from a list in that order or a mapping, which may use ``aliases``."""
    if not isinstance(given, Mapping):
        if isinstance(given, str | set) or not np.iterable(given) or len(listed := list(given)) != len(names):
            raise InputError(f"{what} needs one number for each of {list(names)}, got {given!r}")
        given = dict(zip(names, listed, strict=True))
    known = {**(aliases or {}), **{name: name for name in names}}
    values: dict[str, float] = {}
    for key, value in given.items():
        if key not in known:
            raise InputError(f"{what}: {unknown('name', str(key), known)}")
        bounds = "that is finite" if signed else "that is finite and at least 0"
        number = real(f"{what}: {key!r}", value, bounds, lambda x: signed or x >= 0)
        if (other := values.setdefault(known[key], number)) != number:
            raise InputError(
                f"{what}: the norms of {known[key]!r} share one weight, got {other:g} and {number:g}"
            )
    if lacking := [name for name in names if name not in values]:
        raise InputError(f"{what}: none is given for {', '.join(map(repr, lacking))}")
    return np.array([values[name] for name in names], np.float64)
