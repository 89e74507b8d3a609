"""Keeping an episode going for as long as its table allows, which brings out an environment's clock."""

import numpy as np

from morl_norms.environment.clocks import Lift
from morl_norms.environment.making import Env
from morl_norms.environment.observations import key_of
from morl_norms.planning.accuracy import SAME
from morl_norms.planning.model import Floats
from morl_norms.sources.table import BaseTable

LONGEST_CLOCK = 2500
"""How long an episode is kept going, to see whether the environment has a clock."""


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
    lift, age = Lift(env, steps + 1), 0
    state: int | None = None
    for step in range(steps + 1):
        if state is None:
            state, age = starts.get(key_of(env.reset(seed=None if step else 0)[0])), 0
            lift()
            continue
        choice = max(table.choices(state), key=lambda c: chance[c] + SAME * rng.random())
        observation, _, terminated, truncated, _ = env.step(int(table.action[choice]) + first_action)
        age, key = age + 1, key_of(observation)
        if truncated and not terminated:
            return age
        after = () if terminated else table.next_state[table.outcomes(choice)].tolist()
        state = next((each for each in after if key_of(table.observation(each)) == key), None)
    return None
