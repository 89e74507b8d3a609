"""The letters of logged steps: from the atoms that the log names, and from what the observer sees in it.

The observer reads one step of each group that its rules cannot tell apart.
"""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from morl_norms.environment.atoms import NOTHING, AtomRules, Names
from morl_norms.environment.comparisons import Comparison
from morl_norms.environment.observations import key_of
from morl_norms.environment.observing import OWN
from morl_norms.errors import InputError
from morl_norms.logs import values
from morl_norms.logs.columns import Cells, Column
from morl_norms.logs.costs import sizes_of
from morl_norms.logs.coverage import Coverage, reads
from morl_norms.logs.episodes import States, Steps
from morl_norms.logs.expressions import Variables, deciding
from morl_norms.logs.grouping import Array, grown
from morl_norms.logs.places import Places
from morl_norms.logs.rows import holding
from morl_norms.problem import Problem

_UNKNOWN_STATE = (
    "the state in which this step is taken is not known: it needs its obs or, where labels come from info, "
    "that info, which on an episode's first row is reset_info"
)


class Letters(NamedTuple):
    """For each step. Atoms are [step, atom], in the observer's order."""

    labels: Array
    action: Array
    """Counted from 0, or -1."""
    events: Array
    next_labels: Array
    known: Array
    """Whether the log tells ``next_labels``."""
    costs: dict[str, Array]


