"""The letters of a logged episode: from the atoms that the log names, and from what the observer sees in it.

Whatever a norm reads must have a source in the log. An atom that was never logged would otherwise pass as one
that never held.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np
from gymnasium import spaces

from morl_norms.environment.atoms import NOTHING, Names
from morl_norms.environment.observations import typed
from morl_norms.errors import InputError, located, unknown
from morl_norms.logs.episodes import LoggedEpisode, State
from morl_norms.logs.rows import ENDINGS, Columns, Row
from morl_norms.problem import Problem
from morl_norms.product.reader import Move
from morl_norms.product.tracker import Tracker
from morl_norms.result import plain

_NOT_TYPED = (TypeError, ValueError, OverflowError, LookupError, InputError)


class Letter(NamedTuple):
    labels: Names
    action: int | None
    events: Names
    next_labels: Names | None
    """``None`` if the log does not tell."""

    def read(self, tracker: Tracker, monitors: tuple[int, ...], terminated: bool, steps: int = 0) -> Move:
        """The move that it makes from these states of the monitors, so many steps into an episode."""
        tracker.place(self.labels, monitors, steps)
        return tracker.advance(self.action, self.events, self.next_labels or NOTHING, terminated)


def differing(one: Move, other: Move, norms: Sequence[str]) -> list[str]:
    """The norms that two moves count differently."""
    return [name for name in norms if one.violated.get(name) != other.violated.get(name)]


class _Unlogged:
    """Stands in for a value that the log lacks, and refuses any use of it."""

    def __init__(self, what: str, why: str = "the log lacks") -> None:
        self.what = f"{what}, which {why}"

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(f"it reads {self.what}")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __float__ = __getitem__ = _refuse

    def __repr__(self) -> str:
        return f"<{self.what}>"


class _PartOfInfo(dict[str, Any]):
    """The entries of ``info`` that the log has, where it may have left others out."""

    def __init__(self, entries: Mapping[str, Any], field: str) -> None:
        super().__init__(entries)
        self.field = field

    def __contains__(self, key: Any) -> bool:
        if not super().__contains__(key) and key not in ("action", "labels", "events"):
            raise InputError(f"it reads {self.field}[{key!r}], which the log lacks")
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key) if key in self else default


class Letters:
    """Reads the episodes of one log."""

    def __init__(self, problem: Problem, columns: Columns, rows: Sequence[Row]) -> None:
        self.problem, self.columns = problem, columns
        observer = self.observer = problem.observer
        read, fields = frozenset(problem.rulebook.atoms), columns.fields
        self.labels = read - columns.actions - columns.kinds["events"]
        """The atoms read that are labels, or may be."""
        own = observer.loose if observer.has_function else NOTHING
        own = own.union(*(rules.names for rules in observer.rules.values()))
        self.marks_endings = any(row.values.keys() & ENDINGS for row in rows)
        self._raw = any(observer.rules.values()) and "obs" in fields
        self._missing = read - self._named(rows, own)
        says_next = "next_obs" in fields and rows[0].next_labels is None
        self._observes = (self._raw or not any(observer.rules.values())) and bool(
            self._missing or says_next or "info" in fields
        )
        self.reads_obs = self._raw and self._observes
        looks_ahead = self.reads_obs and observer.rules["events"] and "next_obs" not in fields
        self.from_next_row = (read & own) - columns.kinds["labels"] if looks_ahead else NOTHING
        """The events that are worked out with the next row's observation."""
        self.from_last_row = self._observes and "info" in fields and bool(self.labels & self._missing)
        """Whether labels may come from the ``info`` of the row before."""
        self._reported, self._own_labels = self.labels - own, bool(self.labels & own)
        for name in sorted(self._missing):
            if source := self._lacking(name, own):
                raise InputError(
                    f"the norms read {name!r}, and the log does not say when it holds: add {source}, or a "
                    f"column {name!r}. It has {', '.join(map(repr, columns.keys[:20])) or 'no keys'}"
                )
        lacking = self.labels - self._missing - set(columns.next_atoms.values())
        if lacking and columns.next_atoms and "next_labels" not in fields:
            raise InputError(
                f"it has {next(iter(columns.next_atoms))!r}, so it needs 'next_{min(lacking)}' too"
            )

    def _lacking(self, name: str, own: Names) -> str | None:
        """The keys, if any, that the observer still needs for an atom which the log does not name."""
        columns = self.columns
        kind = "events" if name in columns.kinds["events"] else "labels"
        if name in columns.actions:
            return "action"
        if name in own:
            return None if self._raw else f"{kind} or obs"
        if not self._observes:
            return f"{kind}, or info with obs"
        reported = columns.has_info(kind) or (name in self.observer.loose and columns.has_info("events"))
        return None if reported else f"{kind} or info"

    def _named(self, rows: Sequence[Row], own: Names) -> Names:
        """The atoms of which the log says by name whether they hold."""
        columns, observer = self.columns, self.observer
        seen = frozenset().union(*{row.labels | row.events for row in rows})
        named = seen.union(columns.atoms.values())
        lists = {kind for kind in ("labels", "events") if {kind, "atoms"} & columns.fields.keys()}
        for kind in lists:
            # Beside observations, a list may hold only what the environment reported.
            named |= (columns.kinds[kind] | observer.loose) - (own if self._raw else NOTHING)
        # A column for one action says nothing of the others.
        by_name = "action" in columns.fields or columns.actions.isdisjoint(columns.atoms.values())
        return named | columns.actions if by_name and any(row.action is not None for row in rows) else named

    def of(self, episode: LoggedEpisode) -> Iterator[Letter]:
        with located(episode.steps[0].place):
            first = episode.states[0]
            obs, seen = self._obs(first), None
            if self._observes and self._can_see(first):
                seen = self.observer.start(obs, self._info(first, "reset_info"))
            labels = self._known(first, seen)
        for row, state in zip(episode.steps, episode.states[1:], strict=True):
            with located(row.place):
                if labels is None or obs is None:
                    raise InputError(
                        "the state in which this step is taken is not known: it needs its obs or, where "
                        "labels come from info, that info, which on an episode's first row is reset_info"
                    )
                action, events, seen, next_obs = self._action(row), row.events, None, self._obs(state)
                if self._observes:
                    action, more, seen = self._observed(row, obs, action, state, next_obs)
                    events |= more
                elif action is not None:
                    action = action - self.observer.first_action if self.observer.n_actions else None
            following = self._known(state, seen)
            yield Letter(labels, action, events, following)
            labels, obs = following, next_obs

    def _observed(
        self, row: Row, obs: Any, action: Any, state: State, next_obs: Any
    ) -> tuple[int | None, Names, Names | None]:
        observer, acted = self.observer, action is not None
        if observer.rules["events"] and (next_obs is None or (not acted and observer.n_actions)):
            raise InputError(f"the problem's events need this step's {'next_obs' if acted else 'action'}")
        if not acted:
            action = observer.first_action if observer.n_actions else _Unlogged("action")
        reward, info = self._reward(row), self._info(state, "info")
        index, events, labels = observer.step(
            obs, action, reward, obs if next_obs is None else next_obs, info
        )
        return index if acted or "action" in info else None, events, labels if self._can_see(state) else None

    def _reward(self, row: Row) -> Any:
        if (reward := row.values.get("reward")) is None:
            return _Unlogged("reward")
        if isinstance(reward, Real):
            return reward
        with suppress(ValueError):
            parts = np.asarray(reward)
            if parts.dtype.kind in "biuf" and parts.size == len(self.problem.base.reward_names):
                return parts
        return _Unlogged("reward", f"is {reward!r:.80}; write each of its numbers plainly, such as -1234.5")

    def _can_see(self, state: State) -> bool:
        """Whether the log has what the observer needs for the state's labels."""
        lacking = self._reported if state.labels is None else self._reported & self._missing
        if lacking & self.observer.reported["labels"] and "labels" not in (state.info or ()):
            return False
        return not (lacking and state.info is None) and (state.obs is not None or not self._own_labels)

    def _known(self, state: State, seen: Names | None) -> Names | None:
        if seen is None and self.labels and (state.labels is None or self.labels & self._missing):
            return None
        return (seen or NOTHING) | (state.labels or NOTHING)

    def _info(self, state: State, field: str) -> Mapping[str, Any]:
        if not isinstance(state.info, Mapping | None):
            raise InputError(f"{field} must be a dictionary, got {state.info!r:.80}")
        entries = {"labels": (), **(state.info or {})}
        whole = state.info is not None and None in self.columns.fields.get("info", {None: None}).values()
        return entries if whole else _PartOfInfo(entries, field)

    def _obs(self, state: State) -> Any:
        """The observation as the environment gave it. One of the product's will do."""
        if not self.reads_obs:
            return 0  # nothing reads it
        if state.obs is None:
            return None
        space = self.problem.env.observation_space
        try:
            return _in_space(space, state.obs)
        except _NOT_TYPED:
            try:
                return self.problem.layout.split(_in_space(self.problem.layout.space, state.obs))[0]
            except _NOT_TYPED:
                raise InputError(f"{plain(state.obs)!r:.80} is no observation of {space}") from None

    def _action(self, row: Row) -> Any:
        """The action as the environment takes it."""
        names, action = self.observer.action_names, row.action
        if action is None:
            return None
        if isinstance(action, str) and names:
            if (name := self.columns.declared(action)) not in names:
                raise InputError(unknown("action", action, names))
            return names.index(name) + self.observer.first_action
        if not self.observer.n_actions and not self._raw:
            return None
        try:
            typed_action = _in_space(self.problem.env.action_space, action)
        except _NOT_TYPED:
            raise InputError(
                f"{plain(action)!r:.80} is no action of {self.problem.env.action_space}"
            ) from None
        if (text := str(action)) in names and names.index(text) + self.observer.first_action != action:
            raise InputError(f"the action {text} is ambiguous: it is one action's name, and another's number")
        return typed_action


def _in_space(space: spaces.Space[Any], written: Any) -> Any:
    """Real numbers may lie outside their bounds, as they do in many environments."""
    with np.errstate(all="ignore"):
        value = typed(space, written)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and not space.contains(value):
        raise ValueError(written)
    if isinstance(space, spaces.Box) and np.isnan(value).any():  # which is what an empty entry becomes
        raise ValueError(written)
    return value
