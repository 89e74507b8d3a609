"""The tables of one-step Q-learning, filled from a model or from a live environment.

Optimistic first values make the learner try everything, which finds rewards that random actions would not.
But round a cycle they wear off only by the discount, so every action needs about ``H`` tries, with ``H`` as
in ``q_kernels``. Where the budget has fewer, the learner starts from 0 instead, and explores more at random.
It then learns well only the routes that it favours, and the minimal weights leave the compliant one a narrow
lead. So the weights count double in the first half of the budget, and the learning rate runs down in the
second.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.learners import q_kernels as k
from morl_norms.learners.q_settings import OPTIMISTIC, QSettings
from morl_norms.learning.policies.episodes import LONGEST
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.random_numbers import accumulated
from morl_norms.learning.samples import explore_kernels as base
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.recorder import Recorder
from morl_norms.learning.samples.tally import with_rows
from morl_norms.learning.saved.states import States
from morl_norms.planning import graph
from morl_norms.planning.compliance import count_discount
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.progress import announce

_NEW_CHOICE = (0, 0, k.UNTRIED)
_SHUNNED = -1e150
_AT_FIRST = 2.0
_EPSILON_WITH_OPTIMISM, _EPSILON_WITHOUT = (0.1, 0.1, 1.0), (1.0, 0.1, 1.0)


class Online(ABC):
    """The tables that ``q_kernels`` describes. Without ``weights`` the learner is the lexicographic one."""

    batch: int
    finished = False
    """It cannot tell when nothing is left to learn."""

    def __init__(
        self, problem: Problem, weights: Floats | None, seed: int, budget: int, given: QSettings
    ) -> None:
        self.budget, self._given = budget, given
        width, discount = 1 + len(problem.objectives), problem.discount
        measure = count_discount(problem.guarantee, discount) if weights is None else discount
        self.problem, self.steps, self.limit = problem, 0, problem.longest_episode or LONGEST
        self.settings = np.ones((3, width))
        self.settings[k.EARNED] = 0
        self.settings[k.DISCOUNTS] = [discount] + [measure] * (width - 1)
        self._weights = 0.0 if weights is None else weights
        self._weigh(1.0)
        self._ahead = self.limit if discount == 1 else 1 / (1 - discount)
        self.status = np.array(
            [seed, weights is None, 0, k.END, 0, 3 * min(self._ahead, self.limit)], np.int64
        )
        self.states, self.choices, self.outcomes = np.zeros((3, 1, 3), np.int32)
        self.reward, self.q, self.value = np.zeros((3, 1, width))
        self.rates = np.zeros(7)
        self._begin(OPTIMISTIC if given.initial_value is None else given.initial_value)

    def _begin(self, initial_value: Any) -> None:
        self._initial_value, optimistic, rates = initial_value, initial_value == OPTIMISTIC, self.rates
        first, last, share = self._given.epsilon or (
            _EPSILON_WITH_OPTIMISM if optimistic else _EPSILON_WITHOUT
        )
        rates[k.LEFT], rates[k.ALPHA] = self.left, self._given.learning_rate or 0
        rates[k.EPSILON], rates[k.STEADY] = last, (1 - share) * self.left
        rates[k.CHANGE] = (first - last) / max(share * self.left, 1)
        rates[k.SETTLING], rates[k.UNLEARNED] = (
            (-np.inf, np.nan) if optimistic else (self.left / 2, initial_value)
        )

    def _afford(self, choices: int) -> None:
        """Start again without optimism, if there are too many ``choices`` for it to wear off.

        Later than the first tenth of the budget, too much would be lost.
        """
        unasked = self._initial_value == OPTIMISTIC and self._given.initial_value is None
        if unasked and 10 * self.steps < self.budget and choices * self.status[k.FORESIGHT] > self.budget:
            self._begin(0.0)
            self.q[:], self.value[:], self.choices[:, k.TRIES] = 0, 0, 0
            self._weigh(_AT_FIRST)

    def _weigh(self, times: float) -> None:
        self.settings[k.WEIGHTS, 1:] = times * self._weights

    @property
    def tables(self) -> tuple[NDArray[Any], ...]:
        return (
            self.states,
            self.choices,
            self.outcomes,
            self.reward,
            self.q,
            self.value,
            self.settings,
            self.status,
            self.rates,
        )

    def _first_value(self, largest_reward: float) -> float:
        """An optimistic one is a task value that no policy exceeds."""
        optimistic = self._initial_value == OPTIMISTIC
        return max(largest_reward, 0.0) * self._ahead if optimistic else self._initial_value

    def close(self) -> None:  # noqa: B027
        """Let go of the environment, if there is one."""

    def experience(self) -> Experience | None:
        """The steps that it took in the environment, if any."""
        return None

    @property
    def violations(self) -> Floats:
        """Those of all its steps so far."""
        return -self.settings[k.EARNED, 1:]

    @property
    def left(self) -> int:
        return self.budget - self.steps

    def run(self, until: float = np.inf) -> None:
        until = int(min(until, self.budget))
        while self.steps < until:
            announce("Learning", self.steps, until)
            first_half = self.steps < (half := self.budget // 2)
            self._run(min(self.batch, (min(until, half) if first_half else until) - self.steps))
            if first_half and self.steps >= half:
                self._weigh(1.0)
                used = self.states[: 1 + np.count_nonzero(self.states[:, k.STOP])]
                k.select_all(used, self.choices, self.q, self.value, self.settings, self.status)

    @abstractmethod
    def _run(self, steps: int) -> None: ...

    @abstractmethod
    def _described(self) -> tuple[States, NDArray[Any], NDArray[Any]]:
        """The base states, a policy's row for each state but the end, and each choice's action."""

    def policy(self) -> Policy:
        """The greedy policy among the actions that were tried."""
        base_states, rows, actions = self._described()
        states, tried = self.states[: 1 + len(rows)].copy(), self.choices[:, k.TRIES] > 0
        q = np.where(tried[:, None], self.q, _SHUNNED)
        k.select_all(states, self.choices, q, self.value.copy(), self.settings, self.status)
        greedy = states[1:, k.GREEDY]
        return Policy.of(self.problem, base_states, rows[tried[greedy]], actions[greedy[tried[greedy]]])


class OnModel(Online):
    """Draws its steps from the problem's model, in compiled code."""

    batch = 2_000_000

    def __init__(
        self,
        problem: Problem,
        weights: Floats | None,
        seed: int,
        counterfactual: bool,
        budget: int,
        given: QSettings,
    ) -> None:
        super().__init__(problem, weights, seed, budget, given)
        product, self._part = problem.product, self._explored()
        model = self._part.model
        first, twin = model.first_choice, np.arange(len(model.successor))
        if counterfactual:
            whole = product.model
            explored = np.repeat(whole.only(self._part.choices), np.diff(whole.first_outcome))
            step = product.table.outcomes_of(product.base_state)[explored]
            order = np.argsort(step, kind="stable")
            opens = np.flatnonzero(np.diff(step[order], prepend=-1))
            twin[order] = np.roll(order, -1)
            twin[order[np.append(opens[1:], len(order)) - 1]] = order[opens]
        made = np.repeat(model.choices, np.diff(model.first_outcome))
        self.states = np.vstack([self.states, np.column_stack([first[:-1], first[1:], first[:-1]])])
        self.choices = np.tile(np.array(_NEW_CHOICE, np.int32), (model.n_choices, 1))
        self.choices[:, k.OWNER] = 1 + model.owner
        self.outcomes = np.column_stack([made, 1 + model.successor, twin]).astype(np.int32)
        self.reward = np.hstack([model.task, -model.charges[model.charge]])
        self.q, self.value = (np.zeros((len(t), 1 + model.n_norms)) for t in (self.choices, self.states))
        self._afford(model.n_choices)
        self.q[:, 0] = self.value[1:, 0] = self._first_value(model.task.max())
        cumulative = accumulated(model.first_outcome.astype(np.int64), model.probability)
        self._model = model.first_outcome, cumulative, 1 + model.starts, model.start[model.starts].cumsum()

    def _explored(self) -> graph.Part:
        """The part of the model that it may choose in."""
        return graph.whole(self.problem.product.model)

    def _run(self, steps: int) -> None:
        k.simulate(*self.tables, *self._model, self.limit, steps)
        self.steps += steps

    def _described(self) -> tuple[States, NDArray[Any], NDArray[Any]]:
        product = self.problem.product
        return (
            States.of(product.table, self.problem.observer.n_actions),
            Policy.rows_of(product)[self._part.states],
            self._part.model.action,
        )


