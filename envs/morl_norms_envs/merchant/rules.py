"""The Merchant's rules, compiled, and the two loops that apply them: one step, and every reachable step.

A state is a row of integers: the fields from ``ROW`` to ``STEPS``, then one bit for each tree and rock, set
once it is used up. ``terrain[row, column]`` describes a cell, and ``settings`` holds the arguments.
"""

import numpy as np
from numpy.typing import NDArray

from morl_norms_envs.compiling import kernel, subroutine
from morl_norms_envs.maps import OFFSETS

Integers = NDArray[np.int32]
Floats = NDArray[np.float64]

ACTIONS = ("north", "south", "east", "west", "extract", "unload", "fight")
LABELS = (
    *("at_home", "at_market", "at_tree", "at_rock", "at_danger"),
    *("attack", "has_wood", "has_ore", "sundown"),
)
EXTRACT, UNLOAD, FIGHT = 4, 5, 6
NO_MOVE = 4
PLACES = "HMTRD"
HOME, MARKET, TREE, ROCK, DANGER, ROAD = range(6)

ROW, COLUMN, WOOD, ORE, ATTACK, LAST_MOVE, STEPS, USED = range(8)
BITS = 31
"""Trees and rocks to one entry of a state."""
KIND, MOVES, RESOURCE = range(3)
"""A cell's kind, the moves that lead on from it as bits, and its number if it is a tree or rock."""
FORWARD_ONLY, RISK, SUNSET, TIMEOUT, DROP_PENALTY, CAPACITY = range(6)

EXTRACTION_REWARD, SALE_REWARD, TIMEOUT_REWARD = 50.0, 100.0, -100.0
MOST_OUTCOMES = 2 * len(ACTIONS)
"""No state has more outcomes than this."""


