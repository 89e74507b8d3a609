"""A transition table from a start and a function, by a breadth-first search of the states that they reach."""

import copy
import math
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.checks import flag, listed, name_list, not_negative, real, whole
from morl_norms.environment.atoms import as_names
from morl_norms.environment.failures import raised, users_code
from morl_norms.environment.observations import key_of, snapshot
from morl_norms.errors import InputError, located
from morl_norms.planning.accuracy import SINGLE
from morl_norms.planning.model import Mask
from morl_norms.progress import announce
from morl_norms.sources.outcomes import numbers, table_from_outcomes
from morl_norms.sources.states import Listed, space_of, words
from morl_norms.sources.table import BaseTable

_FORM = "a list of (probability, next state, reward, terminated), each optionally followed by its events"
_OUTCOMES_PER_STATE = 32

Labels = Mapping[str, Any] | Callable[[Any], Any] | None


@dataclass(frozen=True, eq=False)
class FunctionTable(BaseTable):
    """A table that remembers the user's own states."""

    states: Sequence[Any] = ()
    action_count: int = 0

    @property
    def n_actions(self) -> int:
        return self.action_count

    @cached_property
    def space(self) -> spaces.Space[Any] | None:
        return space_of(self.observations) if isinstance(self.observations, list) else None

    @cached_property
    def _behind(self) -> dict[Hashable, list[Any]]:
        behind = defaultdict(list)
        for number, state in enumerate(self.states):
            behind[key_of(self.observation(number))].append(state)
        return behind

    def describe(self, observation: Any) -> str:
        states = self._behind.get(key_of(observation), ())
        return words(states[0] if len(states) == 1 else observation)


class _Atoms:
    """The states or the outcomes at which each name holds."""

    def __init__(self) -> None:
        self.at: dict[str, list[int]] = {}

    def note(self, what: str, given: Any, index: int) -> None:
        holding = as_names(what, given, None)
        # A flag that is never true still declares its name.
        for name in given if isinstance(given, Mapping) else holding:
            if name not in self.at:
                if not isinstance(name, str):
                    raise InputError(f"{what} must give names, such as ['wet'], got {given!r}")
                self.at[name] = []
            if name in holding:
                self.at[name].append(index)

    def masks(self, size: int) -> dict[str, Mask]:
        return {name: np.isin(np.arange(size), self.at[name]) for name in sorted(self.at)}


