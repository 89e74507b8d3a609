"""How large a product may grow before it is refused."""

from bisect import bisect_left

import numpy as np

from morl_norms.checks import LARGEST
from morl_norms.errors import InputError
from morl_norms.planning.model import Indices

MAX_STATES = 20_000_000
OUTCOMES_PER_STATE = 8
"""Outcomes are limited too, since they take most of the memory: about 24 bytes each."""
_PERIOD = 12
"""A multiple of the lengths of short cycles."""


def most_states(max_states: int, width: int) -> int:
    """How many pass both limits, if each has ``width`` outcomes."""
    return min(max_states, _most_outcomes(max_states) // width)


def _most_outcomes(max_states: int) -> int:
    return OUTCOMES_PER_STATE * max(max_states, MAX_STATES)


def check_size(states: int, outcomes: int, max_states: int) -> None:
    most = _most_outcomes(max_states)
    advice = "raise max_states in the problem, or shorten its horizon and deadlines"
    if states > max_states:
        raise InputError(f"the product has more than the limit of {max_states:,} states; {advice}")
    if outcomes > LARGEST:
        raise InputError(
            f"the product has more than {LARGEST:,} outcomes, which is the most that can be numbered"
        )
    if outcomes > most:
        raise InputError(
            f"the product has more than the limit of {most:,} outcomes, {OUTCOMES_PER_STATE} for each of "
            f"{most // OUTCOMES_PER_STATE:,} states; {advice}"
        )


def check_growth(states: Indices, widths: Indices, horizon: int, max_states: int) -> None:
    """Refuse at once a product that is sure to pass a limit before its horizon.

    ``states`` are the first rows (base state, joint, step), and ``widths`` each base state's outcomes. If a
    step has all the states of an earlier one, then so has each later step, and the stretch between repeats.
    """
    last = int(states[-1, 2]) - 1  # the latest step that is complete
    if last < _PERIOD:
        return
    steps = states[:, 2]
    a, b, c, d = (bisect_left(steps, t) for t in (last - _PERIOD, last - _PERIOD + 1, last, last + 1))
    repeats = (horizon - last) // _PERIOD
    try:
        check_size(c + repeats * (c - a), repeats * int(widths[states[a:c, 0]].sum()), max_states)
    except InputError:
        earlier, later = (
            rows[:, 0].astype(np.int64) << 32 | rows[:, 1] for rows in (states[a:b], states[c:d])
        )
        later.sort()
        if (later[later.searchsorted(earlier) % len(later)] == earlier).all():
            raise
