"""Comparing saved experience with a short seeded walk in the environment.

The walk follows shortest paths, in the experience's own graph, to the choices that it has checked least, and
returns to any surprise. A step that draws no random number must repeat a saved outcome. Otherwise the
saved and the new steps of a choice are two samples, which an unchanged environment makes exchangeable. Each
outcome's counts are tested by the hypergeometric law, and the mean rewards and the concentration of outcomes
by Bernstein's bound. Together they are set to reject an unchanged environment with a chance of 10⁻⁶.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from morl_norms.environment.making import Env, declared, layers, time_limit
from morl_norms.environment.observations import in_words, snapshot
from morl_norms.learning.samples.experience import Experience
from morl_norms.norms.costs import apart
from morl_norms.planning.accuracy import NEGLIGIBLE, SINGLE
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.progress import announce
from morl_norms.sources.table import holding
from morl_norms.sources.toy_text import randomness

MOST_MOVES = 5000
_REPEATS = 3, 500
"""How often a choice is checked at most, without chance and with it."""
_FEW = 8
"""The rewards of a choice with more outcomes may have been merged, so only their mean is compared."""
_RESET = -1


@dataclass
class _Samples:
    """The saved and the new outcomes of one choice."""

    saved: Counter[Hashable]
    rewards: Floats
    counts: Any
    new: Counter[Hashable] = field(default_factory=Counter)
    paid: list[Any] = field(default_factory=list)
    drew: int = 0
    """How many of the new steps drew a random number."""

    @property
    def unseen(self) -> int:
        return sum(count for outcome, count in self.new.items() if outcome not in self.saved)

    @property
    def doubtful(self) -> bool:
        """Whether what seemed certain did not happen."""
        certain = len(self.counts) == 1 and (not self.drew or self.counts[0] >= 5)
        return certain and self.unseen > 0 and len(self.paid) < 200

    def surprise(self) -> float:
        """Minus the logarithm of a bound on the chance that any outcome is shared out so unevenly."""
        n, m = self.saved.total(), self.new.total()
        least = min(
            _ways(n, self.saved[each])
            + _ways(m, self.new[each])
            - _ways(n + m, self.saved[each] + self.new[each])
            for each in {*self.saved, *self.new}
        )
        return -least - math.log((1 + min(n, m)) * len(self.saved | self.new))

    def deviations(self) -> Floats:
        """Of the concentration and each reward: the new steps' excess, its variance and its largest term."""
        both, m = self.saved + self.new, len(self.paid)
        shares = np.array([[count / both.total()] for count in both.values()])
        paid, counts = np.vstack([self.rewards, self.paid]), np.append(self.counts, np.ones(m))
        concentration = _deviation(shares, np.array([*both.values()]), np.array([self.new[k] for k in both]))
        rewards = _deviation(paid, counts, np.arange(len(paid)) >= len(self.counts))
        if len(self.counts) > _FEW:
            # Merging hides a rare large reward among ordinary ones, so only a shift of the bulk counts.
            fewer = min(m, self.counts.sum())
            rewards[0] *= 4 * (rewards[0] * counts.sum() / m / self.counts.sum()) ** 2 > rewards[1] / fewer
        return np.hstack([concentration, rewards])