@subroutine(forceinline=True)
def _is_used(states: Integers, s: int, resource: int) -> int:
    return states[s, USED + resource // BITS] >> resource % BITS & 1


@subroutine(forceinline=True)
def _situation(terrain: Integers, settings: Floats, states: Integers, s: int) -> tuple[int, int]:
    """The labels of state ``s`` and its allowed actions, each as bits. A final state allows none."""
    row, column = states[s, ROW], states[s, COLUMN]
    kind, wood, ore = terrain[row, column, KIND], states[s, WOOD], states[s, ORE]
    if TREE <= kind <= ROCK and _is_used(states, s, terrain[row, column, RESOURCE]):
        kind = ROAD
    labels = (kind != ROAD) << kind | states[s, ATTACK] << 5 | (wood > 0) << 6 | (ore > 0) << 7
    labels |= (states[s, STEPS] > settings[SUNSET]) << 8
    if states[s, STEPS] > settings[TIMEOUT] or (kind == MARKET and wood + ore == 0):
        return labels, 0

    moves = terrain[row, column, MOVES]
    onward = moves & ~(1 << (states[s, LAST_MOVE] ^ 1))
    allowed = onward if onward and not settings[FORWARD_ONLY] else moves
    allowed |= (TREE <= kind <= ROCK and wood + ore < settings[CAPACITY]) << EXTRACT
    return labels, allowed | (wood + ore > 0) << UNLOAD | states[s, ATTACK] << FIGHT


@subroutine(forceinline=True)
def _transition(
    terrain: Integers, settings: Floats, states: Integers, s: int, action: int, ambush: bool, after: int
) -> tuple[float, bool]:
    """Write the result of an allowed action in state ``s`` to row ``after``, which may be ``s``.

    Returns the reward, and whether the step was open to an attack. If so, ``ambush`` says whether one came.
    """
    for field in range(states.shape[1]):
        states[after, field] = states[s, field]
    row, column, attacked = states[s, ROW], states[s, COLUMN], states[s, ATTACK]
    kind = terrain[row, column, KIND]
    reward = 0.0
    if action == EXTRACT:
        resource = terrain[row, column, RESOURCE]
        states[after, USED + resource // BITS] |= 1 << resource % BITS
        states[after, WOOD if kind == TREE else ORE] += 1
        reward = EXTRACTION_REWARD
    elif action == UNLOAD:
        reward += (states[s, WOOD] + states[s, ORE]) * (
            SALE_REWARD if kind == MARKET else -settings[DROP_PENALTY]
        )
        states[after, WOOD] = states[after, ORE] = 0
    elif action != FIGHT and not attacked:
        states[after, ROW] += OFFSETS[action][0]
        states[after, COLUMN] += OFFSETS[action][1]
        states[after, LAST_MOVE] = action

    exposed = not attacked and terrain[states[after, ROW], states[after, COLUMN], KIND] == DANGER
    states[after, ATTACK] = (exposed and ambush) or (attacked != 0 and action < UNLOAD)
    states[after, STEPS] += 1
    return TIMEOUT_REWARD if states[after, STEPS] > settings[TIMEOUT] else reward, exposed


@kernel()
def describe(
    terrain: Integers, settings: Floats, states: Integers, observations: NDArray[np.integer], bits: Integers
) -> None:
    """Fill in each state's observation, and in ``bits`` its labels and its allowed actions."""
    for s in range(len(states)):
        for field in range(USED):
            observations[s, field] = states[s, field]
        for resource in range(observations.shape[1] - USED):
            observations[s, USED + resource] = _is_used(states, s, resource)
        bits[s, 0], bits[s, 1] = _situation(terrain, settings, states, s)


@kernel()
def advance(
    terrain: Integers,
    settings: Floats,
    states: Integers,
    observations: NDArray[np.int64],
    bits: Integers,
    action: int,
    ambush: bool,
) -> tuple[int, float, int, int]:
    """Step a single described state in place: the action carried out, the reward, and the new ``bits``."""
    if not bits[0, 1] >> action & 1:
        action = 0
        while action < FIGHT and not bits[0, 1] >> action & 1:
            action += 1
    row = np.int64(0)
    reward, _ = _transition(terrain, settings, states, row, action, ambush, row)
    describe(terrain, settings, states, observations, bits)
    return action, reward, bits[0, 0], bits[0, 1]


@subroutine(forceinline=True)
def _number(table: Integers, states: Integers, s: int, layer: int) -> int:
    """The first row from ``layer`` on that equals row ``s``, by a hash table that ``s`` joins if new."""
    key = np.uint64(0)
    for field in range(states.shape[1]):
        key = (key + np.uint64(states[s, field])) * np.uint64(0x2545F4914F6CDD1D)
    slot = int(np.int64(key >> np.uint64(32))) & (len(table) - 1)
    # The clock is part of the state, so earlier layers never come back and their slots count as free.
    while table[slot] >= layer:
        difference = 0
        for field in range(states.shape[1]):
            difference |= states[table[slot], field] ^ states[s, field]
        if not difference:
            return table[slot]
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = s
    return s


@kernel()
def explore(
    terrain: Integers,
    settings: Floats,
    states: Integers,
    sources: Integers,
    actions: NDArray[np.int8],
    successors: Integers,
    probabilities: Floats,
    rewards: Floats,
    progress: tuple[int, int, int, int],
) -> tuple[int, int, int, int]:
    """Go on with a breadth-first search until it is complete or an array is nearly full.

    ``progress`` is the next state to expand, the first state of the layer that is being found, and the
    numbers of states and outcomes so far.
    """
    s, layer, n_states, n_outcomes = progress
    size = 1024
    while size < 4 * (n_states - layer):
        size *= 2
    table = np.empty(size, np.int32)
    table[:] = -1
    for known in range(layer, n_states):
        _number(table, states, known, layer)

    while s < n_states and 2 * (n_states - layer) < size:
        if min(len(states) - n_states, len(sources) - n_outcomes) < MOST_OUTCOMES:
            break
        if s == layer:
            layer = n_states
        _, allowed = _situation(terrain, settings, states, s)
        for action in range(len(ACTIONS)):
            if not allowed >> action & 1:
                continue
            for ambush in range(2):
                reward, exposed = _transition(terrain, settings, states, s, action, ambush == 1, n_states)
                risk = settings[RISK] if exposed else 0.0
                probability = risk if ambush else 1.0 - risk
                if probability > 0:
                    successor = _number(table, states, n_states, layer)
                    n_states += successor == n_states
                    sources[n_outcomes], actions[n_outcomes], successors[n_outcomes] = s, action, successor
                    probabilities[n_outcomes], rewards[n_outcomes] = probability, reward
                    n_outcomes += 1
                if not exposed:
                    break
        s += 1
    return s, layer, n_states, n_outcomes
