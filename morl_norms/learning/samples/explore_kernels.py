"""Directed exploration, one step at a time: go to the nearest action that has not had its tries.

A state's *promise* is the discounted chance of reaching such an action, by the counts so far. It is updated
along the way and backwards over each episode, and now and then planned anew from zero. State 0 stands before
every episode, and its one choice, ``RESET``, has the start states as its outcomes.
"""

from numpy import ndarray

from morl_norms.learning.random_numbers import draw, in_place, uniform
from morl_norms.learning.samples.experience import OUT_OF_REACH

RESET, NOTHING_LEFT, NONE = 0, -1, -1
# The columns of the tables of states, choices and outcomes. A choice's outcomes are a linked list.
FIRST, STOP, ENTERED, TRUNCATED = range(4)
TRIES, WANTED, LATEST, OWNER, ACTION, DRAWS = range(6)
CHOICE, TARGET, COUNT, EARLIER = range(4)
# The entries of `run`. Up to step WANDER actions are random; IDLE counts the moves since a wanted try.
GENERATOR, STATES, STEPS, AGE, LOGGED, WANDER, IDLE, OUTDATED, CREDIT, NEXT = range(10)

_NEARNESS = 0.99
_RESTART_BELOW = 0.9
"""An episode is given up where its promise is less than this share of a new one's."""
_WORK_PER_STEP = 100
"""Each step that teaches nothing pays for this many backups of planning."""
_IN_CACHE = 100_000
"""With so many choices a backup costs twice that, and so on: plans are slow there, and mostly repeat."""
_LONGEST_WANDER = 500


@in_place
def note(
    states: ndarray, choices: ndarray, outcomes: ndarray, outcome: int, truncated: bool, times: int
) -> None:
    """Count a step."""
    choice = outcomes[outcome, CHOICE]
    if outcomes[outcome, COUNT] == 0:
        outcomes[outcome, EARLIER], choices[choice, LATEST] = choices[choice, LATEST], outcome
    outcomes[outcome, COUNT] += times
    choices[choice, TRIES] += times
    states[outcomes[outcome, TARGET], TRUNCATED if truncated else ENTERED] += times


@in_place
def _refresh(
    states: ndarray, choices: ndarray, outcomes: ndarray, promise: ndarray, run: ndarray, state: int
) -> int:
    """Update a state's promise, and return the choice that has it."""
    best, chosen = 0.0, states[state, FIRST]
    if states[state, ENTERED] or 0 < states[state, TRUNCATED] < OUT_OF_REACH:
        for choice in range(states[state, FIRST], states[state, STOP]):
            worth, outcome = 0.0, choices[choice, LATEST]
            if choices[choice, TRIES] < choices[choice, WANTED]:
                worth = 1.0 + 1.0 / (1.0 + choices[choice, TRIES] + uniform(run))
            else:
                while outcome != NONE:
                    worth += outcomes[outcome, COUNT] * promise[outcomes[outcome, TARGET]]
                    outcome = outcomes[outcome, EARLIER]
                worth *= _NEARNESS / choices[choice, TRIES]
            if worth > best:
                best, chosen = worth, choice
    promise[state] = min(best, 1.0)
    return chosen


@in_place
def plan(states: ndarray, choices: ndarray, outcomes: ndarray, promise: ndarray, run: ndarray) -> None:
    """Work out all promises anew. Starting from zero, a loop cannot keep up a promise that is spent."""
    n = run[STATES]
    for state in range(n):
        promise[state] = 0.0
    sweeps, moved = 0, True
    while moved:
        moved = False
        for place in range(n):
            state = place if sweeps & 1 else n - 1 - place
            before = promise[state]
            _refresh(states, choices, outcomes, promise, run, state)
            moved |= promise[state] > 1.01 * before
        sweeps += 1
    n_choices = states[n - 1, STOP]
    run[OUTDATED], run[CREDIT] = 0, -sweeps * n_choices * (1 + n_choices // _IN_CACHE)


@in_place
def advance(
    states: ndarray,
    choices: ndarray,
    outcomes: ndarray,
    promise: ndarray,
    run: ndarray,
    log: ndarray,
    outcome: int,
    truncated: bool,
) -> int:
    """Take in what a choice led to, and return the next choice: maybe ``RESET`` or ``NOTHING_LEFT``."""
    made, state = outcomes[outcome, CHOICE], outcomes[outcome, TARGET]
    if choices[made, TRIES] < choices[made, WANTED] or truncated:
        run[OUTDATED] = 1
    if choices[made, TRIES] < choices[made, WANTED]:
        run[IDLE] = 0
    else:
        run[IDLE] += 1
        run[CREDIT] += _WORK_PER_STEP
    note(states, choices, outcomes, outcome, truncated, 1)
    log[run[LOGGED]] = outcome
    run[LOGGED] += 1
    run[STEPS] += made != RESET
    run[AGE] = 0 if made == RESET else run[AGE] + 1
    if run[OUTDATED] and run[CREDIT] > 0:
        plan(states, choices, outcomes, promise, run)

    choice = _refresh(states, choices, outcomes, promise, run, state)
    width, wandering = states[state, STOP] - states[state, FIRST], run[STEPS] < run[WANDER]
    if wandering:
        choice = states[state, FIRST] + int(width * uniform(run))
        hopeless = run[AGE] >= _LONGEST_WANDER
    else:
        hopeless = promise[state] <= _RESTART_BELOW * promise[0]
    if truncated or width == 0 or hopeless:
        for back in range(run[AGE] + 1):
            owner = choices[outcomes[log[run[LOGGED] - 1 - back], CHOICE], OWNER]
            _refresh(states, choices, outcomes, promise, run, owner)
        if promise[0] == 0:
            plan(states, choices, outcomes, promise, run)
        choice = RESET if promise[0] > 0 or wandering else NOTHING_LEFT
    run[NEXT] = choice
    return choice


@in_place
def simulate(
    states: ndarray,
    choices: ndarray,
    outcomes: ndarray,
    promise: ndarray,
    run: ndarray,
    log: ndarray,
    first_outcome: ndarray,
    cumulative: ndarray,
    time_limit: int,
    moves: int,
) -> None:
    """Make up to ``moves`` steps and resets on a model, whose outcomes are all in the table beforehand."""
    choice = run[NEXT]
    while moves > 0 and choice != NOTHING_LEFT:
        outcome = draw(cumulative, first_outcome[choice], first_outcome[choice + 1], run)
        truncated = choice != RESET and run[AGE] + 1 == time_limit
        choice = advance(states, choices, outcomes, promise, run, log, outcome, truncated)
        moves -= 1


@in_place
def note_all(states: ndarray, choices: ndarray, outcomes: ndarray, log: ndarray) -> None:
    for entry in log:
        note(states, choices, outcomes, entry >> 1, entry & 1 == 1, 1)
