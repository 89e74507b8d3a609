"""The one place where the steps of an episode become letters, counts and an ending."""

from collections.abc import Hashable, Mapping
from typing import Any

from morl_norms.environment.atoms import NOTHING, Names, remember
from morl_norms.environment.observations import snapshot
from morl_norms.environment.observer import Observer
from morl_norms.planning.model import Floats
from morl_norms.product.reader import Move, Reader


class Tracker:
    """Follows one episode at a time: real steps through ``step``, or letters through ``advance``."""

    def __init__(self, observer: Observer, reader: Reader, horizon: int | None) -> None:
        self.observer, self.reader, self.last_step = observer, reader, horizon
        self.ends_at_truncation = bool(horizon or reader.rulebook.needs_ending)
        """If a truncation were no ending here, running out the clock would dodge a duty."""
        self.observation: Any = None
        self.info: Mapping[str, Any] = {}
        self.labels, self.monitors, self.steps, self.episodes = NOTHING, reader.initial, 0, 0
        self.memo: dict[Hashable, tuple[Move, Names, Floats]] = {}

    def begin(self, observation: Any, info: Mapping[str, Any]) -> None:
        """Take in what ``reset`` returned."""
        self.place(self.observer.start(observation, info))
        self.observation, self.info, self.episodes = snapshot(observation), info, self.episodes + 1

    def place(self, labels: Names, monitors: tuple[int, ...] | None = None, steps: int = 0) -> None:
        """Go on from these labels: at the start of an episode, or as if it had gone another way."""
        self.labels, self.steps = labels, steps
        self.monitors = self.reader.initial if monitors is None else monitors

    def stop_at(self, step: int) -> None:
        """Say that the caller abandons episodes at this step, so that the duties then pending are counted."""
        if self.reader.rulebook.needs_ending:
            self.last_step = min(step, self.last_step or step)

    def _ends(self, terminated: bool, truncated: bool) -> bool:
        return bool(terminated or self.steps + 1 == self.last_step or (truncated and self.ends_at_truncation))

    def advance(
        self, action: int | None, events: Names, labels: Names, terminated: bool, truncated: bool = False
    ) -> Move:
        """One step, in the terms of ``Observer.step``. The move says whether it ends the episode."""
        move = self.reader.read(
            self.monitors, self.labels, action, events, labels, self._ends(terminated, truncated)
        )
        self.monitors, self.labels, self.steps = move.states, labels, self.steps + 1
        return move

    def step(
        self,
        action: Any,
        observation: Any,
        reward: Any,
        terminated: bool,
        truncated: bool,
        info: Mapping[str, Any],
    ) -> tuple[Move, Floats]:
        """Take in what ``step`` returned. The move and the reward vector are shared: do not change them."""
        observer, key, known = self.observer, None, None
        if observer.pure and "action" not in info:
            # Nothing else bears on the step, so it is worked out once.
            key = (
                self.monitors,
                self.observation,
                action,
                reward,
                observation,
                self._ends(terminated, truncated),
            )
            try:
                known = self.memo.get(key)
            except TypeError:  # an array among them
                key = None
        if known is None:
            move = self.advance(
                *observer.step(self.observation, action, reward, observation, info), terminated, truncated
            )
            vector = self.reader.reward(move, reward)
            if key is not None:
                remember(self.memo, key, (move, self.labels, vector))
        else:
            move, self.labels, vector = known
            self.monitors, self.steps = move.states, self.steps + 1
        self.observation, self.info = snapshot(observation) if observer.reads_before else observation, info
        return move, vector

    @property
    def key(self) -> Hashable:
        """The environment's state as a tabular policy knows it."""
        return self.observer.key(self.observation, self.info)
