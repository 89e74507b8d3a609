"""Compiled searches on a model's graph. A negative successor is the end of the episode."""

import numpy as np
from numpy import ndarray

from morl_norms_envs.compiling import kernel

UNSEEN = -2
ROOT = -1


@kernel()
def any_in_row(first: ndarray, marked: ndarray) -> ndarray:
    found = np.zeros(len(first) - 1, np.bool_)
    for row in range(len(found)):
        for entry in range(first[row], first[row + 1]):
            found[row] |= marked[entry]
    return found


@kernel()
def only_ascends(first: ndarray, successor: ndarray) -> bool:
    """Whether every step leads to a state with a higher number, so that there is no cycle."""
    for state in range(len(first) - 1):
        for outcome in range(first[state], first[state + 1]):
            if 0 <= successor[outcome] <= state:
                return False
    return True


@kernel()
def predecessors(n_states: int, first_outcome: ndarray, successor: ndarray) -> tuple[ndarray, ndarray]:
    first = np.zeros(n_states + 2, np.int32)
    for target in successor:
        if target >= 0:
            first[target + 2] += 1
    for state in range(n_states):
        first[state + 2] += first[state + 1]
    source = np.empty(first[n_states + 1], np.int32)
    for choice in range(len(first_outcome) - 1):
        for outcome in range(first_outcome[choice], first_outcome[choice + 1]):
            target = successor[outcome]
            if target >= 0:
                source[first[target + 1]] = choice
                first[target + 1] += 1
    return first[:-1], source


@kernel()
def invariant_set(
    n_states: int, owner: ndarray, first_in: ndarray, source: ndarray, allowed: ndarray
) -> ndarray:
    """Drop choices that can lead to a state with none left, until nothing changes."""
    kept = np.empty(len(allowed), np.bool_)
    left = np.zeros(n_states, np.int32)
    for choice in range(len(allowed)):
        kept[choice] = allowed[choice]
        left[owner[choice]] += allowed[choice]
    dead = np.empty(n_states, np.int32)
    n_dead = 0
    for state in range(n_states):
        if left[state] == 0:
            dead[n_dead] = state
            n_dead += 1
    while n_dead:
        n_dead -= 1
        state = dead[n_dead]
        for entry in range(first_in[state], first_in[state + 1]):
            choice = source[entry]
            if kept[choice]:
                kept[choice] = False
                left[owner[choice]] -= 1
                if left[owner[choice]] == 0:
                    dead[n_dead] = owner[choice]
                    n_dead += 1
    return kept


@kernel()
def distances(
    n_states: int, owner: ndarray, first_in: ndarray, source: ndarray, allowed: ndarray, goals: ndarray
) -> ndarray:
    """The fewest allowed steps from each state to a goal, with luck; -1 where there is no way."""
    distance = np.empty(n_states, np.int32)
    queue = np.empty(n_states, np.int32)
    head = tail = 0
    for state in range(n_states):
        distance[state] = 0 if goals[state] else -1
        if goals[state]:
            queue[tail] = state
            tail += 1
    while head < tail:
        state = queue[head]
        head += 1
        for entry in range(first_in[state], first_in[state + 1]):
            before = owner[source[entry]]
            if allowed[source[entry]] and distance[before] < 0:
                distance[before] = distance[state] + 1
                queue[tail] = before
                tail += 1
    return distance


@kernel()
def reach(
    first_choice: ndarray, first_outcome: ndarray, successor: ndarray, allowed: ndarray, roots: ndarray
) -> tuple[ndarray, ndarray]:
    """The states that allowed choices reach, breadth first, and the outcome that first led to each."""
    via = np.empty(len(first_choice) - 1, np.int32)
    via[:] = UNSEEN
    queue = np.empty(len(via), np.int32)
    head = tail = 0
    for root in roots:
        if via[root] == UNSEEN:
            via[root] = ROOT
            queue[tail] = root
            tail += 1
    while head < tail:
        state = queue[head]
        head += 1
        for choice in range(first_choice[state], first_choice[state + 1]):
            if allowed[choice]:
                for outcome in range(first_outcome[choice], first_outcome[choice + 1]):
                    target = successor[outcome]
                    if target >= 0 and via[target] == UNSEEN:
                        via[target] = outcome
                        queue[tail] = target
                        tail += 1
    return queue[:tail], via


@kernel()
def components(
    first: ndarray, policy: ndarray, successor: ndarray, roots: ndarray, largest: int
) -> tuple[ndarray, ndarray, ndarray]:
    """Tarjan's strongly connected components from the roots. A state's outcomes are row ``policy[s]``.

    Returns the states, component by component with successors first, the components' bounds, and whether
    each has a cycle. Within a component states descend, which keeps sweeps close together in memory.
    All three are empty if it comes upon a cycle that shows a component to have over ``largest`` states.
    """
    n_states = len(policy)
    number = np.zeros(n_states, np.int32)  # 0 unseen; its height on the stack; -1 - component when done
    stack = np.empty(n_states, np.int32)
    path = np.empty((n_states, 3), np.int32)  # state, next outcome, lowest number seen from it
    bounds = np.zeros(n_states + 2, np.int32)
    cyclic = np.zeros(n_states, np.bool_)
    n_seen = n_stack = n_found = 0
    for root in roots:
        depth, opening = -1, root if number[root] == 0 else -1
        while opening >= 0 or depth >= 0:
            if opening >= 0:
                depth += 1
                n_seen += 1
                stack[n_stack] = opening
                n_stack += 1
                number[opening] = n_stack
                path[depth, 0], path[depth, 1], path[depth, 2] = opening, first[policy[opening]], n_states + 1
                opening = -1
            state, outcome, lowest = path[depth, 0], path[depth, 1], path[depth, 2]
            if outcome < first[policy[state] + 1]:
                path[depth, 1] += 1
                target = successor[outcome]
                if target >= 0 and number[target] == 0:
                    opening = target
                elif target >= 0 and 0 < number[target] < lowest:
                    path[depth, 2] = number[target]
                    if n_stack - number[target] >= largest:
                        return stack[:0], bounds[:0], cyclic[:0]
                continue
            depth -= 1
            if lowest >= number[state]:
                cyclic[n_found] = lowest == number[state]
                bounds[n_found + 2] = bounds[n_found + 1]
                while number[state] > 0:
                    n_stack -= 1
                    number[stack[n_stack]] = -1 - n_found
                    bounds[n_found + 2] += 1
                n_found += 1
            elif lowest < path[depth, 2]:
                path[depth, 2] = lowest
    order = np.empty(n_seen, np.int32)
    for state in range(n_states - 1, -1, -1):
        if number[state] < 0:
            order[bounds[-number[state]]] = state
            bounds[-number[state]] += 1
    return order, bounds[: n_found + 1], cyclic[:n_found]
