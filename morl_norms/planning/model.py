"""The one sparse model type: a finite Markov decision process with several objectives.

A state has *choices* (its allowed actions), and a choice has *outcomes*. Both are stored as compressed rows.
A *policy* is an array with one choice for each state.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.planning import graph_kernels

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]
Mask = NDArray[np.bool_]

END = -1
"""The successor of an outcome that terminates the episode."""


@dataclass(frozen=True, eq=False)
class Model:
    """Arrays are C-contiguous and of exactly these types, so that each kernel is compiled once.

    Every state is reachable from the start and has a choice, and every outcome has positive probability.
    """

    first_choice: Indices
    """State ``s`` has the choices ``first_choice[s]:first_choice[s + 1]``."""
    action: Indices
    """Each choice's action, ascending within a state."""
    first_outcome: Indices
    """Choice ``c`` has the outcomes ``first_outcome[c]:first_outcome[c + 1]``."""
    successor: Indices
    """Each outcome's next state, or ``END``."""
    probability: Floats
    task: Floats
    """Each outcome's task reward, of shape (outcomes, components)."""
    charge: Indices
    """Each outcome's row of ``charges``. Few rows differ, so many norms take little memory."""
    charges: Floats
    """Violation counts, never negative, of shape (rows, norms), the highest priority first."""
    start: Floats
    """Each state's chance of being the first."""
    unit: float = 1.0
    """How large one violation is, which is not 1 where all the norms are costs."""

    @classmethod
    def of_moves(
        cls, first_choice: Indices, first_outcome: Indices, successor: Indices, probability: Floats
    ) -> Model:
        """A model with no objectives and no start, for a solver that is given its rewards apart."""
        nothing, none = np.zeros((0, 0)), np.zeros(0, np.int32)
        return cls(
            first_choice, none, first_outcome, successor, probability, nothing, none, nothing, np.zeros(0)
        )

    @property
    def n_states(self) -> int:
        return len(self.first_choice) - 1

    @property
    def n_choices(self) -> int:
        return len(self.first_outcome) - 1

    @property
    def n_norms(self) -> int:
        return self.charges.shape[1]

    @property
    def n_tasks(self) -> int:
        return self.task.shape[1]

    @property
    def rows(self) -> tuple[Indices, Indices, Indices, Floats]:
        """The transition structure, as kernels take it."""
        return self.first_choice, self.first_outcome, self.successor, self.probability

    @cached_property
    def starts(self) -> Indices:
        """The states in which an episode can begin."""
        return np.flatnonzero(self.start).astype(np.int32)

    @cached_property
    def states(self) -> Indices:
        return np.arange(self.n_states, dtype=np.int32)

    @cached_property
    def choices(self) -> Indices:
        return np.arange(self.n_choices, dtype=np.int32)

    @cached_property
    def owner(self) -> Indices:
        """Each choice's state."""
        return np.repeat(self.states, np.diff(self.first_choice))

    @cached_property
    def can_end(self) -> Mask:
        """Whether each choice may terminate the episode."""
        return self.any_outcome(self.successor == END)

    @cached_property
    def predecessors(self) -> tuple[Indices, Indices]:
        """The choices that can lead to each state, as compressed rows."""
        return graph_kernels.predecessors(self.n_states, self.first_outcome, self.successor)

    @cached_property
    def _components(self) -> tuple[Indices, Indices, Mask, Mask]:
        first, loops = self.first_outcome[self.first_choice], np.zeros(self.n_states, np.bool_)
        order = np.arange(self.n_states - 1, -1, -1, dtype=np.int32)
        if graph_kernels.only_ascends(first, self.successor):
            return order, np.array([0, self.n_states], np.int32), np.zeros(1, np.bool_), loops
        # Searching from the last state first keeps the order close to that of memory.
        order, bounds, cyclic = graph_kernels.components(
            first, self.states, self.successor, order, self.n_states
        )
        several = np.diff(bounds) > 1
        loops[order[bounds[:-1][cyclic & ~several]]] = True
        opens = np.flatnonzero(several | np.append(True, several[:-1]))
        return order, np.append(bounds[opens], bounds[-1]), several[opens], loops

    @property
    def blocks(self) -> tuple[Indices, Indices, Mask]:
        """The states with successors first, cut into blocks, and whether each has a cycle of several.

        Such a block is one component. One pass solves any other.
        """
        return self._components[:3]

    @property
    def loops(self) -> Mask:
        """Whether a state's only cycle is to stay put."""
        return self._components[3]

    @cached_property
    def place(self) -> Indices:
        """Where each state is in the order of ``blocks``. The last entry is -1, for the end."""
        place = np.full(self.n_states + 1, -1, np.int32)
        place[self.blocks[0]] = self.states
        return place

    @cached_property
    def acyclic(self) -> bool:
        return not (self.blocks[2].any() or self.loops.any())

    @cached_property
    def bandwidth(self) -> int:
        """How far apart in the numbering a state and its successor can be."""
        first = self.first_outcome[self.first_choice[:-1]]
        highest = np.maximum.reduceat(self.successor, first)
        lowest = np.minimum.reduceat(self.successor.view(np.uint32), first)  # where END is last
        return max(int((highest - self.states).max()), int((self.states - lowest).max()), 0)

    @cached_property
    def always_ends(self) -> bool:
        """Whether every policy ends its episode with probability 1."""
        return self.acyclic or not self.invariant_set(~self.can_end).any()

    def invariant_set(self, allowed: Mask) -> Mask:
        """The allowed choices after which, whatever happens, allowed choices never run out."""
        return graph_kernels.invariant_set(self.n_states, self.owner, *self.predecessors, allowed)

    def any_outcome(self, marked: Mask) -> Mask:
        """Whether each choice has a marked outcome."""
        return graph_kernels.any_in_row(self.first_outcome, marked)

    def offends(self, norm: int) -> Mask:
        """Whether each choice can violate this norm, however unlikely that is."""
        return self.any_outcome(self.violates(norm))

    def violates(self, norm: int) -> Mask:
        """Whether each outcome violates this norm."""
        return (self.charges[:, norm] > 0)[self.charge]

    def weighing(self, objective: int) -> Floats:
        """The weights under which one objective alone counts: a component of the task, or then a norm."""
        return np.eye(1, self.n_tasks + self.n_norms, objective)[0]

    def from_start(self, at_starts: np.ndarray) -> Any:
        """The expectation of something that has an entry for each of ``starts``."""
        return self.start[self.starts] @ at_starts

    def any_choice(self, marked: Mask) -> Mask:
        """Whether each state has a marked choice."""
        return graph_kernels.any_in_row(self.first_choice, marked)

    def only(self, choices: Indices) -> Mask:
        """The mask of these choices, such as a policy's."""
        mask = np.zeros(self.n_choices, np.bool_)
        mask[choices] = True
        return mask

    def every_choice(self) -> Mask:
        return np.ones(self.n_choices, np.bool_)

    def first_of(self, allowed: Mask) -> Indices:
        """The policy that takes the first allowed choice, or the first of all where none is."""
        return self.policy_making(np.flatnonzero(allowed)[::-1])

    def policy_making(self, choices: np.ndarray) -> Indices:
        """The policy that makes these choices, and elsewhere takes the first."""
        policy = self.first_choice[:-1].copy()
        policy[self.owner[choices]] = choices
        return policy

    def with_task_weights(self, task_weights: Floats) -> Model:
        """The same model with the task's components added up to one."""
        return replace(self, task=(self.task @ task_weights)[:, None])
