"""The one sparse model type: a finite Markov decision process with several objectives.

A state has *choices* (its allowed actions), and a choice has *outcomes*. Both are stored as compressed rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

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

    @property
    def n_states(self) -> int:
        return len(self.first_choice) - 1

    @property
    def n_choices(self) -> int:
        return len(self.action)

    @property
    def n_norms(self) -> int:
        return self.charges.shape[1]

    @cached_property
    def always_ends(self) -> bool:
        """Whether every policy ends its episode with probability 1."""
        from morl_norms.planning.graph import can_stay

        return not can_stay(self, np.ones(self.n_choices, np.bool_)).any()

    def with_task_weights(self, task_weights: Floats) -> "Model":
        """The same model with the task's components added up to one."""
        return replace(self, task=(self.task @ task_weights)[:, None])