class LetterReader:
    """Reads the steps of one log, a batch at a time."""

    def __init__(self, problem: Problem, coverage: Coverage) -> None:
        self.problem, self.observer, self.coverage = problem, copy.copy(problem.observer), coverage
        self.observer.meters = {}  # costs differ within a group, and are measured apart
        self.labels, self.known = np.zeros((0, len(self.observer.atoms)), bool), np.zeros(0, bool)
        """For each episode, the labels of its latest state, and whether the log tells them."""

    def __call__(self, logged: Steps, first: Array) -> Letters:
        """``first`` says which steps begin their episodes."""
        steps, episodes, places = self._typed(logged), logged.episodes, logged.places
        self.labels, self.known = (grown(each, episodes[-1] + 1) for each in (self.labels, self.known))
        places.refuse(~steps.before.obs.filled, _UNKNOWN_STATE)
        if len(at := np.flatnonzero(first)):
            starts = steps.before.take(at)
            seen = self._at_start(starts, places.take(at))
            self.labels[episodes[at]], self.known[episodes[at]] = self._known(starts, *seen)
        action, events, *seen_next = self._on_steps(steps)
        next_labels, known = self._known(steps.after, *seen_next)
        opens = np.append(True, episodes[1:] != episodes[:-1])
        labels, was_known = np.roll(next_labels, 1, axis=0), np.roll(known, 1)
        labels[opens], was_known[opens] = self.labels[episodes[opens]], self.known[episodes[opens]]
        places.refuse(~was_known, _UNKNOWN_STATE)
        closes = np.roll(opens, -1)
        self.labels[episodes[closes]], self.known[episodes[closes]] = next_labels[closes], known[closes]
        costs = sizes_of(self.problem, self.coverage.keys, logged, action)
        return Letters(labels, action, events | steps.events, next_labels, known, costs)

    def _typed(self, steps: Steps) -> Steps:
        """The steps with their values as the environment gave them, where anything reads those."""
        problem, coverage, places = self.problem, self.coverage, steps.places
        action, reward = steps.action, steps.reward
        if not self.observer.action_names:
            self._check_unnamed(action, places)
        if self.observer.n_actions or coverage.raw:
            action = values.actions(problem, coverage.keys, action, places)
        else:
            action = Cells.empty(len(places))
        if coverage.observes and reads(self.observer.rules["events"], "reward"):
            reward = values.rewards(problem, reward, places)
        before, after = (
            each._replace(obs=self._obs(each.obs, places)) for each in (steps.before, steps.after)
        )
        return replace(steps, before=before, action=action, reward=reward, after=after)

    def _variables(self, steps: Steps) -> Variables:
        """What a rule for events reads of typed steps, for ``expressions``."""
        return {
            "obs": values.own(self.problem, steps.before.obs),
            "action": steps.action,
            "reward": steps.reward,
            "next_obs": values.own(self.problem, steps.after.obs),
            "info": steps.after.info,
        }

    def _arguments(self, steps: Steps, row: int) -> tuple[Any, Any, Any, Any, Mapping[str, Any]]:
        """One typed step for ``Observer.step``. What the log lacks refuses to be read."""
        observer = self.observer
        obs, action, reward = steps.before.obs.at(row), steps.action.at(row), steps.reward.at(row)
        if (next_obs := steps.after.obs.at(row)) is None and reads(observer.rules["events"], "next_obs"):
            raise InputError("the problem's events need this step's next_obs")
        if action is None and observer.n_actions and reads(observer.rules["events"], "action"):
            raise InputError("the problem's events need this step's action")
        if action is None:
            action = observer.first_action if observer.n_actions else values.Unlogged("action")
        return (
            obs,
            action,
            values.or_unlogged("reward", reward),
            obs if next_obs is None else next_obs,
            values.info(self.coverage.keys, steps.after.info.at(row), "info"),
        )

    def _check_unnamed(self, action: Column, places: Places) -> None:
        keys = self.coverage.keys

        def check(value: Any) -> None:
            if isinstance(value, str) and keys.declared(value) in self.observer.atoms:
                raise InputError(f"the action is {value!r}, which is declared as an atom; list it in actions")

        if isinstance(action, Cells) and action.values.dtype == object and action.array() is None:
            places.by_value(check, action)

    def _obs(self, column: Column, places: Places) -> Column:
        if self.coverage.reads_obs:
            return values.observations(self.problem, column, places)
        return Cells.of([{OWN: 0} if self.observer.widened else 0]).take(np.zeros(len(places), np.intp))

    def _at_start(self, states: States, places: Places) -> tuple[Array, Array]:
        def seen(row: int) -> Names | None:
            if not self._can_see(states, row):
                return None
            info = values.info(self.coverage.keys, states.info.at(row), "reset_info")
            return self.observer.start(states.obs.at(row), info)

        if not self.coverage.observes:
            return self._seen([None], np.zeros(len(places), np.intp))
        return self._seen(*places.by_group(seen, *self._of_states(states, places)))

    def _on_steps(self, steps: Steps) -> tuple[Array, Array, Array, Array]:
        """The actions, the events that the observer sees, its next labels, and where it sees those."""
        observer, places = self.observer, steps.places

        def seen(row: int) -> tuple[int, Names, Names | None]:
            index, events, labels = None, NOTHING, None
            if self.coverage.observes:
                arguments = self._arguments(steps, row)
                index, events, labels = observer.step(*arguments)
                if steps.action.at(row) is None and "action" not in arguments[-1]:
                    index = None
                labels = labels if self._can_see(steps.after, row) else None
            elif observer.n_actions and (action := steps.action.at(row)) is not None:
                index = action - observer.first_action
            return -1 if index is None else index, events, labels

        codes = [steps.action.codes() if observer.n_actions else steps.action.filled]
        if self.coverage.observes:
            codes += self._of_states(steps.after, places)
            codes += _of_rules(observer.rules["events"], self._variables(steps), "next_obs", places)
        found, group = places.by_group(seen, *codes)
        actions, events, labels = zip(*found, strict=True)
        return np.array(actions)[group], holding(events, observer.atoms)[group], *self._seen(labels, group)

    def _of_states(self, states: States, places: Places) -> Iterator[Array]:
        """Codes for all that the observer reads of states."""
        info = states.info
        yield from (states.obs.filled, info.filled, states.labelled)
        if isinstance(info, Cells) and len(info.values):
            yield np.array([*(isinstance(value, Mapping) for value in info.values), False])[info.index]
        for key in ("labels", "events", "action"):
            yield (info.entry(key) or info).codes()
        variables = {"obs": values.own(self.problem, states.obs), "info": info}
        yield from _of_rules(self.observer.rules["labels"], variables, "obs", places)

    def _seen(self, found: Any, group: Array) -> tuple[Array, Array]:
        seen = np.array([names is not None for names in found])
        return holding(found, self.observer.atoms)[group], seen[group]

    def _can_see(self, states: States, row: int) -> bool:
        """Whether the log has what the observer needs for a state's labels."""
        coverage, info = self.coverage, states.info.at(row)
        lacking = coverage.labels - coverage.own
        if states.labelled[row]:
            lacking &= coverage.missing
        if lacking & self.observer.reported["labels"] and not (
            isinstance(info, Mapping) and "labels" in info
        ):
            return False
        if lacking and info is None:
            return False
        return states.obs.at(row) is not None or not coverage.labels & coverage.own

    def _known(self, states: States, labels: Array, seen: Array) -> tuple[Array, Array]:
        coverage = self.coverage
        named = states.labelled & coverage.labels.isdisjoint(coverage.missing)
        return labels | states.labels, seen | named | (not coverage.labels)


def _of_rules(rules: AtomRules, variables: Variables, listed: str, places: Places) -> Iterator[Array]:
    """Codes such that the rules give the same on steps that agree in all of them."""
    if rules.listed:
        classes: dict[Names, int] = {}
        found, group = places.by_value(
            lambda obs: classes.setdefault(rules.listed.get(key_of(obs), NOTHING), len(classes)),
            variables[listed],
        )
        yield np.array(found)[group]
    if rules.function or not all(isinstance(test, Comparison) for test in rules.tests.values()):
        yield from (column.codes() for column in variables.values())
        return
    for test in rules.tests.values():
        if isinstance(test, Comparison):
            yield from deciding(test.text, variables)
