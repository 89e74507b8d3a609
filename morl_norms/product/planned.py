"""The product as a model, with the way back from its states and outcomes to what people and agents see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from morl_norms.environment.observations import in_words
from morl_norms.planning.graph import choice_of
from morl_norms.planning.model import END, Floats, Indices, Mask, Model
from morl_norms.product import kernels
from morl_norms.product.reader import Reader
from morl_norms.sources.table import BaseTable, holding


@dataclass(frozen=True)
class Step:
    """One step of an ``Episode``. The counts of the last step include those of the final state."""

    observation: Any
    """What the environment showed before the step."""
    state: str
    """The observation in words."""
    labels: tuple[str, ...]
    """The labels that held before the step."""
    action: str
    """The action's name."""
    events: tuple[str, ...]
    """The events of the step."""
    reward: float | Floats
    """The task's reward."""
    violated: Mapping[str, float]
    """The count of each norm that the step violated."""
    excused: Mapping[str, float]
    """The violations that did not count, as under a permission."""
    next_observation: Any
    """What the environment showed after the step."""
    next_state: str
    """That observation in words."""
    next_labels: tuple[str, ...]
    """The labels that held after the step."""
    terminated: bool
    """Whether the step ended the episode."""


@dataclass(frozen=True, eq=False)
class Product:
    """A product state has the choices and outcomes of its base state, in the same order."""

    model: Model
    table: BaseTable
    reader: Reader
    horizon: int | None
    base_state: Indices
    """Each product state's state of ``table``."""
    joint: Indices
    """Each product state's row of ``joint_states``."""
    step_number: Indices
    """The steps taken before each product state, or 0 where there is no horizon."""
    joint_states: Indices
    """The states of all monitors, of shape (rows, monitors)."""
    effects: Floats
    """For each row of ``model.charges``: counts per norm, excused counts, the task machine's payment."""
    in_words: Callable[[Any], str] = in_words
    """Says a base observation for people."""
    time_limit: int | None = None
    """The step at which episodes are truncated, where no horizon takes its place."""

    @property
    def exact(self) -> bool:
        """False if the table was estimated from samples, so that nothing about it is guaranteed."""
        return self.table.exact

    @cached_property
    def by_component(self) -> Model:
        """The model with one task column for each of the problem's ``task_names``."""
        model = self.model
        if model.task.shape[1] == self.reader.n_task:
            return model
        return replace(
            model, task=task_rewards(self.table, self.reader, self.base_state, model.charge, self.effects)
        )

    def monitor_states(self, state: int) -> tuple[int, ...]:
        return tuple(self.joint_states[self.joint[state]].tolist())

    def base_observation(self, state: int) -> Any:
        return self.table.observation(int(self.base_state[state]))

    @cached_property
    def _pending(self) -> Mask:
        return self.reader.rulebook.pending(self.joint_states)

    def pending(self) -> Mask:
        """Whether each norm's duty stands, of shape (states, norms), in the order of ``rulebook.names``."""
        return self._pending[self.joint]

    def _labels(self, base_state: int) -> tuple[str, ...]:
        return tuple(sorted(holding(self.table.labels, base_state)))

    def describe(self, state: int) -> str:
        """A state in a few words, such as ``[3, 4] (at_tree, has_wood) at step 7, owing deliver``."""
        text = self.in_words(self.base_observation(state))
        if labels := self._labels(self.base_state[state]):
            text += f" ({', '.join(labels)})"
        if self.horizon:
            text += f" at step {self.step_number[state]}"
        standing = self._pending[self.joint[state]]
        if duties := [name for name, due in zip(self.reader.rulebook.names, standing, strict=True) if due]:
            text += f", with a duty under {', '.join(duties)}"
        return text

    def step(self, outcome: int) -> Step:
        """What happens in one of the model's outcomes."""
        model, table = self.model, self.table
        choice = choice_of(model, outcome)
        state = int(model.owner[choice])
        base = int(self.base_state[state])
        base_choice = table.first_choice[base] + choice - model.first_choice[state]
        base_outcome = table.first_outcome[base_choice] + outcome - model.first_outcome[choice]
        after, action = int(table.next_state[base_outcome]), table.action_of(base_choice, base_outcome)
        violated, excused = self.reader.by_name(self.effects[model.charge[outcome]])
        return Step(
            observation=table.observation(base),
            state=self.in_words(table.observation(base)),
            labels=self._labels(base),
            action=table.action_names[action] if table.action_names else str(action),
            events=tuple(sorted(holding(table.events, base_outcome))),
            reward=model.task[outcome].copy() if model.task.shape[1] > 1 else float(model.task[outcome, 0]),
            violated=violated,
            excused=excused,
            next_observation=table.observation(after),
            next_state=self.in_words(table.observation(after)),
            next_labels=self._labels(after),
            terminated=bool(model.successor[outcome] == END),
        )


def task_rewards(
    table: BaseTable,
    reader: Reader,
    base_state: Indices,
    charge: Indices,
    effects: Floats,
    combine: Floats | None = None,
) -> Floats:
    """Each product outcome's task reward, by component, or in one column with the weights ``combine``."""
    mix = np.eye(reader.n_task) if combine is None else combine[:, None]
    task = np.empty((len(charge), mix.shape[1]))
    kernels.fill_task(
        table.first_choice,
        table.first_outcome,
        np.ascontiguousarray(table.reward),
        reader.reward_mix @ mix,
        reader.vectors(effects)[:, : reader.n_task] @ mix,
        base_state,
        charge,
        task,
    )
    return task
