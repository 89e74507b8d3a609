"""The tally that steps a live environment."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.checks import action_flags
from morl_norms.environment.atoms import NOTHING, Names, remember
from morl_norms.environment.clocks import Clock, Lift
from morl_norms.environment.draws import Draws, shared_state
from morl_norms.environment.failures import users_code
from morl_norms.environment.making import declared
from morl_norms.environment.observations import in_words, key_of, snapshot
from morl_norms.environment.streams import seed_copy
from morl_norms.errors import InputError
from morl_norms.learning.samples import explore_kernels as k
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.tabular import check_actions, check_states
from morl_norms.learning.samples.tally import NEW_CHOICE, Outcomes, Tally, with_rows
from morl_norms.learning.saved.states import States
from morl_norms.norms.costs import apart, with_costs
from morl_norms.planning.model import Mask
from morl_norms.problem import Problem
from morl_norms.product.reader import Reader
from morl_norms.sources.table import holding

_REWARDS = 16
"""Steps that differ only in reward and cost are kept apart up to this many. Further ones join the nearest."""
_State = tuple[Hashable, Names, tuple[int, ...], Hashable]


class Recorder(Tally):
    """Numbers the states and outcomes of the base environment as they turn up. It runs no monitor.

    Without ``counterfactual`` it does, and their state is part of each state, so that what is seen under one
    teaches nothing about another.
    """

    def __init__(
        self, problem: Problem, seed: int, earlier: Experience | None = None, counterfactual: bool = True
    ) -> None:
        check_actions(problem)
        super().__init__(problem, seed, 1, 1, 0)
        self._observer, self._counterfactual = problem.observer, counterfactual
        self._env = problem.base.new_env()
        self._masks = declared(self._env, "action_masks")
        self._horizon = problem.effective_horizon or 0
        self._tracker, self._lift = problem.tracker(), Lift(self._env, problem.effective_horizon)
        self._truncations = Clock()
        self._seed = seed
        self._rewards = Reader(
            problem.replace(norms=(), permissions=(), task=None, task_weights=None).rulebook,
            n_rewards=len(problem.base.reward_names),
        )
        self._blank = self._rewards.read(self._rewards.initial, NOTHING, None, NOTHING, NOTHING, False)
        self.described: list[_State] = [(None, NOTHING, (), None)]
        """Each state's key, labels, allowed actions and, without ``counterfactual``, monitor states."""
        self.details: list[tuple[int, int, int, Names, tuple[float, ...]]] = []
        """Each outcome's choice, next state, action carried out, events and reward."""
        self._given = [0]
        """Each choice's action as the environment takes it."""
        self._numbers: dict[_State, int] = {}
        self._alike: dict[Hashable, dict[tuple[float, ...], int]] = defaultdict(dict)
        self._surplus: dict[int, Any] = defaultdict(float)
        self._memo: dict[Hashable, int] = {}
        self._allowed_by: dict[Hashable, tuple[int, ...]] = {}
        self._rewards_of: dict[Hashable, tuple[float, ...]] = {}
        self._before: Any = None
        self._age = 0
        self._draws: Draws | None = None
        self._unwatched = False
        self._watched: set[int] = set()
        """The choices of which it is known whether they draw a random number."""
        self._terminating: set[int] = set()
        """The choices that have ended an episode before the horizon."""
        if earlier is not None:
            self._restore(earlier)
        self._restored = self.states.copy(), self.choices.copy(), self.outcomes.copy()

    def _state(self, state: _State) -> int:
        if (number := self._numbers.get(state)) is None:
            number, first, allowed = len(self.described), len(self._given), state[2]
            if number % 1024 == 0:
                check_states(self.problem, number, self.steps, state[0])
            if number == len(self.states):
                self.states, self.promise = (
                    with_rows(self.states, number + 1),
                    with_rows(self.promise, number + 1),
                )
            self.choices = with_rows(self.choices, first + len(allowed), NEW_CHOICE)
            self.states[number, k.FIRST], self.states[number, k.STOP] = first, first + len(allowed)
            for choice, action in enumerate(allowed, first):
                self.choices[choice, k.OWNER], self.choices[choice, k.ACTION] = number, action
                self._given.append(action + self._observer.first_action)
            self.described.append(state)
            self._numbers[state], self.run[k.STATES] = number, number + 1
        return number

    def _outcome(
        self, choice: int, target: int, action: int, events: Names, reward: tuple[float, ...], times: int = 1
    ) -> int:
        # Only costs of one magnitude are merged, so that none hides a step without cost, or a rare large one.
        kind: Hashable = events
        amounts = reward
        if self._observer.costs:
            names, costs = apart(events)
            kind = names, *(math.frexp(size)[1] // 2 if size else None for size in costs.values())
            amounts = *reward, *costs.values()
        alike = self._alike[choice, target, action, kind]
        if (number := alike.get(amounts)) is not None:
            return number
        if len(alike) >= _REWARDS:
            gaps = np.subtract(amounts, list(alike))
            # Each in its own range, or merging would hide the noise of a small cost beside a large reward.
            ranges = np.ptp(gaps, axis=0)
            nearest = int((np.abs(gaps) / np.where(ranges > 0, ranges, np.inf)).sum(axis=1).argmin())
            number = list(alike.values())[nearest]
            self._surplus[number] += times * gaps[nearest]
            return number
        number = alike[amounts] = len(self.details)
        self.outcomes = with_rows(self.outcomes, number + 1)
        self.outcomes[number, k.CHOICE], self.outcomes[number, k.TARGET] = choice, target
        self.details.append((choice, target, action, events, reward))
        return number

    def _allowed(self, mask: Any, observation: Any) -> tuple[int, ...]:
        n = self._observer.n_actions
        if mask is None:
            return tuple(range(n))
        flags = action_flags(mask, n).tolist()
        if not any(flags):
            raise InputError(
                f"action_masks() must give {n} flags and allow an action, but at observation "
                f"{in_words(observation)} it gave {in_words(mask)}"
            )
        return tuple(action for action, flag in enumerate(flags) if flag)

    def reset(self) -> int:
        """Begin an episode, and return the outcome of ``RESET``."""
        if self._env.unwrapped is self.problem.env.unwrapped:
            self.problem.base.user = self
        if self._draws is None:
            seed_copy(self._env, self._seed)
            observation, info = self._env.reset(seed=self._seed)
            self._draws = Draws(self._env)
            self.choices[k.RESET, k.DRAWS] = True  # seeding hides whether it does, until the next one
        elif k.RESET in self._watched:
            observation, info = self._env.reset()
        else:
            observation, info = self._watch(k.RESET, self._env.reset)
        self._lift()
        self._truncations.note(self._age - 1, False)
        self._age, self._before = 0, snapshot(observation)
        key, labels = self._observer.key(observation, info), self._observer.start(observation, info)
        allowed = self._allowed(self._masks and self._masks(), observation)
        monitors = None if self._counterfactual else self.problem.reader.initial
        return self._outcome(k.RESET, self._state((key, labels, allowed, monitors)), 0, NOTHING, ())

    def _watch(self, choice: int, call: Callable[..., Any], *arguments: Any) -> Any:
        assert self._draws is not None
        result, self.choices[choice, k.DRAWS] = self._draws.during(call, *arguments)
        self._watched.add(choice)
        return result

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """The block in which ``reset`` and ``step`` are called."""
        shared = shared_state()
        try:
            with users_code("the environment"):
                yield
        finally:
            self._unwatched |= shared_state() != shared

    def step(self, choice: int) -> tuple[int, bool]:
        """Make a choice, and return its outcome and whether the episode was truncated."""
        observer, action = self._observer, self._given[choice]
        observation, reward, terminated, truncated, info = (
            self._env.step(action) if choice in self._watched else self._watch(choice, self._env.step, action)
        )
        self._age += 1
        if terminated:
            terminated = not (self._horizon and self._time_is_up(choice, observation, info))
        elif truncated and self._age != self._horizon:
            self._truncations.note(self._age, True)
            # A clock becomes the horizon later. Any other truncation is an ending, as in the live product.
            if self._tracker.ends_at_truncation and self._truncations.irregular:
                terminated, truncated = True, False
        truncated = truncated or self._age == self._horizon
        mask = None if terminated or self._masks is None else self._masks()
        # All that bears on the outcome, in the forms that are quickest to hash.
        seen = observation
        if observer.state is not None:
            seen = observer.key(observation, info)
        elif type(seen) is not int:
            seen = seen.tobytes() if type(seen) is np.ndarray and seen.dtype.num < 17 else key_of(seen)
        read = None
        if not observer.pure or observer.state is not None or "action" in info:
            read = observer.step(self._before, action, reward, observation, info)
        paid = reward if type(reward) is float or type(reward) is int else key_of(reward)
        flags = mask.tobytes() if type(mask) is np.ndarray else mask and key_of(mask)
        question = (choice, seen, paid, bool(terminated), read, flags)
        outcome = self._memo.get(question)
        if outcome is None:
            read = read or observer.step(self._before, action, reward, observation, info)
            key = seen if observer.state is not None else key_of(observation)
            if truncated and not np.any(mask):
                mask = None  # an environment may allow nothing once its time is up
            if terminated:
                allowed: tuple[int, ...] = ()
            elif truncated or not (allowed := self._allowed_by.get(flags, ())):
                allowed = self._allowed(mask, observation)
                if not truncated:
                    remember(self._allowed_by, flags, allowed)
            if (rewards := self._rewards_of.get(paid)) is None:
                vector = self._rewards.reward(self._blank, reward)
                rewards = remember(self._rewards_of, paid, tuple(vector.tolist()))
            outcome = self._arrival(choice, key, read, allowed, rewards)
            if self.details[outcome][3:] == (read[1], rewards):
                self._memo[question] = outcome
        if observer.reads_before:
            self._before = snapshot(observation)
        return outcome, bool(truncated)

    def _time_is_up(self, choice: int, observation: Any, info: Mapping[str, Any]) -> bool:
        """Whether a termination is a clock's: it is at the horizon, and earlier the same step went on."""
        if self._age < self._horizon:
            self._terminating.add(choice)
        if choice in self._terminating:
            return False
        key, outcome = self._observer.key(observation, info), self.choices[choice, k.LATEST]
        while outcome != k.NONE:
            if self.described[self.outcomes[outcome, k.TARGET]][0] == key and self._goes_on(outcome):
                self.clock = self._horizon
                return True
            outcome = self.outcomes[outcome, k.EARLIER]
        return False

    def _goes_on(self, outcome: int) -> bool:
        return bool(self.described[self.outcomes[outcome, k.TARGET]][2])

    def _arrival(
        self, choice: int, key: Hashable, read: Any, allowed: tuple[int, ...], reward: tuple[float, ...]
    ) -> int:
        (action, events, labels), monitors = read, None
        if not self._counterfactual:
            before: Any = self.described[self.choices[choice, k.OWNER]]
            # A state holds no step number, so the horizon is left to the product.
            self._tracker.place(before[1], before[3], -1)
            move = self._tracker.advance(action, events, labels, not allowed)
            monitors, allowed = move.states, () if move.terminated else allowed
        return self._outcome(choice, self._state((key, labels, allowed, monitors)), action, events, reward)

    def count(self, log: list[int]) -> None:
        """Count the steps that another learner chose: twice each outcome, plus 1 if it truncated."""
        entries, logged = np.array(log, np.int32), self.run[k.LOGGED]
        k.note_all(self.states, self.choices, self.outcomes, entries)
        self.log = with_rows(self.log, logged + len(log))
        self.log[logged : logged + len(log)] = entries >> 1
        self.run[k.LOGGED] += len(log)
        self.run[k.STEPS] += np.count_nonzero(self.outcomes[entries >> 1, k.CHOICE])

    def _explore(self, moves: int) -> None:
        choice, advance, run, log = int(self.run[k.NEXT]), k.advance, self.run, self.log
        with self.stepping():
            for _ in range(moves):
                if choice == k.NOTHING_LEFT:
                    break
                outcome, truncated = self.step(choice) if choice else (self.reset(), False)
                choice = advance(
                    self.states, self.choices, self.outcomes, self.promise, run, log, outcome, truncated
                )

    def experience(self, hidden: str | None = None) -> Experience:
        seen = super().experience(hidden)
        self._truncations.note(self._age - 1, False)
        if self._truncations.limit not in (None, self.problem.time_limit):
            seen = replace(seen, clock=self._truncations.limit)
        starts_vary = np.count_nonzero(seen.starts) > 1
        unexplained = (seen.stochastic & ~seen.draws).any() or (starts_vary and not seen.reset_draws)
        if unexplained or self._unwatched or (self._draws and self._draws.unwatched):
            return replace(seen, draws=seen.states.allowed, reset_draws=True)
        return seen

    def states_at(self, rows: NDArray[Any]) -> States:
        keys, labels, actions, _ = zip(*map(self.described.__getitem__, rows.tolist()), strict=True)
        allowed = np.column_stack(list(_flags(actions, range(self._observer.n_actions)).values()))
        return States(keys, _flags(labels, self._atoms("labels", labels)), allowed)

    def _outcomes(self, rows: NDArray[Any]) -> Outcomes:
        details, names = [self.details[row] for row in rows.tolist()], list(self._observer.costs)
        parted = {events: apart(events) for events in {each[3] for each in details}}
        amounts = np.array([(*each[4], *parted[each[3]][1].values()) for each in details])
        amounts = amounts.reshape(len(rows), self._rewards.n_task + len(names))
        if self._surplus:
            for place, row in enumerate(rows.tolist()):
                amounts[place] += self._surplus.get(row, 0.0) / self.outcomes[row, k.COUNT]
        reward, sizes = map(np.ascontiguousarray, np.split(amounts, [self._rewards.n_task], axis=1))
        events = [parted[each[3]][0] for each in details]
        carried_out = np.array([each[2] for each in details], np.int32)
        costs = dict(zip(names, sizes.T.copy(), strict=True))
        return carried_out, reward, _flags(events, self._atoms("events", events)), costs

    def _atoms(self, kind: str, seen: Iterable[Names]) -> list[str]:
        """The atoms of one kind. One that is only declared, and was never seen, counts as a label."""
        observer = self._observer
        names = {*observer.reported[kind], *observer.rules[kind].names}.union(*set(seen))
        if kind == "labels":
            names |= observer.loose.difference(*{each[3] for each in self.details})
        return sorted(names)

    def _restore(self, earlier: Experience) -> None:
        states = earlier.states
        actions = [tuple(np.flatnonzero(row).tolist()) for row in states.allowed]
        self.run[k.STEPS] += earlier.steps
        self.clock = self.clock or earlier.clock
        numbers = [
            self._state((key_of(key), holding(states.labels, row), actions[row], None))
            for row, key in enumerate(states.keys)
        ]
        counted = [
            (self._outcome(k.RESET, numbers[row], 0, NOTHING, ()), earlier.starts[row])
            for row in np.flatnonzero(earlier.starts)
        ]
        for row, state in enumerate(earlier.state.tolist()):
            choice = int(self.states[numbers[state], k.FIRST]) + actions[state].index(earlier.action[row])
            costs = {name: sizes[row] for name, sizes in earlier.costs.items()}
            what = int(earlier.carried_out[row]), with_costs(holding(earlier.events, row), costs)
            reward = tuple(earlier.reward[row].tolist())
            outcome = self._outcome(
                choice, numbers[earlier.next_state[row]], *what, reward, earlier.count[row]
            )
            self.choices[choice, k.DRAWS] |= earlier.draws[state, earlier.action[row]]
            if not actions[earlier.next_state[row]]:
                self._terminating.add(choice)
            counted.append((outcome, earlier.count[row]))
        for outcome, count in counted:
            k.note(self.states, self.choices, self.outcomes, outcome, False, count)
        np.add.at(self.states[:, k.TRUNCATED], numbers, earlier.truncated)
        np.subtract.at(self.states[:, k.ENTERED], numbers, earlier.truncated)

    def rebase(self, saved: Experience) -> None:
        """Put ``saved`` in the place of the experience that it began with. No step may follow."""
        self._restore(saved)
        states, choices, outcomes = self._restored
        self.states[: len(states), [k.ENTERED, k.TRUNCATED]] -= states[:, [k.ENTERED, k.TRUNCATED]]
        self.choices[: len(choices), k.TRIES] -= choices[:, k.TRIES]
        self.outcomes[: len(outcomes), k.COUNT] -= outcomes[:, k.COUNT]
        self.run[k.STEPS] -= choices[1:, k.TRIES].sum()

    def close(self) -> None:
        if self._env.unwrapped is not self.problem.env.unwrapped:
            self._env.close()


def _flags(sets: Iterable[Any], names: Iterable[Any]) -> dict[Any, Mask]:
    """For each name, which of the sets have it. Few of the sets differ."""
    kinds: dict[Any, int] = {}
    kind = np.array([kinds.setdefault(each, len(kinds)) for each in sets], np.intp)
    return {name: np.array([name in each for each in kinds], np.bool_)[kind] for name in names}