class _Search:
    def __init__(self, max_states: int, n_rewards: int | None) -> None:
        self.max_states, self.n_rewards = max_states, n_rewards
        self.numbers: dict[Any, int] = {}
        self.waiting: deque[tuple[int, Any]] = deque()
        self.live: set[int] = set()
        """The states in which an episode can go on. Only those are given to the function."""
        self.rows, self.chances, self.rewards, self.events = array("i"), array("d"), array("d"), _Atoms()
        """``rows`` has four numbers for each outcome: the state, action, next state, and whether it ends."""
        self._kinds: set[type] = set()

    def reach(self, state: Any, goes_on: bool) -> int:
        try:
            number = self.numbers.setdefault(state, len(self.numbers))
        except TypeError:
            raise InputError(
                f"a state must be hashable, such as a tuple, frozenset or frozen dataclass, got {state!r:.80}"
            ) from None
        if type(state) not in self._kinds:
            self._kinds.add(type(state))
            if copy.deepcopy(state) != state:
                raise InputError(f"the state {words(state)} differs from its copy; use a frozen dataclass")
        if number == self.max_states:
            raise InputError(
                f"more than {self.max_states:,} states can be reached, such as {words(state)}; "
                "bound what keeps growing, or raise max_states"
            )
        if goes_on and number not in self.live:
            self.live.add(number)
            self.waiting.append((number, state))
        return number

    def _pay(self, reward: Any) -> None:
        parts = np.ravel(reward).tolist() if isinstance(reward, tuple | list | np.ndarray) else [reward]
        self.n_rewards = self.n_rewards or len(parts)
        if len(parts) != self.n_rewards or not parts:
            raise InputError(f"each reward needs {self.n_rewards or 1} components, got {reward!r}")
        for part in parts:
            plain = isinstance(part, int | float) and math.isfinite(part)
            self.rewards.append(part if plain else real("a reward", part))

    def add(self, state: int, action: int, outcomes: Any) -> bool:
        """Note an action's outcomes, and say whether it has any."""
        if not isinstance(outcomes, Iterable) or isinstance(outcomes, Mapping):
            raise InputError(f"it must return {_FORM}, or [] to rule the action out; got {outcomes!r:.80}")
        total, count = 0.0, 0
        for count, outcome in enumerate(outcomes, 1):
            if not isinstance(outcome, tuple | list) or len(outcome) not in (4, 5):
                raise InputError(f"it must return {_FORM}; one entry is {outcome!r:.80}")
            if max(len(self.chances), count) > _OUTCOMES_PER_STATE * self.max_states:
                raise InputError(
                    f"there are over {_OUTCOMES_PER_STATE} × max_states outcomes; raise max_states"
                )
            chance, after, reward, terminated = outcome[:4]
            if not (type(chance) in (float, int) and 0 <= chance <= 1):
                chance = not_negative("a probability", chance)
            if chance == 0:
                continue
            ends = flag("terminated", terminated)
            self._pay(reward)
            if len(outcome) == 5:
                self.events.note("an outcome's fifth entry", outcome[4], len(self.chances))
            self.rows.extend((state, action, self.reach(after, not ends), ends))
            self.chances.append(chance)
            total += chance
        if count and abs(total - 1) > SINGLE:
            raise InputError(f"the probabilities sum to {total:.9g}, not 1")
        return count > 0

    def run(self, transitions: Callable[[Any, Any], Any], actions: Sequence[Any]) -> None:
        while self.waiting:
            if (done := len(self.live) - len(self.waiting)) % 1000 == 0:
                announce("listing the function's states", done)
            (number, state), allowed = self.waiting.popleft(), False
            for index, action in enumerate(actions):
                try:
                    allowed |= self.add(number, index, transitions(state, action))
                except (Exception, SystemExit) as error:
                    place = f"transitions, in state {words(state, True)} with action {words(action, True)}"
                    cause = error if isinstance(error, InputError) else raised(error)
                    raise InputError(f"{place}: {cause}") from error
            if not allowed:
                raise InputError(
                    f"transitions gives no action an outcome in state {words(state, True)}; "
                    "if episodes end there, the outcomes that lead to it need terminated=True"
                )


def _actions(given: Any) -> tuple[list[Any], tuple[str, ...]]:
    """What the function is called with, and the actions' names."""
    if isinstance(given, Real):
        return list(range(whole("actions", given))), ()
    if isinstance(given, set | frozenset) or not (actions := listed("actions", given)):
        raise InputError(f"actions must be a number, or a list of names in their order, got {given!r}")
    if actions == list(range(len(actions))) and not isinstance(actions[0], Enum):
        return actions, ()
    return actions, name_list("actions", [words(action) for action in actions])


def _labels(rules: Labels, states: Sequence[Any]) -> dict[str, Mask]:
    if rules is None:
        return {}
    if isinstance(rules, Mapping):
        tests = {}
        for name, rule in zip(name_list("labels", list(rules)), rules.values(), strict=True):
            with users_code(f"label {name!r}"):
                tests[name] = rule if callable(rule) else set(listed(f"label {name!r}", rule)).__contains__
            if not callable(rule) and rule and not any(map(tests[name], states)):
                raise InputError(f"label {name!r} lists no state that can be reached: {rule!r:.80}")
        return _labels(lambda state: {name: test(state) for name, test in tests.items()}, states)
    if not callable(rules):
        raise InputError(f"labels must be a table of names or a function, got {rules!r}")
    found = _Atoms()
    for number, given in enumerate(_each("labels", rules, states)):
        found.note("labels", given, number)
    return found.masks(len(states))


