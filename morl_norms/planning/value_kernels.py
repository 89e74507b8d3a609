"""Compiled Bellman backups. A vector of values has one more entry than there are states: 0, for the end.

Callers provide the arrays for results. NumPy asks the system for huge pages and numba does not, so a large
array of numba's takes several times as long to fill.
"""

import numpy as np
from numpy import ndarray, uint32

from morl_norms.planning.accuracy import NOISE, SETTLED, TIE, UNDERFLOW
from morl_norms_envs.compiling import kernel

ONE = uint32(1)  # unsigned indices spare numba its check for negative ones


@kernel(inline="always")
def expect(
    first_outcome: ndarray, successor: ndarray, probability: ndarray, x: ndarray, choice: int
) -> float:
    total = 0.0
    for outcome in range(uint32(first_outcome[choice]), uint32(first_outcome[choice + ONE])):
        total += probability[outcome] * x[successor[outcome]]
    return total


@kernel(inline="always")
def expect_both(
    first_outcome: ndarray, successor: ndarray, probability: ndarray, x: ndarray, y: ndarray, choice: int
) -> tuple[float, float]:
    of_x = of_y = 0.0
    for outcome in range(uint32(first_outcome[choice]), uint32(first_outcome[choice + ONE])):
        of_x += probability[outcome] * x[successor[outcome]]
        of_y += probability[outcome] * y[successor[outcome]]
    return of_x, of_y


@kernel()
def scalarise(
    first_outcome: ndarray,
    probability: ndarray,
    task: ndarray,
    charge: ndarray,
    task_weights: ndarray,
    price: ndarray,
    reward: ndarray,
    size: ndarray,
) -> None:
    """Each choice's expected reward, and the expected size of its terms."""
    for choice in range(uint32(len(reward))):
        net = gross = 0.0
        for outcome in range(uint32(first_outcome[choice]), uint32(first_outcome[choice + ONE])):
            term = probability[outcome] * price[uint32(charge[outcome])]
            net -= term
            gross += term
            for k in range(uint32(len(task_weights))):
                term = probability[outcome] * task_weights[k] * task[outcome, k]
                net += term
                gross += abs(term)
        reward[choice], size[choice] = net, gross


@kernel()
def expected_rewards(
    first_outcome: ndarray,
    probability: ndarray,
    task: ndarray,
    charge: ndarray,
    charges: ndarray,
    choices: ndarray,
    reward: ndarray,
) -> None:
    """Add to the row of each of ``choices`` the task's expected gains and losses, and the counts."""
    n_tasks, n_norms = task.shape[1], charges.shape[1]
    for row in range(len(choices)):
        for outcome in range(first_outcome[choices[row]], first_outcome[choices[row] + 1]):
            for k in range(n_tasks):
                term = probability[outcome] * task[outcome, k]
                reward[row, k if term > 0.0 else n_tasks + k] += abs(term)
            for k in range(n_norms):
                reward[row, 2 * n_tasks + k] += probability[outcome] * charges[charge[outcome], k]


@kernel()
def add_onward(
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    choices: ndarray,
    discount: float,
    row_of: ndarray,
    totals: ndarray,
    rewards: ndarray,
) -> None:
    """Add to each choice's row of ``rewards`` the discounted totals of what follows."""
    for row in range(len(choices)):
        for outcome in range(first_outcome[choices[row]], first_outcome[choices[row] + 1]):
            after = row_of[successor[outcome]]
            if after >= 0:
                for k in range(totals.shape[1]):
                    rewards[row, k] += discount * probability[outcome] * totals[after, k]


@kernel()
def back_up(
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    reward: ndarray,
    discount: float,
    value: ndarray,
    backed: ndarray,
) -> None:
    """For each choice, its reward plus the discounted value of what follows."""
    for choice in range(uint32(len(backed))):
        backed[choice] = reward[choice] + discount * expect(
            first_outcome, successor, probability, value, choice
        )


@kernel()
def compare(
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    owner: ndarray,
    choices: ndarray,
    reward: ndarray,
    reward_size: ndarray,
    discount: float,
    value: ndarray,
    size: ndarray,
    policy: ndarray,
    loss: ndarray,
    terms: ndarray,
    ties: ndarray,
) -> None:
    """For each of ``choices``: its loss against its state's value, the terms' size, and whether it ties."""
    for row in range(len(choices)):
        choice = uint32(choices[row])
        state = uint32(owner[choice])
        net, gross = expect_both(first_outcome, successor, probability, value, size, choice)
        loss[row] = value[state] - (reward[choice] + discount * net)
        terms[row] = max(size[state], reward_size[choice] + discount * gross)
        ties[row] = loss[row] <= TIE * terms[row] + UNDERFLOW or policy[state] == choices[row]


@kernel(inline="always")
def has_settled(before: float, change: float, tolerance: float, outcomes: float) -> bool:
    """Whether the last two changes show that sweeps can do no more, with so many outcomes a choice."""
    return (
        change <= tolerance or max(before, change) <= NOISE or before <= change <= NOISE * (1 + outcomes**0.5)
    )


@kernel(error_model="numpy")
def sweep(
    first_choice: ndarray,
    first_outcome: ndarray,
    successor: ndarray,
    probability: ndarray,
    reward: ndarray,
    reward_size: ndarray,
    discount: float,
    upwards: bool,
    low: int,
    high: int,
    value: ndarray,
    size: ndarray,
    policy: ndarray,
) -> tuple[float, float, int]:
    """Improve the values and the policy of the states ``low:high`` in place.

    Returns the largest relative changes of a value and of a size, and how many choices changed.
    """
    change = growth = 0.0
    switched = 0
    for step in range(low, high):
        state = uint32(step if upwards else low + high - 1 - step)
        held = chosen = uint32(policy[state])
        best = kept = -np.inf
        for choice in range(uint32(first_choice[state]), uint32(first_choice[state + ONE])):
            q = reward[choice] + discount * expect(first_outcome, successor, probability, value, choice)
            if choice == held:
                kept = q
            if q > best:
                best, chosen = q, uint32(choice)
        # Switching for a rounding error's worth could go round in circles, or into an endless loop.
        if best - kept <= SETTLED * size[state]:
            best, chosen = kept, held
        gross = reward_size[chosen] + discount * expect(first_outcome, successor, probability, size, chosen)
        moved = abs(best - value[state]) - UNDERFLOW
        if moved > change * gross:
            change = moved / (gross + UNDERFLOW)
        moved = abs(gross - size[state]) - UNDERFLOW
        if moved > growth * gross:
            growth = moved / (gross + UNDERFLOW)
        if chosen != held:
            switched += 1
        value[state], size[state], policy[state] = best, gross, chosen
    return change, growth, switched
