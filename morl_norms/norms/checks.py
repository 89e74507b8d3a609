"""Checks of single values that users give to norms, permissions and machines."""

import sys
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from morl_norms.errors import InputError, unknown


def text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f'{what} must be text, such as "a & !b", got {value!r}')
    return value


def whole(what: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number, at least {least}, got {value!r}")
    return int(value)


def finite(what: str, value: Any) -> float:
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and abs(value) <= sys.float_info.max):
        raise InputError(f"{what} must be a finite number, got {value!r}")
    return float(value)


def choice(what: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(unknown(what, str(value), choices))


def listed(what: str, values: object) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list, got {values!r}")
    return list(values)


def norm_names(what: str, value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else [] if value is None else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{what} must be a list of norms' names, got {value!r}")
    return tuple(dict.fromkeys(names))
