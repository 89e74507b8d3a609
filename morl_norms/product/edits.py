"""Noticing edits to an environment or its labels after its table was read, which would outdate results."""

from collections.abc import Collection
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.product.environments import Env
from morl_norms.product.table import BaseTable
from morl_norms.product.toy_text import entries, has_toy_text_table


def numbers_of(env: Env) -> dict[str, Any]:
    """The public attributes that are plain numbers. Those that no step changes are settings."""
    plain = int | float | np.number
    return {k: v for k, v in vars(env.unwrapped).items() if isinstance(v, plain) and k[0] != "_" and v == v}


class Settings:
    """What a table rests on: ``P``, its starts, and the attributes in ``names``."""

    def __init__(self, env: Env, names: Collection[str]) -> None:
        self._env, self._names = env.unwrapped, names
        self._then = self._now()

    def _now(self) -> dict[str, Any]:
        env: Any = self._env
        found: dict[str, Any] = {
            name: value for name, value in numbers_of(env).items() if name in self._names
        }
        if has_toy_text_table(env):
            rows = (listed for _, row in entries(env.P) for _, listed in entries(row))
            found["P"] = [tuple(outcome) for listed in rows for outcome in listed]
            found["initial_state_distrib"] = np.ravel(getattr(env, "initial_state_distrib", ())).tolist()
        return found

    def check(self) -> None:
        now = self._now()
        for name, value in self._then.items():
            try:
                same = now.get(name) == value
            except ValueError:  # a vector reward was replaced
                same = False
            if not same:
                raise InputError(
                    f"the environment's {name} was changed after the problem read its table; "
                    "make a new Problem"
                )


def check_atoms(then: BaseTable, now: BaseTable) -> None:
    before, after = ({**table.labels, **table.events} for table in (then, now))
    for name in sorted({*before, *after}):
        if not np.array_equal(before.get(name, ()), after.get(name, ())):
            raise InputError(
                f"{name!r} no longer holds where it did when the problem read its table, so its function or "
                "what that reads was changed; make a new Problem"
            )
