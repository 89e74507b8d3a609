"""Checking a list of outcomes, and compressing it into a table."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morl_norms.errors import InputError
from morl_norms.planning.accuracy import SETTLED, SINGLE
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.sources.table import BaseTable


def numbers(what: str, values: Any, dtype: type = np.float64) -> NDArray[Any]:
    """A user's array in the given type, which must hold its values."""
    try:
        given = np.asarray(values)
        if given.dtype.kind not in "biufO":
            raise ValueError(f"its type is {given.dtype}")
        with np.errstate(invalid="ignore"):
            array: NDArray[Any] = np.asarray(given, dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the model's {what} is no array of numbers: {error}") from error
    if dtype is not np.float64 and not np.can_cast(given.dtype, dtype) and (bad := array != given).any():
        wanted = "true or false" if dtype is np.bool_ else "a whole number below 2**31"
        raise InputError(f"the model's {what} holds {given[bad].flat[0]}, which is not {wanted}")
    return array


def _column(what: str, values: Any, dtype: type, length: int, per: str = "outcome") -> NDArray[Any]:
    array = numbers(what, values, dtype)
    if array.shape != (length,):
        raise InputError(f"the model's {what} needs one entry per {per} ({length}), got shape {array.shape}")
    return array


def _start(start: ArrayLike) -> Floats:
    chances = numbers("start", start)
    if chances.ndim != 1:
        raise InputError(f"the model's start needs one probability per state, got shape {chances.shape}")
    if (bad := np.flatnonzero(~(chances >= 0))).size:
        raise InputError(f"the model's start gives state {bad[0]} the probability {chances[bad[0]]}")
    if not abs(chances.sum() - 1) <= SINGLE:
        raise InputError(f"the model's start probabilities sum to {chances.sum():.9g}, not 1")
    return chances / chances.sum()


def _run_starts(*keys: Indices) -> Indices:
    """Where each run of equal keys begins, followed by the length."""
    changes = np.zeros(len(keys[0]) + 1, np.bool_)
    changes[[0, -1]] = True
    for key in keys:
        changes[1:-1] |= key[1:] != key[:-1]
    return np.flatnonzero(changes).astype(np.int32)


def table_from_outcomes(
    *,
    state: ArrayLike,
    action: ArrayLike,
    next_state: ArrayLike,
    probability: ArrayLike,
    reward: ArrayLike,
    terminated: ArrayLike,
    start: ArrayLike,
    labels: Mapping[str, ArrayLike] | None = None,
    events: Mapping[str, ArrayLike] | None = None,
    observations: NDArray[Any] | Sequence[Any] | None = None,
    carried_out: ArrayLike | None = None,
    action_names: Sequence[str] = (),
    reward_names: Sequence[str] = (),
    exact: bool = True,
    costs: Mapping[str, ArrayLike] | None = None,
) -> BaseTable:
    """Check a list of outcomes, in any order, and compress it. An action with no outcome is masked.

    ``start``, ``labels`` and ``observations`` have an entry per state, and the other arrays one per outcome.
    """
    chances = _start(start)
    n_states, n = len(chances), np.size(probability)
    if n == 0:
        raise InputError("the model has no transitions")
    source, chosen = _column("state", state, np.int32, n), _column("action", action, np.int32, n)
    target = _column("next_state", next_state, np.int32, n)
    carried = None if carried_out is None else _column("carried_out", carried_out, np.int32, n)
    chance = _column("probability", probability, np.float64, n)
    paid = numbers("reward", reward)
    if paid.ndim not in (1, 2) or len(paid) != n or not paid.size:
        raise InputError(f"the model's reward needs one entry per outcome ({n}), got shape {paid.shape}")
    paid = paid.reshape(n, -1)
    if observations is not None and len(observations) != n_states:
        raise InputError(f"the model has {n_states} states but {len(observations)} observations")

    def refuse(bad: Mask, cause: str, values: NDArray[Any], rows: Indices | None = None) -> None:
        if bad.any():
            first = int(bad.argmax())
            row = first if rows is None else rows[first]
            s, a = source[row], chosen[row]
            seen = observations[s] if observations is not None and 0 <= s < n_states else s
            place = f"state {s}" if str(seen) == str(s) else f"state {s} (observation {seen})"
            name = f" ({action_names[a]})" if 0 <= a < len(action_names) else ""
            raise InputError(f"the model, {place}, action {a}{name}: {cause.format(values[first].squeeze())}")

    for what, states in (("state", source), ("next state", target)):
        refuse((states < 0) | (states >= n_states), f"{what} {{}} is not among the {n_states} states", states)
    for actions in (chosen,) if carried is None else (chosen, carried):
        refuse((actions < 0) | (actions >= (len(action_names) or 2**31 - 1)), "no action {} exists", actions)
    refuse(~(chance >= 0), "a probability is {}", chance)
    refuse(~np.isfinite(paid).all(axis=1) & (chance > 0), "a reward is {}", paid)

    order: Any = slice(None)
    if ((source[1:] < source[:-1]) | ((source[1:] == source[:-1]) & (chosen[1:] < chosen[:-1]))).any():
        order = np.lexsort((chosen, source))
        source, chosen, chance = source[order], chosen[order], chance[order]
    first_outcome = _run_starts(source, chosen)
    sums = np.add.reduceat(chance, first_outcome[:-1])
    refuse(np.abs(sums - 1) > SINGLE, "probabilities sum to {:.9g}, not 1", sums, first_outcome)
    if np.abs(sums - 1).max() > SETTLED:
        chance = chance / np.repeat(sums, np.diff(first_outcome))
    if not (possible := chance > 0).all():
        order = np.arange(n)[order][possible]
        source, chosen, chance = source[possible], chosen[possible], chance[possible]
        first_outcome = _run_starts(source, chosen)

    per_state = np.bincount(source[first_outcome[:-1]], minlength=n_states)
    # Copies, since the caller may go on to change its arrays.
    return BaseTable(
        first_choice=np.concatenate(([0], np.cumsum(per_state))).astype(np.int32),
        action=chosen[first_outcome[:-1]],
        first_outcome=first_outcome,
        next_state=target[order].copy(),
        probability=chance.copy(),
        reward=paid[order].copy(),
        terminated=_column("terminated", terminated, np.bool_, n)[order].copy(),
        start=chances,
        labels={
            k: _column(f"label {k!r}", v, np.bool_, n_states, "state").copy()
            for k, v in (labels or {}).items()
        },
        events={k: _column(f"event {k!r}", v, np.bool_, n)[order].copy() for k, v in (events or {}).items()},
        observations=copy.copy(observations),
        carried_out=None if carried is None else carried[order].copy(),
        action_names=tuple(action_names),
        reward_names=tuple(reward_names),
        exact=exact,
        costs={k: _column(f"cost {k!r}", v, np.float64, n)[order].copy() for k, v in (costs or {}).items()},
    )
