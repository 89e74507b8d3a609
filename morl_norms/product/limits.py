"""How large a product may grow before it is refused."""

from morl_norms.errors import InputError

MAX_STATES = 20_000_000
OUTCOMES_PER_STATE = 8
"""Outcomes are limited too, since they take most of the memory: about 24 bytes each."""
LARGEST = 2**31 - 2**24
"""States, outcomes and steps are numbered in 32 bits."""


def check_size(states: int, outcomes: int, max_states: int) -> None:
    most = OUTCOMES_PER_STATE * max(max_states, MAX_STATES)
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
