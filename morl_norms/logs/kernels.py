"""Compiled loops over a batch: parting rows into episodes, and stepping each episode's monitors."""

import numpy as np

from morl_norms.logs.grouping import Array
from morl_norms.norms.circuit import Circuit
from morl_norms.norms.kernels import read_final
from morl_norms.product.kernels import advance
from morl_norms_envs.compiling import kernel

UNNUMBERED = np.iinfo(np.int64).min
# What is known of an episode: its name, its steps, how many have a number, the first and last, and its marks.
NAME, STEPS, NUMBERED, FIRST, LAST, MARKS = range(6)
# The marks of a row or an episode. One is CLOSED once its last state has had a row of its own.
TERMINATED, TRUNCATED, SAYS_NEXT, ACTS, HAS_EVENTS, STARTS, CLOSED = (1 << bit for bit in range(7))
ENDED = TERMINATED | TRUNCATED
# Why a row cannot be placed.
FINE, NO_RESET, NO_STEP, UNMARKED, LATE_START, GAP, NEXT_AFTER_RESET = range(7)


@kernel()
def _is_last_state(row: int, episode: int) -> bool:
    """In a log with no actions, whether a row is the state in which an episode terminated, by their marks."""
    if row & (ACTS | HAS_EVENTS | SAYS_NEXT) or episode & CLOSED:
        return False
    if episode & TERMINATED:
        return not episode & SAYS_NEXT
    return row & TERMINATED != 0 and not episode & TRUNCATED


@kernel()
def part(
    names: Array,
    numbers: Array,
    marks: Array,
    acts: bool,
    resets: bool,
    named: bool,
    reads_labels: bool,
    current: Array,
    table: Array,
    count: int,
    episodes: Array,
    bare: Array,
) -> tuple[int, int, int]:
    """Write each row's episode, and whether it is ``bare``: a state with no step.

    ``current`` has each name's latest episode, and ``table`` the ``count`` episodes so far. Returns the new
    count, a fault, and the row that has it.
    """
    for row in range(len(names)):
        at, number, mark = current[names[row]], numbers[row], marks[row]
        before = table[at, MARKS] if at >= 0 else 0
        is_bare = mark & ACTS == 0 if acts else reads_labels and at >= 0 and _is_last_state(mark, before)
        if at < 0:
            begins = True
        elif is_bare and (resets or not before & CLOSED):
            begins = resets
        else:
            restarts = not (named or resets) and table[at, NUMBERED] > 0 and table[at, FIRST] == number
            if before & CLOSED and not (before & ENDED or restarts):
                return count, UNMARKED, row
            begins = before & ENDED != 0 or restarts
        if begins:
            if resets != is_bare:
                return count, NO_RESET if resets else NO_STEP, row
            at = current[names[row]] = count
            table[at, NAME] = names[row]
            count += 1
        episodes[row], bare[row] = at, is_bare
        if mark & STARTS and table[at, STEPS]:
            return count, LATE_START, row
        if not is_bare:
            if resets and mark & SAYS_NEXT:
                return count, NEXT_AFTER_RESET, row
            if number != UNNUMBERED:
                if not table[at, NUMBERED]:
                    table[at, FIRST] = number
                elif number != table[at, LAST] + 1:
                    return count, GAP, row
                table[at, LAST] = number
                table[at, NUMBERED] += 1
            table[at, STEPS] += 1
            table[at, MARKS] = (table[at, MARKS] & ~SAYS_NEXT) | (mark & SAYS_NEXT)
        elif not resets:
            table[at, MARKS] |= CLOSED
        table[at, MARKS] |= mark & ENDED
    return count, FINE, 0


@kernel()
def follow(
    circuit: Circuit,
    task_component: int,
    task_terminal: Array,
    episodes: Array,
    letters: Array,
    final_letters: Array,
    states: Array,
    ends: Array,
    effects: Array,
) -> None:
    """Move each step's episode's ``states``, write the step's effect, and whether it ``ends`` the episode."""
    for step in range(len(episodes)):
        ends[step] = advance(
            circuit,
            task_component,
            task_terminal,
            states[episodes[step]],
            letters[step],
            final_letters[step],
            ends[step],
            effects[step],
        )


@kernel()
def finish(circuit: Circuit, states: Array, final_letters: Array, effects: Array) -> None:
    """What it would count if each of these episodes terminated."""
    for episode in range(len(states)):
        read_final(circuit, states[episode], final_letters[episode], effects[episode])
