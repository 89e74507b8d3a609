"""Reading a letter: the one implementation, for the live product and the planned one alike.

Both kernels overwrite ``out``, float64[2n + 1] for n norms: each norm's count, then each norm's excused
count, then the task machine's payment.
"""

import numpy as np
from numpy.typing import NDArray

from morl_norms.norms.circuit import (
    CLOSING,
    COMPONENT,
    COUNT,
    ENDING,
    EXCUSED,
    FIRST_ROOT,
    NONE,
    OUTPUT,
    SIGNAL,
    TARGET,
    Circuit,
)
from morl_norms_envs.compiling import kernel, subroutine

Integers = NDArray[np.int32]
Bits = NDArray[np.uint8]
Outputs = NDArray[np.float64]


@subroutine()
def _edge(nodes: Integers, at: int, letter: Bits, derived: Bits) -> int:
    """The edge to which a letter leads from the root ``at``."""
    while at >= 0:
        slot = nodes[at, 0]
        holds = letter[slot] if slot >= 0 else derived[~slot]
        at = nodes[at, 2 if holds else 1]
    return ~at


@kernel()
def read(circuit: Circuit, states: Integers, letter: Bits, out: Outputs) -> None:
    """Advance ``states`` in place by one letter, and write what it counts to ``out``."""
    stages, roots, nodes, edges, _ = circuit
    n_norms = len(out) // 2
    derived = np.empty(2 * len(stages), np.uint8)
    for index in range(len(out)):
        out[index] = 0.0
    for stage in range(len(stages)):
        component = stages[stage, COMPONENT]
        root = roots[stages[stage, FIRST_ROOT] + (0 if component == NONE else states[component])]
        edge = _edge(nodes, root, letter, derived)
        count, excused = edges[edge, COUNT], edges[edge, EXCUSED] != 0
        derived[2 * stage] = count > 0 and not excused
        derived[2 * stage + 1] = edges[edge, SIGNAL] != 0
        if component != NONE:
            states[component] = int(edges[edge, TARGET])
        if stages[stage, OUTPUT] != NONE:
            out[stages[stage, OUTPUT] + (n_norms if excused else 0)] = count


@kernel()
def read_final(circuit: Circuit, states: Integers, letter: Bits, out: Outputs) -> None:
    """Write to ``out`` what the labels of a terminated episode's last state count. ``states`` is kept.

    A norm counts the larger of what the letter counts with the action that suits this norm best, and what
    the ending counts with no action. That result is what ``violated(…)`` tells later norms, whichever action
    they try. The task machine is paid with no action.
    """
    stages, roots, nodes, edges, actions = circuit
    n_norms, no_action = len(out) // 2, len(actions)
    letters = np.empty((no_action + 1, len(letter)), np.uint8)
    derived = np.empty((no_action + 1, 2 * len(stages)), np.uint8)
    for row in range(no_action + 1):
        for slot in range(len(letter)):
            letters[row, slot] = letter[slot]
        if row < no_action and actions[row] != NONE:
            letters[row, actions[row]] = 1
    for index in range(len(out)):
        out[index] = 0.0
    for stage in range(len(stages)):
        component = stages[stage, COMPONENT]
        root = roots[stages[stage, FIRST_ROOT] + (0 if component == NONE else states[component])]
        count = unexcused = np.inf  # with the excuses, and as if there were none
        ending = 0.0
        for row in range(no_action + 1):
            edge = _edge(nodes, root, letters[row], derived[row])
            derived[row, 2 * stage + 1] = edges[edge, SIGNAL] != 0
            charged = 1.0 - edges[edge, EXCUSED]
            if row < no_action:
                count = min(count, charged * edges[edge, CLOSING])
                unexcused = min(unexcused, edges[edge, CLOSING])
            else:
                ending = edges[edge, ENDING]
                count, unexcused = max(count, charged * ending), max(unexcused, ending)
        for row in range(no_action + 1):
            derived[row, 2 * stage] = count > 0
        output = stages[stage, OUTPUT]
        if output == 2 * n_norms:
            out[output] = ending
        elif output != NONE:
            out[output], out[n_norms + output] = count, unexcused - count
