"""An environment's own transition table, before any norm is added."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError
from morl_norms.norms.costs import cost_atom
from morl_norms.planning.model import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class BaseTable:
    """Compressed rows as in ``Model``, but a state may be unreachable or have no choice.

    ``table_from_outcomes`` and ``table_from_arrays`` make one from input that is yet to be checked.
    """

    first_choice: Indices
    action: Indices
    """Each choice's action, counted from 0."""
    first_outcome: Indices
    next_state: Indices
    """Also where the episode terminates, since the final state's labels are read."""
    probability: Floats
    reward: Floats
    """Of shape (outcomes, components)."""
    terminated: Mask
    start: Floats
    labels: Mapping[str, Mask] = field(default_factory=dict)
    """Whether each label holds, per state."""
    events: Mapping[str, Mask] = field(default_factory=dict)
    """Whether each event happens, per outcome."""
    observations: NDArray[Any] | Sequence[Any] | None = None
    """What the agent sees in each state. By default, the state's number."""
    carried_out: Indices | None = None
    """Each outcome's action as the norms read it, where that can differ from the one chosen."""
    action_names: tuple[str, ...] = ()
    reward_names: tuple[str, ...] = ()
    exact: bool = True
    """False for a table estimated from samples."""
    horizon: int | None = None
    """Where it holds only for episodes that end at this step. Its states may then differ by step alone."""
    costs: Mapping[str, Floats] = field(default_factory=dict)
    """Each norm's cost, per outcome."""

    @property
    def n_states(self) -> int:
        return len(self.start)

    @property
    def n_actions(self) -> int:
        return len(self.action_names) or int(self.outcome_actions().max()) + 1

    @property
    def events_read(self) -> dict[str, Mask]:
        """The events as monitors read them, with one for each cost that holds where it is above 0."""
        return {**self.events, **{cost_atom(norm): sizes > 0 for norm, sizes in self.costs.items()}}

    @property
    def space(self) -> spaces.Space[Any] | None:
        """The space of the observations, where they are no plain array of numbers."""
        return None

    def describe(self, observation: Any) -> str:
        """An observation in a few words."""
        return in_words(observation)

    def observation(self, state: int) -> Any:
        """What the agent sees in a state, as a copy whose integers cannot overflow."""
        seen = state if self.observations is None else self.observations[state]
        if isinstance(seen, np.ndarray):
            return seen.astype(np.int64 if seen.dtype.kind in "iu" else seen.dtype)
        return seen.item() if isinstance(seen, np.generic) else seen

    def choices(self, state: int) -> range:
        return range(self.first_choice[state], self.first_choice[state + 1])

    def outcomes(self, choice: int) -> range:
        return range(self.first_outcome[choice], self.first_outcome[choice + 1])

    def outcome_states(self) -> Indices:
        """The state in which each outcome begins."""
        return np.repeat(
            np.arange(self.n_states, dtype=np.int32), np.diff(self.first_outcome[self.first_choice])
        )

    def outcomes_of(self, states: Indices) -> NDArray[np.int64]:
        """The outcomes of each of ``states`` in turn. Those of a product's base states match its own."""
        first = self.first_outcome[self.first_choice]
        widths = np.diff(first)[states]
        return np.repeat(first[states] - (np.cumsum(widths) - widths), widths) + np.arange(widths.sum())

    def outcome_actions(self) -> Indices:
        """The action that each outcome carries out."""
        if self.carried_out is not None:
            return self.carried_out
        return np.repeat(self.action, np.diff(self.first_outcome))

    def action_of(self, choice: int, outcome: int) -> int:
        """The action that one outcome of a choice carries out."""
        return int(self.action[choice] if self.carried_out is None else self.carried_out[outcome])

    def dead_end(self, state: int) -> InputError:
        return InputError(
            f"the model, state {state} (observation {self.observation(state)}): it can be reached without "
            "the episode ending, but no action is allowed there"
        )

    def reward_of(self, outcome: int) -> float | Floats:
        """An outcome's reward as ``step`` returns it: a number, or a vector."""
        return self.reward[outcome].copy() if self.reward.shape[1] > 1 else float(self.reward[outcome, 0])


def holding(atoms: Mapping[str, Mask], index: int) -> frozenset[str]:
    """The labels of a state, or the events of an outcome."""
    return frozenset(name for name, holds in atoms.items() if holds[index])
