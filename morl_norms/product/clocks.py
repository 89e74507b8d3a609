"""Time limits as live episodes meet them: finding one by stepping, and what a truncation means."""

import math

import numpy as np

from morl_norms.planning.model import Floats
from morl_norms.product.environments import Env, limit_wrappers
from morl_norms.product.observations import key_of
from morl_norms.product.table import BaseTable

LONGEST_CLOCK = 2500
"""How long an episode is kept going, to see whether the environment has a clock."""


class Clock:
    """What the episodes seen so far show of an environment's clock."""

    def __init__(self) -> None:
        self.cut_at: float = math.inf
        """The earliest step that truncated an episode."""
        self._longest = 0

    def note(self, step: int, truncated: bool) -> None:
        """Take in a step, counted from 1, that did not terminate."""
        if truncated:
            self.cut_at = min(self.cut_at, step)
        else:
            self._longest = max(self._longest, step)

    @property
    def irregular(self) -> bool:
        """Whether an episode went on past a step that truncated another, which no time limit allows."""
        return self.cut_at <= self._longest

    @property
    def limit(self) -> int | None:
        return None if self.irregular or self.cut_at == math.inf else int(self.cut_at)


def survival(table: BaseTable) -> Floats:
    """Each choice's best chance of keeping the episode alive for some steps more."""
    alive, going = np.ones(table.n_states), table.probability * ~table.terminated
    live = np.flatnonzero(np.diff(table.first_choice))
    for _ in range(min(50, 1 + 10**7 // len(going))):
        chance = np.add.reduceat(going * alive[table.next_state], table.first_outcome[:-1])
        alive[live] = np.maximum.reduceat(chance, table.first_choice[live])
    return chance


def seen_limit(env: Env, table: BaseTable, first_action: int, steps: int) -> int | None:
    """The step at which an environment that follows ``table`` truncates, if one of so many steps shows it."""
    chance, rng = survival(table), np.random.default_rng(0)
    starts = {key_of(table.observation(state)): state for state in np.flatnonzero(table.start).tolist()}
    endings, age = Endings(env, steps + 1, has_duties=False), 0
    state: int | None = None
    for step in range(steps + 1):
        if state is None:
            state, age = starts.get(key_of(env.reset(seed=None if step else 0)[0])), 0
            endings.begin()
            continue
        choice = max(table.choices(state), key=lambda c: chance[c] + 1e-9 * rng.random())
        observation, _, terminated, truncated, _ = env.step(int(table.action[choice]) + first_action)
        age, key = age + 1, key_of(observation)
        if truncated and not terminated:
            return age
        after = () if terminated else table.next_state[table.outcomes(choice)].tolist()
        state = next((each for each in after if key_of(table.observation(each)) == key), None)
    return None


class Endings:
    """Where the episodes of one live environment end, other than by its own ``terminated``.

    ``has_duties`` says whether an ending can violate a norm.
    """

    def __init__(self, env: Env, horizon: int | None, has_duties: bool) -> None:
        self.last_step = horizon
        self.at_truncation = bool(horizon) or has_duties
        """Whether a truncation is an ending. If it were not, running out the clock would dodge a duty."""
        self._has_duties = has_duties
        self._lifted = [
            (wrapper, horizon - limit)
            for wrapper, limit in limit_wrappers(env)
            if horizon and horizon > limit
        ]

    def begin(self) -> None:
        """Call after each ``reset``, so that no ``TimeLimit`` wrapper truncates before the horizon."""
        # Setting the count back lasts for one episode, so it leaves an environment that is shared as it was.
        for wrapper, extra in self._lifted:
            wrapper._elapsed_steps = -extra  # type: ignore[assignment]

    def stop_at(self, step: int) -> None:
        """Say that the caller abandons episodes at this step, so that the duties then pending are counted."""
        if self._has_duties:
            self.last_step = min(step, self.last_step or step)
