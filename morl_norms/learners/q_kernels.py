"""Q-learning of the whole reward vector, one step at a time.

There is one update, ``Q(s, a) += α (r + discounts · V(s') - Q(s, a))``, and the learners differ in ``V``:

- scalarised: ``V(s)`` is the vector of the one action whose weighted sum is highest;
- lexicographic: each norm in turn keeps the actions within a tolerance of
  its best count, and ``V`` has those best counts and the best task value among the actions left.

Unless it is set, ``α`` is 1 until an action has had two outcomes, and then ``(H + 1) / (H + tries)``, where
``H`` is 3 times the steps that the discount looks ahead. The tolerance is the standard error of a count,
``√(count / tries)``: nothing at 0 or without chance, and less with every try. An untried action has no
violations.
"""

import numpy as np
from numpy import ndarray

from morl_norms.learning.random_numbers import draw, in_place, inlined, uniform
from morl_norms.planning.accuracy import SAME

# The columns of the tables of states, choices and outcomes. Outcomes that are the same step of the
# environment under other monitor states form a ring by TWIN. State 0 is the end, and is worth nothing.
FIRST, STOP, GREEDY = range(3)
OWNER, TRIES, SEEN = range(3)
CHOICE, TARGET, TWIN = range(3)
# The rows of `settings`, and the entries of `run` and of `rates`.
DISCOUNTS, WEIGHTS, EARNED = range(3)
GENERATOR, LEXICOGRAPHIC, CHANCE, STATE, AGE, FORESIGHT = range(6)
LEFT, ALPHA, SETTLING, EPSILON, CHANGE, STEADY, UNLEARNED = range(7)
END, UNTRIED, SEVERAL = 0, -1, -2

TWINS = 16
"""The most monitor states that one step teaches."""


@inlined
def select(
    states: ndarray, choices: ndarray, q: ndarray, value: ndarray, settings: ndarray, run: ndarray, state: int
) -> None:
    """Work out a state's greedy choice and its value."""
    first, stop, width = states[state, FIRST], states[state, STOP], q.shape[1]
    best, greedy = -np.inf, first
    if run[LEXICOGRAPHIC]:
        for norm in range(1, width + 1):
            column, best = norm if norm < width else 0, -np.inf
            for choice in range(first, stop):
                kept = q[choice, column] > best
                for higher in range(1, norm):
                    least = -value[state, higher]
                    gap = -q[choice, higher] - least * (1 + SAME)
                    kept &= gap <= 0 or (run[CHANCE] != 0 and gap * gap * choices[choice, TRIES] < least)
                if kept:
                    best, greedy = q[choice, column], choice
            value[state, column] = best
    else:
        for choice in range(first, stop):
            total = 0.0
            for column in range(width):
                total += settings[WEIGHTS, column] * q[choice, column]
            if total > best:
                best, greedy = total, choice
        for column in range(width):
            value[state, column] = q[greedy, column]
    states[state, GREEDY] = greedy


@inlined
def _learn(
    states: ndarray,
    choices: ndarray,
    outcomes: ndarray,
    reward: ndarray,
    q: ndarray,
    value: ndarray,
    settings: ndarray,
    run: ndarray,
    rates: ndarray,
    happened: int,
) -> None:
    outcome = happened
    for column in range(1, q.shape[1]):
        settings[EARNED, column] += reward[happened, column]
    for _ in range(TWINS):
        choice, target = outcomes[outcome, CHOICE], outcomes[outcome, TARGET]
        choices[choice, TRIES] += 1
        rate, seen, moved = 1.0, choices[choice, SEEN], False
        if seen == UNTRIED:
            choices[choice, SEEN] = outcome
        elif seen != outcome:
            choices[choice, SEEN], run[CHANCE] = SEVERAL, 1
            rate = (run[FORESIGHT] + 1.0) / (run[FORESIGHT] + choices[choice, TRIES])
            if rates[LEFT] < rates[SETTLING]:
                rate = max(rate * (max(rates[LEFT], 0) / rates[SETTLING]) ** 2, 1 / choices[choice, TRIES])
        if rates[ALPHA] > 0:
            rate = rates[ALPHA]
        for column in range(q.shape[1]):
            aim = reward[outcome, column] + settings[DISCOUNTS, column] * value[target, column]
            moved |= aim != q[choice, column]
            q[choice, column] = aim + (1.0 - rate) * (q[choice, column] - aim)
        if moved:
            select(states, choices, q, value, settings, run, choices[choice, OWNER])
        outcome = outcomes[outcome, TWIN]
        if outcome == happened:
            break


@inlined
def _explore(states: ndarray, q: ndarray, run: ndarray, rates: ndarray, state: int) -> int:
    luck, epsilon = uniform(run), rates[EPSILON] + rates[CHANGE] * max(rates[LEFT] - rates[STEADY], 0)
    rates[LEFT] -= 1
    first, stop, greedy = states[state, FIRST], states[state, STOP], states[state, GREEDY]
    if luck < epsilon:
        return first + int(luck / epsilon * (stop - first))
    if q[greedy, 0] == rates[UNLEARNED]:  # always the first of equals would walk into a corner
        equals = 0
        for choice in range(first, stop):
            same = True
            for column in range(q.shape[1]):
                same &= q[choice, column] == q[greedy, column]
            equals += same
            if same and uniform(run) * equals < 1:
                greedy = choice
    return greedy


@in_place
def learn_and_act(
    states: ndarray,
    choices: ndarray,
    outcomes: ndarray,
    reward: ndarray,
    q: ndarray,
    value: ndarray,
    settings: ndarray,
    run: ndarray,
    rates: ndarray,
    outcome: int,
    state: int,
) -> int:
    """Learn from an outcome, unless it is -1, and return which of the state's choices to make next."""
    if outcome >= 0:
        _learn(states, choices, outcomes, reward, q, value, settings, run, rates, outcome)
    return _explore(states, q, run, rates, state) - states[state, FIRST]


@in_place
def simulate(
    states: ndarray,
    choices: ndarray,
    outcomes: ndarray,
    reward: ndarray,
    q: ndarray,
    value: ndarray,
    settings: ndarray,
    run: ndarray,
    rates: ndarray,
    first_outcome: ndarray,
    cumulative: ndarray,
    starts: ndarray,
    start_chances: ndarray,
    time_limit: int,
    steps: int,
) -> None:
    """Learn from steps drawn from a model. A truncated step is learned like any other."""
    state, age = run[STATE], run[AGE]
    for _ in range(steps):
        if state == END or age == time_limit:
            state, age = starts[draw(start_chances, 0, len(starts), run)], 0
        choice = _explore(states, q, run, rates, state)
        outcome = draw(cumulative, first_outcome[choice], first_outcome[choice + 1], run)
        _learn(states, choices, outcomes, reward, q, value, settings, run, rates, outcome)
        state, age = outcomes[outcome, TARGET], age + 1
    run[STATE], run[AGE] = state, age


@in_place
def select_all(
    states: ndarray, choices: ndarray, q: ndarray, value: ndarray, settings: ndarray, run: ndarray
) -> None:
    for state in range(1, len(states)):
        select(states, choices, q, value, settings, run, state)
