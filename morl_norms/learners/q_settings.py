"""The ``settings`` of one-step Q-learning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from morl_norms.checks import real
from morl_norms.errors import InputError, located, unknown

OPTIMISTIC = "optimistic"


@dataclass(frozen=True)
class QSettings:
    """``None`` leaves a setting to the learner."""

    learning_rate: float | None = None
    epsilon: tuple[float, float, float] | None = None
    """Its first and last value, and the share of the budget over which it moves between them."""
    initial_value: float | str | None = None

    @classmethod
    def of(cls, given: Any) -> QSettings:
        if not isinstance(given, Mapping):
            raise InputError(f"settings must be a dictionary, got {given!r}")
        names = [each.name for each in fields(cls)]
        with located("settings"):
            if stray := [key for key in given if key not in names]:
                raise InputError(unknown("setting", str(stray[0]), names))
            rate, epsilon, first = map(given.get, names)
            if rate is not None:
                rate = real("learning_rate", rate, "above 0 and at most 1", lambda x: 0 < x <= 1)
            if first is not None and first != OPTIMISTIC:
                first = real("initial_value", first, f'or "{OPTIMISTIC}"', lambda x: True)
            return cls(rate, None if epsilon is None else _schedule(epsilon), first)


def _schedule(given: Any) -> tuple[float, float, float]:
    parts = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given, given]
    if len(parts) not in (2, 3):
        raise InputError(f"epsilon must be a number, (first, last) or (first, last, share), got {given!r}")
    first, last, share, *_ = (
        real("epsilon", each, "from 0 to 1", lambda x: 0 <= x <= 1) for each in (*parts, 1)
    )
    return first, last, share