def _each(what: str, function: Callable[[Any], Any], states: Sequence[Any]) -> Iterable[Any]:
    for number, state in enumerate(states):
        if number % 10_000 == 0:
            announce(f"calling {what}", number, len(states))
        try:
            given = function(state)
            yield list(given) if isinstance(given, Iterator) else given
        except Exception as error:
            raise InputError(f"{what}, in state {words(state, True)}: {raised(error)}") from error


def _observations(observe: Callable[[Any], Any] | None, states: list[Any]) -> Any:
    if observe is None:
        return states
    seen = list(_each("observe", lambda state: snapshot(observe(state)), states))
    if not any(isinstance(each, np.ndarray | list) for each in seen):
        return seen
    numbers("observations", seen)
    return np.array(seen)


def table_from_function(
    start: Any,
    transitions: Callable[[Any, Any], Iterable[Sequence[Any]]],
    actions: int | Iterable[Any],
    *,
    labels: Labels = None,
    observe: Callable[[Any], Any] | None = None,
    reward_names: Sequence[str] | None = None,
    max_states: int = 1_000_000,
) -> FunctionTable:
    """The table of all that can be reached from ``start``: a hashable state, or a dictionary of chances.

    ``transitions(state, action)`` lists ``(probability, next_state, reward, terminated)``, each optionally
    followed by its events. An action without outcomes is masked. It gets an entry of ``actions``, or a
    number from 0 if ``actions`` is their count. ``labels`` gives each name a test or a list of states, or is
    a function from a state to names. The agent sees the state, or else ``observe(state)``.

    Examples:
        >>> def transitions(state, action):
        ...     return [(0.5, "home", 1, True), (0.5, "road", 0, False)] if action == "walk" else []
        >>> table_from_function("road", transitions, ["walk", "fly"]).states
        ['home', 'road']
    """
    if not callable(transitions):
        raise InputError(f"transitions must be a function of a state and an action, got {transitions!r:.80}")
    moves, action_names = _actions(actions)
    components = name_list("reward_names", reward_names)
    search = _Search(whole("max_states", max_states), len(components) or None)
    with located("start"):
        several = isinstance(start, Mapping) and not isinstance(start, Hashable)
        starts = {
            search.reach(state, True): float(chance)
            for state, chance in (start.items() if several else [(start, 1)])
            if not_negative(f"the probability of {words(state, True)}", chance)
        }
        if abs(sum(starts.values()) - 1) > SINGLE:
            raise InputError(f"the probabilities sum to {sum(starts.values()):.9g}, not 1")
    search.run(transitions, moves)

    # The function may list outcomes in a set's order, which differs between processes. The table must not,
    # or a saved policy would not be known again.
    found = list(search.numbers)
    keys = list(map(words, found)) if isinstance(space_of(found), Listed) else found
    ranked = sorted(range(len(found)), key=keys.__getitem__)
    states, place = [found[number] for number in ranked], np.argsort(ranked)
    source, action, target, ends = np.asarray(search.rows).reshape(-1, 4).T
    chances, rewards = np.asarray(search.chances), np.asarray(search.rewards).reshape(len(source), -1)
    events = search.events.masks(len(source))
    order = np.lexsort((*events.values(), *rewards.T, chances, ends, place[target], action, place[source]))
    table = table_from_outcomes(
        state=place[source[order]],
        action=action[order],
        next_state=place[target[order]],
        probability=chances[order],
        reward=rewards[order],
        terminated=ends[order],
        start=[starts.get(number, 0.0) for number in ranked],
        labels=_labels(labels, states),
        events={name: happens[order] for name, happens in events.items()},
        observations=_observations(observe, states),
        action_names=action_names,
        reward_names=components,
    )
    return FunctionTable(**vars(table), states=states, action_count=len(moves))
