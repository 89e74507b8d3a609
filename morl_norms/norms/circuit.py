"""All the monitors of a problem as a few flat arrays, which is what compiled code can read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from morl_norms.norms.formula import Formula, atom
from morl_norms.norms.monitor import Monitor

# The columns of Circuit.stages, and those of Circuit.edges, which are the fields of an Edge.
FIRST_ROOT, COMPONENT, OUTPUT = range(3)
TARGET, COUNT, CLOSING, ENDING, EXCUSED, SIGNAL = range(6)
NONE = -1


class Stage(NamedTuple):
    """A monitor in the cascade, with its place in the output and the variables that it sets."""

    monitor: Monitor
    output: int = NONE
    violated: Formula | None = None
    signal: Formula | None = None


class Circuit(NamedTuple):
    """Monitors in the order in which they read a letter.

    A node tests a slot. Slot ``s >= 0`` is that atom of the letter. Slot ``~(2k)`` says that stage k has
    counted on this letter, and ``~(2k + 1)`` is its signal. References are as in ``Monitor``.
    """

    stages: NDArray[np.int32]  # [stage, 3]: where its roots begin, its component of the state, its output
    roots: NDArray[np.int32]
    nodes: NDArray[np.int32]  # [node, 3]: a slot, where to go if false, where if true
    edges: NDArray[np.float64]  # [edge, 6]
    actions: NDArray[np.int32]  # the atoms of the actions that are read, and NONE for all the others


def wire(stages: Sequence[Stage], atoms: Mapping[str, int], actions: Sequence[str]) -> Circuit:
    """Lay out ``stages``, whose monitors test the ``atoms`` of a letter and what earlier stages set."""
    slots: dict[Formula | None, int] = {atom(name): slot for name, slot in atoms.items()}
    rows: list[tuple[int, int, int]] = []
    roots: list[int] = []
    nodes: list[tuple[int, int, int]] = []
    edges: list[Sequence[float]] = []
    components = 0
    for index, (monitor, output, violated, signal) in enumerate(stages):
        remembers = monitor.n_states > 1
        rows.append((len(roots), components if remembers else NONE, output))
        components += remembers
        shift = (len(nodes), -len(edges))  # of references to nodes and to edges
        tests = [slots[variable] for variable in monitor.variables]
        roots += [root + shift[root < 0] for root in monitor.roots]
        nodes += [
            (tests[test], low + shift[low < 0], high + shift[high < 0]) for test, low, high in monitor.nodes
        ]
        edges += monitor.edges
        slots[violated], slots[signal] = ~(2 * index), ~(2 * index + 1)
    return Circuit(
        stages=np.array(rows, np.int32).reshape(-1, 3),
        roots=np.array(roots, np.int32),
        nodes=np.array(nodes, np.int32).reshape(-1, 3),
        edges=np.array(edges, np.float64).reshape(-1, 6),
        actions=np.array(sorted({atoms.get(action, NONE) for action in actions}) or [NONE], np.int32),
    )
