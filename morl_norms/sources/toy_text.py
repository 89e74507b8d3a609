"""Reading a table in the form of Gymnasium's toy text: ``P[s][a] = [(p, s', reward, terminated), …]``."""

import pickle
import random
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.checks import action_flags
from morl_norms.environment.failures import NoModel
from morl_norms.environment.making import Env
from morl_norms.errors import InputError
from morl_norms.planning.model import Floats, Mask
from morl_norms.sources.outcomes import numbers, table_from_outcomes
from morl_norms.sources.table import BaseTable

_RESETS = 200


def entries(rows: Any, first: int = 0) -> Iterable[tuple[Any, Any]]:
    return rows.items() if isinstance(rows, Mapping) else enumerate(rows, first)


def has_toy_text_table(env: Env) -> bool:
    """Whether ``P`` is such a table, and not a gain or a covariance that happens to share its name."""
    level = getattr(env, "P", None)
    for _ in ("states", "actions", "outcomes"):
        if not isinstance(level, Mapping | list | tuple):
            return False
        level = next((row for _, row in entries(level) if isinstance(row, Sized) and len(row)), None)
    discrete = all(isinstance(space, spaces.Discrete) for space in (env.observation_space, env.action_space))
    return discrete and level is not None


def randomness(env: Env) -> bytes:
    """The state of every random generator that the environment is likely to draw from."""
    kinds = np.random.Generator | np.random.RandomState | random.Random
    own = [value for value in vars(env).values() if isinstance(value, kinds)]
    return pickle.dumps((own, random.getstate(), np.random.get_state()))


def _start(env: Env, probe: Env, space: spaces.Discrete[Any]) -> Floats:
    given = getattr(env, "initial_state_distrib", getattr(env, "isd", None))
    if given is not None:
        start = numbers("initial_state_distrib", given)
        if start.shape != (space.n,):
            raise InputError(f"initial_state_distrib needs {space.n} entries, got shape {start.shape}")
        return start
    # Samples would miss a rare start, so the start counts as known only if resetting draws nothing.
    first = {int(probe.reset(seed=seed)[0]) for seed in range(_RESETS)}
    before = randomness(probe)
    first |= {int(probe.reset()[0]) for _ in range(_RESETS)}
    if len(first) > 1 or randomness(probe) != before:
        raise NoModel("reset() is not always the same, and no initial_state_distrib says where it can start")
    return (np.arange(space.n) + space.start == first.pop()).astype(np.float64)


def _state_attribute(probe: Env, actions: Sequence[int]) -> str:
    """The one attribute that holds the observation all along a short walk."""
    names, rng = None, np.random.default_rng(0)
    observation, _ = probe.reset(seed=0)
    for _ in range(300):
        whole = {name: value for name, value in vars(probe).items() if isinstance(value, int | np.integer)}
        same = {name for name, value in whole.items() if value == observation}
        names = same if names is None else names & same
        allowed = np.flatnonzero(action_flags(probe.action_masks(), len(actions)))  # type: ignore[attr-defined]
        observation, _, terminated, truncated, _ = probe.step(actions[int(rng.choice(allowed))])
        if terminated or truncated:
            observation, _ = probe.reset()
    if not names or len(names) > 1:
        raise NoModel(
            "action_masks() cannot be read for every state of P, since no one attribute holds the state; "
            "define tabular_model()"
        )
    return names.pop()


def _masks(probe: Env, states: Iterable[int], actions: Sequence[int]) -> dict[int, Mask]:
    """Put the environment in each state and ask it. Real steps are compared with the answers afterwards."""
    name, masks = _state_attribute(probe, actions), {}
    for state in states:
        setattr(probe, name, state)
        masks[state] = action_flags(probe.action_masks(), len(actions))  # type: ignore[attr-defined]
    return masks


def read_toy_text(env: Env, probe: Env, action_names: Sequence[str]) -> BaseTable:
    """The table of an unwrapped environment. ``probe`` is a copy of it that may be stepped."""
    space: Any = env.observation_space
    moves: Any = env.action_space
    states, actions = range(space.start, space.start + space.n), range(moves.start, moves.start + moves.n)
    table = {s: dict(entries(row, actions.start)) for s, row in entries(env.P, states.start)}  # type: ignore[attr-defined]
    for s, row in table.items():
        if not isinstance(s, int | np.integer) or int(s) not in states or not row.keys() <= set(actions):
            raise NoModel(f"P[{s!r}], with the actions {list(row)}, does not fit {space} and {moves}")
    if hasattr(env, "action_masks"):
        masks = _masks(probe, [s for s, row in table.items() if any(row.values())], actions)
        # An allowed action that P lacks gets an impossible outcome, so that its sum is refused.
        table = {
            s: {a: table[s].get(a) or [(0, s, 0, False)] for a in actions if mask[a - actions.start]}
            for s, mask in masks.items()
        }

    pairs, outcomes = [], []
    for s, row in table.items():
        for a, listed in row.items():
            try:
                outcomes += [(p, after, reward, ends) for p, after, reward, ends in listed]
            except TypeError, ValueError:
                raise InputError(
                    f"P[{s}][{a}] must list (probability, next state, reward, terminated), got {listed!r}"
                ) from None
            pairs.append((s, a, len(listed)))
    state, action, count = np.array(pairs, np.int64).reshape(-1, 3).T
    probability, next_state, reward, terminated = ([outcome[i] for outcome in outcomes] for i in range(4))
    return table_from_outcomes(
        state=np.repeat(state - states.start, count),
        action=np.repeat(action - actions.start, count),
        next_state=numbers("next state", next_state, np.int32) - states.start,
        probability=numbers("probability", probability),
        reward=reward,
        terminated=terminated,
        start=_start(env, probe, space),
        observations=np.arange(states.start, states.stop),
        action_names=action_names,
    )
