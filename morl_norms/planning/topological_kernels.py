"""Compiled solving of components in order. See ``topological``."""

import numpy as np
from numpy import ndarray, uint32

from morl_norms.planning.chain_kernels import LARGEST_DENSE, TINY, eliminate
from morl_norms.planning.value_kernels import ONE, expect_both, has_settled, sweep
from morl_norms_envs.compiling import kernel, subroutine

_MOST_OUTCOMES = 20_000
"""A component with more is left to the caller, whose sweeps extrapolate."""
_PATIENCE, _DEAREST, _MOST_ELIMINATIONS = 300_000, 1_000_000, 100
"""So is one that sweeps of this many outcomes leave unsettled, if elimination is dearer than that many."""


@kernel(error_model="numpy", inline="always")
def _moving_on(
    first_outcome: ndarray, successor: ndarray, probability: ndarray, discount: float, state: int, choice: int
) -> float:
    """1 less the discounted chance of staying put, found without subtraction."""
    moves = 0.0
    for outcome in range(uint32(first_outcome[choice]), uint32(first_outcome[choice + ONE])):
        moves += probability[outcome] if successor[outcome] != state else 0.0
    return 1.0 - discount + discount * moves


@kernel(error_model="numpy")
def back_pass(
    first_choice: ndarray,
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    reward: ndarray,
    reward_size: ndarray,
    discount: float,
    loops: ndarray,
    states: ndarray,
    value: ndarray,
    size: ndarray,
    policy: ndarray,
) -> None:
    """Solve ``states`` in turn. Each leads only to solved states or, if it ``loops``, to itself."""
    for step in range(len(states)):
        state = uint32(states[step])
        chosen, best, best_size, looping = uint32(policy[state]), -np.inf, np.inf, loops[state]
        if looping:
            value[state] = size[state] = 0.0
        for choice in range(uint32(first_choice[state]), uint32(first_choice[state + ONE])):
            net, gross = expect_both(first_outcome, successor, probability, value, size, choice)
            net, gross = reward[choice] + discount * net, reward_size[choice] + discount * gross
            if looping:
                away = _moving_on(first_outcome, successor, probability, discount, state, choice)
                # Staying for ever for nothing is worth 0 to a policy that does so, and is never switched to.
                if away > 0.0 or net != 0.0 or choice != policy[state]:
                    net, gross = net / away, gross / away
            if net > best:
                best, best_size, chosen = net, gross, uint32(choice)
        value[state], size[state], policy[state] = best, best_size, chosen


@kernel(error_model="numpy")
def cut_out(
    first_choice: ndarray,
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    reward: ndarray,
    reward_size: ndarray,
    discount: float,
    order: ndarray,
    place: ndarray,
    low: int,
    high: int,
    value: ndarray,
    size: ndarray,
    policy: ndarray,
) -> tuple[ndarray, ...]:
    """The component ``order[low:high]``, reversed, as a model: its rows, its rewards and its vectors.

    Steps that stay put are solved away, and those that leave become one last outcome, which ends the episode.
    """
    n_states, n_choices, n_outcomes = high - low, 0, 0
    for step in range(low, high):
        begin, end = first_choice[order[step]], first_choice[order[step] + 1]
        n_choices += end - begin
        n_outcomes += first_outcome[end] - first_outcome[begin]
    choices, outcomes = np.empty(n_states + 1, np.int32), np.empty(n_choices + 1, np.int32)
    targets, chances = np.empty(n_outcomes, np.int32), np.empty(n_outcomes, np.float64)
    nets, grosses = np.empty(n_choices, np.float64), np.empty(n_choices, np.float64)
    values, sizes = np.empty(n_states + 1, np.float64), np.empty(n_states + 1, np.float64)
    chosen = np.empty(n_states, np.int32)
    row = entry = 0
    for own in range(n_states):
        state = uint32(order[high - 1 - own])
        choices[own], chosen[own] = row, row + policy[state] - first_choice[state]
        values[own], sizes[own] = value[state], size[state]
        for choice in range(uint32(first_choice[state]), uint32(first_choice[state + ONE])):
            outcomes[row] = entry
            net = gross = leaves = stays = moves = 0.0
            for outcome in range(uint32(first_outcome[choice]), uint32(first_outcome[choice + ONE])):
                target, chance = successor[outcome], probability[outcome]
                if target == state:
                    stays += chance
                elif place[target] < low:
                    net += chance * value[target]
                    gross += chance * size[target]
                    leaves += chance
                else:
                    targets[entry], chances[entry] = high - 1 - place[target], chance
                    moves += chance
                    entry += 1
            net, gross = reward[choice] + discount * net, reward_size[choice] + discount * gross
            if stays > 0.0:
                away = 1.0 - discount + discount * (moves + leaves)
                if away == 0.0:
                    targets[entry], chances[entry], away = own, 1.0, 1.0
                    entry += 1
                net, gross, leaves = net / away, gross / away, (leaves + stays * (1.0 - discount)) / away
                for kept in range(outcomes[row], entry):
                    chances[kept] /= away
            if leaves > 0.0:
                targets[entry], chances[entry] = -1, leaves
                entry += 1
            nets[row], grosses[row] = net, gross
            row += 1
    choices[n_states], outcomes[row], values[n_states], sizes[n_states] = row, entry, 0.0, 0.0
    return choices, outcomes, targets[:entry], chances[:entry], nets, grosses, chosen, values, sizes


