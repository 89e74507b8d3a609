"""The one place where a letter becomes the next joint monitor state and a reward vector."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from morl_norms.environment.atoms import Names, remember
from morl_norms.errors import InputError
from morl_norms.norms import Rulebook
from morl_norms.norms.costs import apart
from morl_norms.planning.model import Floats
from morl_norms.product import kernels


class Move(NamedTuple):
    """What one step did to the monitors. It is memoised, so its parts must not be changed."""

    states: tuple[int, ...]
    terminated: bool
    vector: Floats
    """The product's reward vector, but for the environment's own reward."""
    violated: dict[str, float]
    excused: dict[str, float]


class Reader:
    """Steps a rulebook's monitors, and lays out the reward vector.

    The vector has ``n_task`` components for the task and then minus each objective's count. Fixed prices come
    off a scalar task, and are a last component of a vector task. A task machine's payment replaces the
    environment's reward, or, if the machine ``adds``, goes where the prices do.
    """

    def __init__(
        self, rulebook: Rulebook, action_names: Sequence[str] = (), n_rewards: int = 1, scale: float = 1.0
    ) -> None:
        """The environment's reward has ``n_rewards`` components. A scalar task is multiplied by ``scale``."""
        self.rulebook, self.action_names = rulebook, tuple(action_names)
        self.initial = (0,) * len(rulebook.sizes)
        self._names = rulebook.names
        self._machine = rulebook.task is not None
        self._replaced = rulebook.task is not None and not rulebook.task.adds
        self.priced = n_rewards > 1 and not self._replaced and bool(self._machine or rulebook.prices.any())
        self.n_task = 1 if self._replaced else n_rewards + self.priced
        self._n_rewards, self._scale = n_rewards, 0.0 if self._replaced else scale
        self.reward_mix = np.eye(n_rewards, self.n_task) * self._scale
        """Turns the environment's reward into the task's components."""
        n = len(self._names)
        self._effect_mix = np.zeros((2 * n + 1, self.n_task + len(rulebook.objectives)))
        self._effect_mix[:n, self.n_task - 1] -= rulebook.prices
        self._effect_mix[:n, self.n_task :] -= rulebook.membership.T
        self._effect_mix[-1, self.n_task - 1] = scale if self._replaced else 1.0
        self._memo: dict[Hashable, Move] = {}

    def vectors(self, effects: Floats) -> Floats:
        """The reward vectors, without the environment's own reward, for effects as the kernels write them."""
        return effects @ self._effect_mix + 0.0

    def by_name(self, effect: Floats) -> tuple[dict[str, float], dict[str, float]]:
        """The norms that an effect counts, and those that it excuses."""
        violated, excused = (
            {name: count for name, count in zip(self._names, counts, strict=True) if count}
            for counts in effect[:-1].reshape(2, len(self._names)).tolist()
        )
        return violated, excused

    def read(
        self,
        states: tuple[int, ...],
        labels: Names,
        action: int | None,
        events: Names,
        next_labels: Names,
        ends: bool,
    ) -> Move:
        """One step, in the terms of ``Observer.step``. It ``ends`` if the environment or the horizon does."""
        key = (states, labels, action, events, next_labels if ends or self._machine else None, ends)
        move = self._memo.get(key)
        if move is None:
            book = self.rulebook
            named = [self.action_names[action]] if self.action_names and action is not None else []
            letter, last = book.letter([*labels, *named, *events]), book.letter(next_labels)
            joint, effect = book.joint(states), np.empty(len(self._effect_mix))
            terminated = kernels.advance(
                book.circuit, book.task_component, book.task_terminal, joint, letter, last, ends, effect
            )
            if book.costs:  # none of which counts on a final letter
                effect *= book.factors(apart(events)[1])
            move = Move(tuple(joint.tolist()), terminated, self.vectors(effect), *self.by_name(effect))
            remember(self._memo, key, move)
        return move

    def reward(self, move: Move, reward: Any) -> Floats:
        """A step's whole reward vector, in an array of its own, given the environment's ``reward``."""
        vector = move.vector.copy()
        if type(reward) in (int, float) and self._n_rewards == 1 and math.isfinite(reward):
            if reward:
                vector[0] += self._scale * reward
        elif not self._replaced:
            parts = np.asarray(reward, np.float64).ravel()
            if len(parts) != self._n_rewards or not np.isfinite(parts).all():
                wanted = f"{self._n_rewards} finite numbers" if self._n_rewards > 1 else "a finite number"
                hint = "; a vector reward needs a reward_space" if len(parts) != self._n_rewards else ""
                raise InputError(f"the environment's reward must be {wanted}, got {reward!r}{hint}")
            vector[: len(parts)] += self._scale * parts
        return vector