class Live(Online):
    """Steps the environment, and numbers the product's states and outcomes as they turn up."""

    batch = 10_000
    _guard: Callable[[int, int, int], int] | None = None
    """Given the state, which of its choices was picked, and the episode's steps, says which is made."""

    def __init__(
        self,
        problem: Problem,
        weights: Floats | None,
        seed: int,
        counterfactual: bool,
        budget: int,
        given: QSettings,
    ) -> None:
        super().__init__(problem, weights, seed, budget, given)
        self.recorder, self._counterfactual = Recorder(problem, seed), counterfactual
        self._tracker = problem.tracker()
        self._memories: list[tuple[int, ...]] = []
        """The step numbers and monitor states that real episodes had, as far as they are taught."""
        self._rows: list[tuple[int, ...]] = [()]
        self._in_base: list[list[int]] = [[]]
        """For each state, its choices as the recorder numbers them."""
        self._numbers: dict[Hashable, int] = {}
        self._outcomes: dict[tuple[tuple[int, ...], int], int] = {}
        self._known: dict[tuple[int, int], tuple[int, int]] = {}
        self._ring: dict[int, int] = {}
        self._actions: list[int] = []
        self._largest = 1.0
        self._state = self._age = self._offset = 0

    def close(self) -> None:
        self.recorder.close()

    def experience(self) -> Experience:
        return self.recorder.experience()

    def _choosable(self, row: tuple[int, ...]) -> Sequence[int]:
        return self.recorder.described[row[0]][2]

    def _number(self, row: tuple[int, ...]) -> int:
        if (state := self._numbers.get(row)) is None:
            state, first, allowed = len(self._rows), len(self._actions), self._choosable(row)
            stop = first + len(allowed)
            self.states, self.value = with_rows(self.states, state + 1), with_rows(self.value, state + 1)
            self.choices, self.q = with_rows(self.choices, stop), with_rows(self.q, stop)
            self.states[state], self.choices[first:stop] = (first, stop, first), (state, *_NEW_CHOICE[1:])
            self._afford(stop)
            self.q[first:stop, 0] = self.value[state, 0] = self._first_value(self._largest)
            self._actions += allowed
            in_base, every = int(self.recorder.states[row[0], base.FIRST]), self.recorder.described[row[0]][2]
            self._in_base.append([in_base + every.index(action) for action in allowed])
            self._rows.append(row)
            self._numbers[row] = state
        return state

    def _outcome(self, memory: tuple[int, ...], step: int) -> int:
        """What a step of the environment is at this step number and these monitor states."""
        if (outcome := self._outcomes.get((memory, step))) is not None:
            return outcome
        problem, recorder, horizon = self.problem, self.recorder, self.problem.effective_horizon
        choice, after, action, events, paid = recorder.details[step]
        before = int(recorder.choices[choice, base.OWNER])
        labels, (_, next_labels, allowed, _) = recorder.described[before][1], recorder.described[after]
        self._tracker.place(labels, memory[1:], memory[0])
        move, age = (
            self._tracker.advance(action, events, next_labels, not allowed),
            memory[0] + 1 if horizon else 0,
        )
        task, counts = np.split(problem.reader.reward(move, paid), [problem.reader.n_task])
        reward = [float(task @ problem.task_vector), *counts]
        self._largest = max(self._largest, abs(reward[0]))
        state = self._number((before, *memory))
        target = k.END if move.terminated else self._number((after, age, *move.states))
        outcome = self._outcomes[memory, step] = len(self._outcomes)
        self.outcomes, self.reward = (
            with_rows(self.outcomes, outcome + 1),
            with_rows(self.reward, outcome + 1),
        )
        made = self.states[state, k.FIRST] + self._in_base[state].index(choice)
        self.outcomes[outcome], self.reward[outcome] = (made, target, outcome), reward
        if self._counterfactual:
            twin = self._ring.setdefault(step, outcome)
            self.outcomes[[twin, outcome], k.TWIN] = self.outcomes[[outcome, twin], k.TWIN]
        return outcome

    def _meet(self, state: int, step: int) -> tuple[int, int]:
        memory = self._rows[state][1:]
        if self._counterfactual and len(self._memories) < k.TWINS and memory not in self._memories:
            self._memories.append(memory)
            self._known.clear()  # every step has one more twin
        before, choice = self._rows[state][0], self.recorder.details[step][0]
        for other in self._memories:
            if choice in self._in_base[self._number((before, *other))]:
                self._outcome(other, step)
        outcome = self._outcome(memory, step)
        self._known[state, step] = result = outcome, int(self.outcomes[outcome, k.TARGET])
        return result

    def _run(self, steps: int) -> None:
        recorder, known, in_base, act = self.recorder, self._known, self._in_base, k.learn_and_act
        state, age, offset, limit, tables = self._state, self._age, self._offset, self.limit, self.tables
        log, start, guard = [], (0, *self.problem.reader.initial), self._guard
        try:
            with recorder.stepping():
                for _ in range(steps):
                    if state == k.END:
                        log.append(2 * (step := recorder.reset()))
                        state, age, tables = self._number((recorder.details[step][1], *start)), 0, self.tables
                        offset = act(*tables, -1, state)
                    offset = guard(state, offset, age) if guard else offset
                    step, truncated = recorder.step(in_base[state][offset])
                    log.append(2 * step + truncated)
                    if (result := known.get((state, step))) is None:
                        result, tables = self._meet(state, step), self.tables
                    outcome, state = result
                    offset, age = act(*tables, outcome, state), age + 1
                    if truncated or age == limit:
                        state = k.END
        finally:
            self._state, self._age, self._offset = state, age, offset
            recorder.count(log)
            self.steps = recorder.steps

    def _described(self) -> tuple[States, NDArray[Any], NDArray[Any]]:
        states = self.recorder.states_at(np.arange(len(self.recorder.described)))
        return states, np.array(self._rows[1:]), np.array(self._actions)