@kernel(error_model="numpy")
def solve_blocks(
    first_choice: ndarray,
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    reward: ndarray,
    reward_size: ndarray,
    discount: float,
    loops: ndarray,
    order: ndarray,
    place: ndarray,
    bounds: ndarray,
    cyclic: ndarray,
    begin: int,
    tolerance: float,
    size_tolerance: float,
    value: ndarray,
    size: ndarray,
    policy: ndarray,
) -> int:
    """Solve the blocks from ``begin`` on, and stop at the first component that is too large or too slow."""
    rows = first_choice, first_outcome, successor, probability, reward, reward_size, discount
    for block in range(begin, len(bounds) - 1):
        low, high = np.int64(bounds[block]), np.int64(bounds[block + 1])
        if not cyclic[block]:
            back_pass(*rows, loops, order[low:high], value, size, policy)
            continue
        n_outcomes = 0
        for step in range(low, high):
            n_outcomes += (
                first_outcome[first_choice[order[step] + 1]] - first_outcome[first_choice[order[step]]]
            )
            if n_outcomes > _MOST_OUTCOMES and high - low > LARGEST_DENSE:
                return block
        part = cut_out(*rows, order, place, low, high, value, size, policy)
        settled = _iterate(*part, discount, tolerance, size_tolerance)
        choices, (chosen, values, sizes) = part[0], part[6:]
        for own in range(high - low):
            state = order[high - 1 - own]
            value[state], size[state] = values[own], sizes[own]
            policy[state] = chosen[own] - choices[own] + first_choice[state]
        if not settled:
            return block
    return len(bounds) - 1


@subroutine(error_model="numpy")
def _iterate(
    first_choice: ndarray,
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    reward: ndarray,
    reward_size: ndarray,
    policy: ndarray,
    value: ndarray,
    size: ndarray,
    discount: float,
    tolerance: float,
    size_tolerance: float,
) -> bool:
    """Sweep, and evaluate the policy exactly whenever sweeps have cost as much. True if it settled."""
    rows, n_states = (first_choice, first_outcome, successor, probability), len(policy)
    below = above = int(np.int64(0))  # a literal 0 would have ``_evaluate`` compiled twice
    for state in range(n_states):
        for outcome in range(first_outcome[first_choice[state]], first_outcome[first_choice[state + 1]]):
            if successor[outcome] >= 0:
                below, above = max(below, state - successor[outcome]), max(above, successor[outcome] - state)
    # Both costs are in outcomes swept. Elimination is vectorised, and skips most of its band.
    a_sweep = len(successor) + len(reward) + 3 * n_states
    exactly = n_states * (below * above // 128 + (below + above) // 4 + 20)
    # Without a discount, only sweeps that start from a policy's own values are sure to be safe.
    always = discount == 1.0
    change, since, eliminations, upwards = np.inf, 0, 0, True
    while eliminations < _MOST_ELIMINATIONS:
        if always or since >= min(exactly, _PATIENCE):
            if exactly > _DEAREST or not _evaluate(
                *rows[1:], reward, reward_size, discount, above, value, size, policy
            ):
                return False
            since, eliminations = 0, eliminations + 1
        before, since, upwards = change, since + a_sweep, not upwards
        change, growth, switched = sweep(
            *rows, reward, reward_size, discount, upwards, np.int64(0), n_states, value, size, policy
        )
        if growth <= size_tolerance and has_settled(before, change, tolerance, len(successor) / len(reward)):
            return True
        if (
            switched == 0
            and exactly <= _DEAREST
            and change * min(change / before, 1.0) ** (exactly / a_sweep) > tolerance
        ):
            since = exactly  # the policy may be the last, and sweeps would take longer to show it
    return False


@subroutine(error_model="numpy")
def _evaluate(
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    reward: ndarray,
    reward_size: ndarray,
    discount: float,
    above: int,
    value: ndarray,
    size: ndarray,
    policy: ndarray,
) -> bool:
    """Overwrite the values with the policy's, unless it can stay in the component for ever."""
    n_states = len(policy)
    begin, end = np.empty(n_states, np.int32), np.empty(n_states, np.int32)
    leak, totals = np.empty(n_states, np.float64), np.empty((n_states, 2), np.float64)
    for state in range(n_states):
        choice = policy[state]
        begin[state], end[state], leak[state] = (
            first_outcome[choice],
            first_outcome[choice + 1],
            1.0 - discount,
        )
        totals[state, 0], totals[state, 1] = reward[choice], reward_size[choice]
        if successor[end[state] - 1] < 0:
            leak[state] += discount * probability[end[state] - 1]
    if (
        eliminate(begin, end, successor, probability, discount, np.int64(0), above, leak, totals, totals)
        <= TINY
    ):
        return False
    for state in range(n_states):
        value[state], size[state] = totals[state, 0], totals[state, 1]
    return True
