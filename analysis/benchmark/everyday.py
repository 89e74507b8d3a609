"""Everyday problems with chance: seven families, each in four sizes and three variants."""

import gymnasium as gym
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy.stats import poisson

from morl_norms import Norm, Problem, table_from_function

SIZES, VARIANTS = (5, 10, 20, 40), (0, 1, 2)
_MOVES = [(0, 1), (1, 0), (0, -1), (-1, 0)]


def _problem(env=None, **keywords):
    return Problem(env, [Norm("keep_out", forbid="bad")], 0.99, **keywords)


def _bad_cells(rows):
    return [cell for cell, kind in enumerate("".join(rows)) if kind == "H"] or [1]


def lake(size, variant):
    rows = generate_random_map(size, p=0.9, seed=variant)
    env = gym.make("FrozenLake-v1", desc=rows, max_episode_steps=100_000)
    return _problem(env, labels={"bad": _bad_cells(rows)})


def lava(size, variant, fatal=False):
    """A step costs 1 and goes sideways one time in ten. The far corner pays 10."""
    bad, goal = _bad_cells(generate_random_map(size, p=0.85, seed=variant)), size * size - 1

    def outcomes(cell, action):
        moves = []
        for turn, chance in ((0, 0.9), (1, 0.05), (-1, 0.05)):
            row, column = (
                min(max(at + by, 0), size - 1)
                for at, by in zip(divmod(cell, size), _MOVES[(action + turn) % 4], strict=True)
            )
            moves.append((chance, row * size + column))
        reward = 10 * sum(chance for chance, to in moves if to == goal) - 1
        return [(chance, to, reward, to == goal or (fatal and to in bad)) for chance, to in moves]

    return _problem(model=table_from_function(0, outcomes, 4, labels={"bad": lambda cell: cell in bad}))


def queue(size, variant, horizon=None):
    """Fast service costs 1 a step, and the queue must not be full."""
    arrives = (0.3, 0.4, 0.5)[variant]

    def outcomes(length, fast):
        serves = (0.35, 0.8)[fast]
        up, down = arrives * (1 - serves), serves * (1 - arrives)
        changes = ((up, min(length + 1, size)), (down, max(length - 1, 0)), (1 - up - down, length))
        return [(chance, to, -fast - 0.01 * length, False) for chance, to in changes]

    table = table_from_function(0, outcomes, 2, labels={"bad": lambda length: length == size})
    return _problem(model=table, horizon=horizon)


def shop(size, variant, horizon=None):
    """Orders come in quarters of the shelf, demand is Poisson, and the shelf must not be empty."""
    demand = poisson(size * (0.1, 0.2, 0.3)[variant])

    def outcomes(stock, quarters):
        shelf = min(size, stock + round(quarters * size / 4))
        chances = [*demand.pmf(range(shelf)), demand.sf(shelf - 1)]
        reward = 2 * sum(sold * chance for sold, chance in enumerate(chances))
        reward -= shelf - stock + 0.2 * shelf + 2 * (quarters > 0)
        return [(chance, shelf - sold, reward, False) for sold, chance in enumerate(chances)]

    table = table_from_function(size // 2, outcomes, 5, labels={"bad": lambda stock: stock == 0})
    return _problem(model=table, horizon=horizon)


FAMILIES = {
    "lake": lake,
    "lava": lava,
    "pits": lambda *arguments: lava(*arguments, fatal=True),
    "queue": queue,
    "queue, 100 steps": lambda *arguments: queue(*arguments, horizon=100),
    "shop": shop,
    "shop, 52 steps": lambda *arguments: shop(*arguments, horizon=52),
}
