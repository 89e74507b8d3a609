"""The Merchant's tabular model: the arrays that the compiled search fills, grown as it needs them."""

from typing import Any

import numpy as np

from morl_norms_envs.merchant import rules
from morl_norms_envs.merchant.rules import Floats, Integers

_OUTCOME_TYPES = {
    "state": np.int32,
    "action": np.int8,
    "next_state": np.int32,
    "probability": np.float64,
    "reward": np.float64,
}
_FIRST_ROWS = 1 << 12
_MOST_NEW_ROWS = 1 << 20
"""Compiled code comes back after this many rows at most, which is when Ctrl-C takes effect."""


def enumerate_model(
    terrain: Integers, settings: Floats, start: Integers, sizes: list[int], max_states: int
) -> dict[str, Any]:
    """The model of everything that can follow ``start``. ``sizes`` bounds each entry of an observation."""
    states, outcomes = _search(terrain, settings, start, max_states)
    observations = np.empty((len(states), len(sizes)), np.min_scalar_type(-max(sizes)))
    bits = np.empty((len(states), 2), np.int32)
    for first in range(0, len(states), _MOST_NEW_ROWS):
        rows = slice(first, first + _MOST_NEW_ROWS)
        rules.describe(terrain, settings, states[rows], observations[rows], bits[rows])
    del states
    labels, ended = bits[:, 0].astype(np.int16), bits[:, 1] == 0
    chance_of_start = np.zeros(len(bits))
    chance_of_start[0] = 1.0
    return {
        **outcomes,
        "terminated": ended[outcomes["next_state"]],
        "start": chance_of_start,
        "labels": {name: labels & (1 << bit) != 0 for bit, name in enumerate(rules.LABELS)},
        "events": {},
        "observations": observations,
    }


def _search(
    terrain: Integers, settings: Floats, start: Integers, max_states: int
) -> tuple[Integers, dict[str, Any]]:
    states = start.copy()
    outcomes = {name: np.empty(0, dtype) for name, dtype in _OUTCOME_TYPES.items()}
    expanded, layer, n_states, n_outcomes = 0, 0, 1, 0
    while expanded < n_states:
        _make_room(states, n_states)
        for column in outcomes.values():
            _make_room(column, n_outcomes)
        expanded, layer, n_states, n_outcomes = rules.explore(
            terrain, settings, states, *outcomes.values(), (expanded, layer, n_states, n_outcomes)
        )
        if n_states > max_states:
            raise ValueError(
                f"the Merchant's model passes the limit of {max_states:,} states after "
                f"{states[n_states - 1, rules.STEPS]:,} steps; raise the environment's argument max_states, "
                "or make the model smaller with forward_only, a lower timeout, or fewer trees and rocks"
            )
    return states[:n_states], {name: column[:n_outcomes] for name, column in outcomes.items()}


def _make_room(array: np.ndarray, filled: int) -> None:
    """Grow in place, so that the old and the new array never take memory together. No view exists yet."""
    if len(array) - filled < rules.MOST_OUTCOMES:
        rows = filled + min(max(filled // 2, _FIRST_ROWS), _MOST_NEW_ROWS)
        array.resize((rows, *array.shape[1:]), refcheck=False)
