"""Comparing a table with real steps of its environment.

A seeded walk first heads for the actions that it has tried least, then keeps one episode going for as long as
it can, which brings out hidden clocks. Every step must be an outcome that the table lists, under the table's
mask, and only a clock may truncate. Frequencies must fit the probabilities by the tighter of Azuma's and
Freedman's bounds, each set to reject a right table with a chance of 10⁻¹². The walk can refute a table, and
never prove one.
"""

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from morl_norms.checks import action_flags
from morl_norms.environment.atoms import Names
from morl_norms.environment.clocks import Clock
from morl_norms.environment.failures import NoModel
from morl_norms.environment.making import Env, declared
from morl_norms.environment.observations import in_words, key_of, snapshot
from morl_norms.environment.observer import Observer
from morl_norms.norms.costs import apart
from morl_norms.planning.accuracy import NEGLIGIBLE, SAME, SINGLE
from morl_norms.progress import announce
from morl_norms.sources.longest_walk import LONGEST_CLOCK, survival
from morl_norms.sources.table import BaseTable, holding
from morl_norms.sources.toy_text import randomness

_SURPRISE = math.log(2e12)
MOST_STEPS = 30_000


class _Walk:
    def __init__(self, env: Env, table: BaseTable, observer: Observer, longest: int | None) -> None:
        self.env, self.table, self.observer, self.longest = env, table, observer, longest
        self.masks = declared(env, "action_masks")
        self.atoms = frozenset([*table.labels, *table.events])
        self.starts = {key_of(table.observation(s)): s for s in np.flatnonzero(table.start).tolist()}
        self.likeliest_start = int(table.start.argmax())
        self.slack = NEGLIGIBLE * max(table.reward.max(), -table.reward.min())
        self.tallies: dict[Hashable, tuple[int, float, float]] = {}
        self.distance: dict[int, float] = defaultdict(float)
        """For each choice, an estimate of the steps from it to one that is yet to be tried."""
        self.clock, self.cut_by = Clock(), ""
        self.rng = np.random.default_rng(1)
        self.reset(seed=0)

    def differ(self, how: str) -> NoModel:
        return NoModel(f"the environment does not follow its table: {how}")

    def tally(self, what: Hashable, happened: bool, chance: float) -> bool:
        """Count one trial, and say whether the trials of ``what`` have strayed too far from their chances."""
        trials, excess, variance = self.tallies.get(what, (0, 0.0, 0.0))
        trials, excess, variance = trials + 1, excess + happened - chance, variance + chance * (1 - chance)
        self.tallies[what] = trials, excess, variance
        return excess**2 > _SURPRISE * min(trials / 2, 2 * (variance + abs(excess) / 3))

    def arrive(self, state: int, obs: Any, labels: Names, info: Any) -> None:
        self.state, self.obs = state, snapshot(obs)
        if (expected := holding(self.table.labels, state)) != labels & self.atoms:
            raise self.differ(f"{in_words(obs)} has the labels {sorted(labels)}, not {sorted(expected)}")
        for kind in self.observer.undeclared:
            if kind in info and self.observer.has_function and self.observer.loose & self.atoms:
                raise NoModel(f"info[{kind!r}] may add to the atoms, and the table does not say where")

    def reset(self, seed: int | None = None) -> None:
        obs, info = self.env.reset(seed=seed)
        self.age = 0
        if (state := self.starts.get(key_of(obs))) is None:
            raise self.differ(f"reset() gave {in_words(obs)}, which is no start")
        if self.tally("start", state == self.likeliest_start, self.table.start[self.likeliest_start]):
            raise self.differ("reset() draws its starts with other chances")
        self.arrive(state, obs, self.observer.start(obs, info), info)

    def choices(self) -> range:
        choices = self.table.choices(self.state)
        if not choices:
            raise self.table.dead_end(self.state)
        if self.masks is not None:
            real = np.flatnonzero(action_flags(self.masks(), self.observer.n_actions)).tolist()
            listed = self.table.action[choices].tolist()
            if real != listed:
                raise self.differ(f"at {in_words(self.obs)} action_masks() allows {real}, not {listed}")
        return choices

    def step(self, choice: int) -> None:
        table, action = self.table, int(self.table.action[choice]) + self.observer.first_action
        obs, reward, terminated, truncated, info = self.env.step(action)
        carried_out, events, labels = self.observer.step(self.obs, action, reward, obs, info)
        key, paid, outcomes = key_of(obs), np.asarray(reward).ravel().tolist(), table.outcomes(choice)
        costs = apart(events)[1] if table.costs else {}
        matching = [
            o
            for o in outcomes
            if key_of(table.observation(table.next_state[o])) == key
            and table.terminated[o] == terminated
            and (table.action_of(choice, o) == carried_out or not self.observer.action_names)
            and holding(table.events, o) == events & self.atoms
            and all(
                math.isclose(costs[name], sizes[o], rel_tol=SINGLE / 5) for name, sizes in table.costs.items()
            )
            and len(paid) == table.reward.shape[1]
            and all(
                abs(a - b) <= SINGLE / 5 * abs(b) + self.slack
                for a, b in zip(paid, table.reward[o], strict=True)
            )
        ]
        place = f"action {action} at {in_words(self.obs)}"
        if not matching:
            raise self.differ(
                f"{place} led to {in_words(obs)} with reward {reward}, terminated={bool(terminated)} and "
                f"events {sorted(events)}, which the table does not list"
            )
        # Outcomes that look the same cannot be told apart, so any of them is picked by its share.
        shares = table.probability[matching]
        picked = matching[0] if len(matching) == 1 else self.rng.choice(matching, p=shares / shares.sum())
        for position, o in enumerate(outcomes[:8] if len(outcomes) > 1 else ()):
            for what in ((choice, position), position, ("chance", table.probability[o])):
                if self.tally(what, o == picked, table.probability[o]):
                    raise self.differ(f"the outcomes of {place} come with other chances")
        self.arrive(int(table.next_state[picked]), obs, labels, info)
        self.age += 1
        if not terminated:
            self.check_clock(truncated, place)
        if terminated or truncated or self.age == self.longest:
            self.reset()

    def check_clock(self, truncated: bool, place: str) -> None:
        """An episode that is cut off for where it went has an ending that the table lacks."""
        if truncated and self.age < self.clock.cut_at:
            self.cut_by = place
        self.clock.note(self.age, truncated)
        if self.clock.irregular:
            raise self.differ(
                f"{self.cut_by} truncated the episode at step {self.clock.cut_at}, which is no time limit, "
                "since other episodes went on; return terminated for an ending, and list it in the table"
            )

    def explore(self, steps: int) -> None:
        """Head for the choices that were tried least, by real-time search."""
        distance = self.distance
        for done in range(steps):
            if done % 1000 == 0:
                announce("comparing the table with real steps", done, steps)
            choice = min(self.choices(), key=lambda c: distance[c] + self.rng.random() / 2)
            self.step(choice)
            distance[choice] = 1 + max(distance[choice], min(distance[c] for c in self.choices()))


def check_agreement(
    env: Env,
    table: BaseTable,
    observer: Observer,
    trusted: bool,
    most: int = MOST_STEPS,
    longest: int | None = None,
) -> int | None:
    """Raise ``NoModel`` if real steps contradict the table, which must already hold the problem's atoms.

    The steps of a ``trusted`` environment are known to follow it. Others explore for at ``most`` so many
    steps, in episodes up to the ``longest``. Returns the time limit that they met, if any.
    """
    walk = _Walk(env, table, observer, longest)
    if trusted:
        # A function of the user's may still keep a memory of its own.
        walk.explore(LONGEST_CLOCK if observer.functions else 100)
        return walk.clock.limit
    before, steps = randomness(env.unwrapped), min(max(20 * len(table.probability), 1000), most)
    walk.explore(steps)
    if randomness(env.unwrapped) != before:
        walk.explore(most - steps)  # rare outcomes and wrong chances take many trials to show
    for number in range(300):
        walk.reset(seed=number if number % 10 == 1 else None)
    chance = survival(table)
    for _ in range(LONGEST_CLOCK):
        walk.step(max(walk.choices(), key=lambda c: chance[c] + SAME * walk.rng.random()))
    return walk.clock.limit
