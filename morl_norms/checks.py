"""Checks of the single values that users give. Each returns the value, or says what is wrong with it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from sys import float_info
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.errors import InputError, unknown

LARGEST = 2**31 - 2**24
"""States, outcomes and steps are numbered in 32 bits."""
UNBOUNDED = 2**63 - 1


def real(what: str, value: Any, bounds: str = "", within: Callable[[float], bool] = lambda _: True) -> float:
    """A finite number that is ``within`` the ``bounds``."""
    number: Any = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(number, Real) and not isinstance(number, bool)
    if not (is_number and abs(number) <= float_info.max and within(float(number))):
        kind = f"number {bounds}" if bounds else "finite number"
        raise InputError(f"{what} must be a {kind}, got {number!r}")
    return float(number)


def not_negative(what: str, value: Any) -> float:
    return real(what, value, "that is finite and at least 0", lambda number: number >= 0)


def whole(what: str, value: Any, least: int = 1, most: int = LARGEST) -> int:
    if isinstance(value, float) and value.is_integer():  # such as 5e7
        value = int(value)
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and least <= value <= most):
        ceiling = f" to {most:,}" if most < UNBOUNDED or (is_whole and value > most) else ""
        raise InputError(f"{what} must be a whole number from {least}{ceiling}, got {value!r}")
    return int(value)


def optional_whole(what: str, value: Any, least: int = 1, most: int = LARGEST) -> int | None:
    return None if value is None else whole(what, value, least, most)


def counted(what: str, value: Any) -> int | None:
    """A number of steps or episodes, or a seed: a whole number from 0, or ``None``."""
    return optional_whole(what, value, 0, UNBOUNDED)


def named_numbers(
    what: str, given: Any, names: Sequence[str], aliases: Mapping[str, str] | None = None, signed: bool = True
) -> NDArray[np.float64]:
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
        number = (real if signed else not_negative)(f"{what}: {key!r}", value)
        if (other := values.setdefault(known[key], number)) != number:
            raise InputError(
                f"{what}: the norms of {known[key]!r} share one weight, got {other:g} and {number:g}"
            )
    if lacking := [name for name in names if name not in values]:
        raise InputError(f"{what}: none is given for {', '.join(map(repr, lacking))}")
    return np.array([values[name] for name in names], np.float64)


def flag(what: str, value: Any) -> bool:
    """True or false, also as 1 or 0. Python would take a cost of 0.2, a NaN or the word "no" for true."""
    if type(value) is bool:
        return value
    single = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
    if not (isinstance(single, Real) and single in (0, 1)):
        raise InputError(f"{what} must be true or false, got {value!r:.80}")
    return bool(single)


def action_flags(mask: Any, n_actions: int) -> NDArray[np.bool_]:
    """An action mask, as a new array. A list of actions, or of 0 and -inf to add to logits, is not one."""
    flags = np.array(mask).ravel()
    if len(flags) != n_actions or (flags.dtype != np.bool_ and not {0, 1}.issuperset(flags.tolist())):
        raise InputError(f"an action mask needs {n_actions} flags, each true or false, got {mask!r:.80}")
    return flags.astype(np.bool_, copy=False)


def text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f'{what} must be text, such as "a & !b", got {value!r}')
    return value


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


def name_list(what: str, names: Any) -> tuple[str, ...]:
    """Declared names, checked to be distinct strings."""
    if names is None:
        return ()
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [None]
    if not all(isinstance(name, str) and name.strip() for name in listed):
        raise InputError(f"{what} must be a list of names, got {names!r}")
    stripped = tuple(str(name).strip() for name in listed)
    if len(set(stripped)) < len(stripped):
        raise InputError(f"{what} lists {next(n for n in stripped if stripped.count(n) > 1)!r} twice")
    return stripped
