"""Compiled loops that step the monitors and enumerate the product."""

import numpy as np
from numpy.typing import NDArray

from morl_norms.norms.circuit import Circuit
from morl_norms.norms.kernels import read, read_final
from morl_norms.planning.model import END, Floats, Indices, Mask
from morl_norms.product.numbering import Numbering, number
from morl_norms_envs.compiling import kernel

Bits = NDArray[np.uint8]


@kernel()
def advance(
    circuit: Circuit,
    task_component: int,
    task_terminal: Mask,
    states: Indices,
    letter: Bits,
    final_letter: Bits,
    ends: bool,
    effect: Floats,
) -> bool:
    """Take one step of the product: move ``states``, write its ``effect``, and say whether it terminates.

    The step that terminates, because it ``ends`` or the task machine does, also pays for the final letter.
    """
    read(circuit, states, letter, effect)
    if ends or (task_component >= 0 and task_terminal[states[task_component]]):
        final = np.empty(len(effect))
        read_final(circuit, states, final_letter, final)
        for index in range(len(effect)):
            effect[index] += final[index]
        return True
    return False


@kernel()
def explore(
    first_choice: Indices,
    first_outcome: Indices,
    next_state: Indices,
    terminated: Mask,
    label_class: Indices,
    label_letters: Bits,
    move_class: Indices,
    move_letters: Bits,
    circuit: Circuit,
    task_component: int,
    task_terminal: Mask,
    horizon: int,
    states: Numbering,
    joints: Numbering,
    effects: Numbering,
    readings: Numbering,
    results: Indices,
    latest: Indices,
    state: int,
    successor: Indices,
    charge: Indices,
) -> tuple[int, int]:
    """Expand product states from ``state`` on, until none is left or an array could overflow.

    A row of ``states`` is (base state, joint, step). ``results`` has the next joint and the effect for each
    of the ``readings``. ``latest`` has each base state's most recent product state, which usually saves a
    search. Returns the first state that is not expanded, and how many outcomes were written.
    """
    found, found_slots, n_found = states
    asked, asked_slots, n_asked = readings
    key, question = np.empty(3, np.int32), np.empty(4, np.int32)
    monitors, letter = np.empty(joints.rows.shape[1], np.int32), np.empty(label_letters.shape[1], np.uint8)
    effect = np.empty(effects.rows.shape[1] // 2)
    effect_bits = effect.view(np.int32)
    written = 0
    while state < n_found[0]:
        base, joint, step = found[state, 0], found[state, 1], found[state, 2]
        first, stop = first_outcome[first_choice[base]], first_outcome[first_choice[base + 1]]
        room = min(len(successor) - written, len(found) - n_found[0], len(asked) - n_asked[0])
        if stop - first > min(
            room, len(joints.rows) - joints.length[0], len(effects.rows) - effects.length[0]
        ):
            break
        step += horizon > 0
        reading = -1
        for outcome in range(first, stop):
            after = next_state[outcome]
            ends = terminated[outcome] or (horizon > 0 and step == horizon)
            # The next state's labels matter only if this step can be the last.
            final = 2 * label_class[after] + ends if ends or task_component >= 0 else -1
            if reading < 0 or question[2] != move_class[outcome] or question[3] != final:
                question[0], question[1] = joint, label_class[base]
                question[2], question[3] = move_class[outcome], final
                known = n_asked[0]
                reading = number(asked, asked_slots, n_asked, question)
                if reading == known:
                    for index in range(len(monitors)):
                        monitors[index] = joints.rows[joint, index]
                    for index in range(len(letter)):
                        letter[index] = label_letters[question[1], index] | move_letters[question[2], index]
                    last = label_letters[label_class[after]]
                    if advance(circuit, task_component, task_terminal, monitors, letter, last, ends, effect):
                        results[reading, 0] = END
                    else:
                        results[reading, 0] = number(joints.rows, joints.slots, joints.length, monitors)
                    results[reading, 1] = number(effects.rows, effects.slots, effects.length, effect_bits)
            next_joint, target = results[reading, 0], latest[after]
            if next_joint == END:
                target = END
            elif target < 0 or found[target, 1] != next_joint or found[target, 2] != step:
                key[0], key[1], key[2] = after, next_joint, step
                target = latest[after] = number(found, found_slots, n_found, key)
            successor[written], charge[written] = target, results[reading, 1]
            written += 1
        state += 1
    return state, written


@kernel()
def fill_choices(
    first_choice: Indices,
    action: Indices,
    first_outcome: Indices,
    probability: Floats,
    base_state: Indices,
    new_action: Indices,
    new_first_outcome: Indices,
    new_probability: Floats,
) -> None:
    """Give each product state the choices and probabilities of its base state."""
    choices = outcomes = 0
    for base in base_state:
        for choice in range(first_choice[base], first_choice[base + 1]):
            new_action[choices], new_first_outcome[choices] = action[choice], outcomes
            choices += 1
            for outcome in range(first_outcome[choice], first_outcome[choice + 1]):
                new_probability[outcomes] = probability[outcome]
                outcomes += 1
    new_first_outcome[choices] = outcomes


@kernel()
def fill_task(
    first_choice: Indices,
    first_outcome: Indices,
    reward: Floats,
    mix: Floats,
    offset: Floats,
    base_state: Indices,
    charge: Indices,
    task: Floats,
) -> None:
    """Each product outcome's task is its base outcome's ``reward @ mix``, plus its charge's ``offset``."""
    written = 0
    for base in base_state:
        for outcome in range(first_outcome[first_choice[base]], first_outcome[first_choice[base + 1]]):
            for column in range(task.shape[1]):
                total = offset[charge[written], column]
                for component in range(len(mix)):
                    total += reward[outcome, component] * mix[component, column]
                task[written, column] = total
            written += 1