def _ways(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _deviation(values: Floats, counts: Any, new: Any) -> Floats:
    centred = values - counts @ values / counts.sum()
    fewer = min(new.sum(), counts.sum() - new.sum())
    rounding = SINGLE * np.abs(values).max(axis=0)
    variance = fewer * (counts @ centred**2 / counts.sum() + rounding**2)
    return np.array([new @ centred, variance, np.abs(centred).max(axis=0) + rounding])


def _exceeds(deviations: Floats, surprise: float) -> bool:
    excess, variance, largest = deviations
    return bool((excess**2 > 2 * surprise * (variance + largest * np.abs(excess) / 3)).any())


class SpotCheck:
    def __init__(self, experience: Experience, problem: Problem, env: Env) -> None:
        self.known, self.env, self.observer = experience, env, problem.observer
        self.merged = bool(experience.hidden) or problem.state is not None
        self.masks = declared(env, "action_masks")
        self.horizon = problem.effective_horizon or time_limit(problem.env) or math.inf
        self.atoms = frozenset([*experience.states.labels, *experience.events])
        self.amounts = np.column_stack([experience.reward, *experience.costs.values()])
        """Each outcome's reward, and its costs, which are compared as further components."""
        self.rows: dict[Hashable, list[int]] = defaultdict(list)
        for row, key in enumerate(experience.states.each_key()):
            self.rows[key].append(row)
        self.samples: dict[int, _Samples] = {}
        self.cost = np.where(experience.tries > 0, 0.0, np.inf)
        """How far the walk would rather go than check each choice again."""
        self.doubts: set[int] = set()
        self.moves, self.age, self.state = 0, 0, -1
        self.obs: Any = None

    def _arrive(self, obs: Any, info: Any, labels: Any, terminated: bool) -> Hashable:
        """The state's number or, if it is unknown, what sets it apart."""
        states, key = self.known.states, self.observer.key(obs, info)
        mask = np.ravel(self.masks()).astype(np.bool_) if self.masks and not terminated else None
        # An environment may allow nothing once its time is up, which is recorded as everything.
        allowed = (
            mask if mask is not None and mask.any() else np.full(self.observer.n_actions, not terminated)
        )
        self.obs, labels = snapshot(obs), labels & self.atoms
        for row in self.rows.get(key, ()):
            if holding(states.labels, row) == labels and np.array_equal(states.allowed[row], allowed):
                self.state = row
                return row
        self.state = -1
        return key, labels, allowed.tobytes()

    def _chance(self) -> list[bytes]:
        return [randomness(layer) for layer in layers(self.env)]

    def _reset(self) -> None:
        before = self._chance()
        obs, info = self.env.reset(seed=None if self.moves else 1)
        if _RESET not in self.samples:
            starts = np.flatnonzero(self.known.starts)
            counts = self.known.starts[starts]
            saved: Any = Counter(dict(zip(starts.tolist(), counts.tolist(), strict=True)))
            self.samples[_RESET] = _Samples(saved, np.zeros((len(starts), self.amounts.shape[1])), counts)
        samples = self.samples[_RESET]
        samples.new[self._arrive(obs, info, self.observer.start(obs, info), False)] += 1
        samples.paid.append(samples.rewards[0])
        samples.drew += self.moves > 0 and self._chance() != before
        self.moves, self.age = self.moves + 1, 0

    def _outcome(
        self, samples: _Samples, state: Hashable, action: Any, events: Any, paid: Floats
    ) -> Hashable:
        close = np.flatnonzero(
            (np.abs(samples.rewards - paid) <= SINGLE * np.abs(paid) + NEGLIGIBLE).all(axis=1)
        )
        reward = (
            tuple(samples.rewards[close[0]] if len(close) else paid) if len(samples.counts) <= _FEW else None
        )
        return state, action if self.observer.action_names else None, events & self.atoms, reward

    def _samples(self, cell: int) -> _Samples:
        if cell not in self.samples:
            known = self.known
            first, stop = known.cell.searchsorted([cell, cell + 1])
            samples = self.samples[cell] = _Samples(
                Counter(), self.amounts[first:stop], known.count[first:stop]
            )
            for row in range(first, stop):
                what = int(known.next_state[row]), int(known.carried_out[row]), holding(known.events, row)
                samples.saved[self._outcome(samples, *what, self.amounts[row])] += int(known.count[row])
        return self.samples[cell]

    def _step(self, action: int) -> None:
        cell, given = self.state * self.observer.n_actions + action, action + self.observer.first_action
        samples, before = self._samples(cell), self._chance()
        obs, reward, terminated, truncated, info = self.env.step(given)
        carried_out, events, labels = self.observer.step(self.obs, given, reward, obs, info)
        costs = apart(events)[1]
        paid = np.append(np.array(reward, np.float64), [costs[name] for name in self.known.costs])
        state = self._arrive(obs, info, labels, terminated)
        self.moves, self.age = self.moves + 1, self.age + 1
        if not (terminated and self.age == self.horizon and self.state < 0):  # a clock may have ended it
            samples.new[self._outcome(samples, state, carried_out, events, paid)] += 1
            samples.paid.append(paid)
        samples.drew += self._chance() != before
        stochastic, checks = samples.drew > 0 or len(samples.counts) > 1, len(samples.paid)
        if samples.doubtful and not self.merged:
            self.doubts.add(cell)
            self.cost.flat[cell] = 0
        else:
            self.doubts.discard(cell)
            again = 1000 + checks * (5 if len(samples.counts) > 1 else 100)
            self.cost.flat[cell] = again if checks < _REPEATS[stochastic] else np.inf
        if terminated or truncated or self.age >= self.horizon:
            self.state = -1

    def _walk(self) -> None:
        from scipy.sparse import csgraph, csr_array

        known, n = self.known, len(self.known.states)
        effort = known.tries.ravel()[known.cell] / known.count
        # Edges run backwards, from a source ``n``. Of parallel ones only the easiest is kept.
        order = np.argsort(effort, kind="stable")
        edges = order[np.unique((known.next_state * np.int64(n) + known.state)[order], return_index=True)[1]]
        tails, heads = (
            np.append(known.next_state[edges], np.full(n, n)),
            np.append(known.state[edges], np.arange(n)),
        )
        first = known.state.searchsorted(np.arange(n + 1))
        starts = np.flatnonzero(known.starts)
        budget, plan_at = min(max(known.steps, 200), MOST_MOVES), 0
        for _ in range(budget // 20 if len(starts) > 1 else 5):
            self._reset()
        while self.moves < (MOST_MOVES if self.doubts else budget):
            if self.moves >= plan_at:
                announce("comparing the experience with real steps", min(self.moves, budget), budget)
                lengths = np.append(effort[edges], 1 + self.cost.min(axis=1))
                distance = csgraph.dijkstra(csr_array((lengths, (tails, heads)), (n + 1, n + 1)), indices=n)
                plan_at = self.moves + 20 + len(edges) // 200
                if np.isinf(distance[starts]).all():
                    return
                if self.state >= 0 and distance[self.state] > distance[starts].max() + 100:
                    self.state = -1
            if self.state < 0 or first[self.state] == first[self.state + 1]:
                self._reset()
                continue
            rows = slice(first[self.state], first[self.state + 1])
            costs = self.cost[self.state] + 1
            np.minimum.at(costs, known.action[rows], effort[rows] + distance[known.next_state[rows]])
            if np.isinf(costs.min()):
                self._reset()
            else:
                self._step(int(costs.argmin()))

    def _place(self, cell: int) -> str:
        if cell == _RESET:
            return "reset()"
        state, action = divmod(cell, self.observer.n_actions)
        return f"action {action + self.observer.first_action} at {in_words(self.known.states.keys[state])}"

    def contradiction(self) -> str | None:
        """Take the walk, and say how it contradicts the experience, if it does."""
        self._walk()
        checked = {cell: each for cell, each in self.samples.items() if each.paid}
        surprise = math.log(1e6 * (len(checked) + 1) * 2 * (2 + self.amounts.shape[1]))
        if self.merged:
            # What follows a merged state depends on the way there, so only a wholesale change shows.
            known = [each for each in checked.values() if each.counts.min() >= 20]
            unseen, steps = sum(each.unseen for each in known), sum(len(each.paid) for each in known)
            return "most steps have outcomes that it never saw" if unseen > 0.75 * steps + surprise else None
        # Chance may come from a source that cannot be watched, or be drawn ahead, like a dealer's card.
        watched = all(
            each.drew >= len(each.paid) - (cell == _RESET) > 0
            or (not each.drew and len(each.new) == len(each.saved) == 1)
            for cell, each in checked.items()
        )
        repeats = 20 if any(each.drew for each in checked.values()) else _REPEATS[0]
        deviations = np.array([each.deviations() for each in checked.values()])
        for (cell, each), own in zip(checked.items(), deviations, strict=True):
            if watched and not each.drew and each.unseen >= repeats:
                return f"{self._place(cell)} now has another outcome, reward, label or event, or another cost"
            if each.surprise() > surprise or _exceeds(own, surprise):
                return f"{self._place(cell)} now has other outcomes, chances or rewards"
        if _exceeds(np.vstack([deviations[:, :2].sum(axis=0), deviations[:, 2].max(axis=0)]), surprise):
            return "its steps now have other chances or rewards"
        return None
