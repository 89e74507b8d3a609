"""Refusing, with advice, the environments that a table cannot hold."""

from typing import Any

from morl_norms.environment.observations import in_words, leaves_of
from morl_norms.errors import InputError, located
from morl_norms.problem import Problem

_STATES_PER_LIMIT = 10
"""A learned state takes about as much memory as this many planned ones."""
_NUMBERS_PER_LIMIT = 3
_ADVICE = (
    'Give the problem a state = "file.py:function" that makes observations discrete, or train a deep '
    'learner: ours with learner="ppo", or your own on morl_norms.make(problem, weights)'
)


def check_actions(problem: Problem) -> None:
    if not problem.observer.n_actions:
        with located(problem.path):
            raise InputError(
                f"tabular learning needs Discrete actions, got {problem.env.action_space}. Wrap the "
                "environment to offer a few of them, or train a deep learner on "
                "morl_norms.make(problem, weights)"
            )


def check_states(problem: Problem, states: int, steps: int, key: Any) -> None:
    """Refuse states that never come again or would fill the memory. ``key`` is the latest of them."""
    numbers = list(leaves_of(key))
    continuous = any(isinstance(number, float) and not number.is_integer() for number in numbers)
    most = min(
        problem.max_states // _STATES_PER_LIMIT, _NUMBERS_PER_LIMIT * problem.max_states // len(numbers)
    )
    with located(problem.path):
        if continuous and states > max(4000, steps / 2):
            raise InputError(
                f"observations such as {in_words(key)} cannot be tabulated: {steps:,} steps gave "
                f"{states:,} different ones. {_ADVICE}"
            )
        if states > most:
            raise InputError(
                f"learning met more than the limit of {most:,} states of this size, which grows with "
                f"max_states in the problem. {_ADVICE}"
            )
