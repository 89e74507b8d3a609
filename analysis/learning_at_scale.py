"""One-step Q-learning on a large model with cycles: a forager on a slippery field of 7 by 7 cells.

It picks berries from 11 bushes for 5 each, and ends its episode at the market, which pays 10 more for each.
Two bushes are in a reserve. Each placing of the bushes is drawn at random, and has about 98,000 states.
"""

import argparse

import gymnasium as gym
import numpy as np

import morl_norms
from morl_norms.sources.outcomes import table_from_outcomes
from morl_norms.sources.simulation import TableEnv

SIDE, BUSHES, STEPS = 7, 11, 5_000_000
ACTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1), "pick": (0, 0)}


def field(placing):
    cells, market = SIDE * SIDE, SIDE * SIDE - 1
    bushes = np.random.default_rng(placing).choice(np.arange(1, market), BUSHES, replace=False)
    bit = np.zeros(cells, int)
    bit[bushes] = 1 << np.arange(BUSHES)
    basket, cell, action, moves = np.indices((1 << BUSHES, cells, len(ACTIONS), 2)).reshape(4, -1)
    picks = action == len(ACTIONS) - 1
    filled = basket | picks * bit[cell]
    place = np.column_stack(np.divmod(cell, SIDE)) + moves[:, None] * np.array([*ACTIONS.values()])[action]
    after = place.clip(0, SIDE - 1) @ [SIDE, 1]
    berries = (filled[:, None] >> np.arange(BUSHES) & 1).sum(axis=1)
    table = table_from_outcomes(
        state=basket * cells + cell,
        action=action,
        next_state=filled * cells + after,
        probability=np.where(moves, 0.9, 0.1),
        reward=5.0 * (filled != basket) + 10.0 * berries * (after == market),
        terminated=after == market,
        start=np.arange(cells << BUSHES) == 0,
        action_names=list(ACTIONS),
        events={"poach": picks & np.isin(cell, bushes[:2])},
    )
    env = gym.wrappers.TimeLimit(TableEnv(table), 150)
    return morl_norms.Problem(env, [morl_norms.Norm("spare_the_reserve", forbid="poach")], 0.99, model=table)


def shares(problem, seeds):
    """For each learner, each seed's share of the optimum, or 0 if it violates."""
    exact = morl_norms.weights(problem)

    def share(weights, seed):
        learned = morl_norms.train(
            problem, weights=weights, replay=False, steps=STEPS, seed=seed, checkpoints=()
        )
        return 0.0 if any(learned.violations.values()) else learned.task / exact.task

    given = {"lexicographic": None, "scalarised": exact.weights}
    return {name: [share(weights, seed) for seed in range(seeds)] for name, weights in given.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--placings", type=int, default=10)
    runs = [shares(field(100 + placing), 5) for placing in range(parser.parse_args().placings)]
    print("| learner | runs with 90% and no violation | placings with 4 of 5 such | median share |")
    print("| --- " * 4 + "|")
    for name in runs[0]:
        each = np.array([run[name] for run in runs])
        good = each >= 0.9
        placings = f"{(good.sum(axis=1) >= 4).sum()} of {len(runs)}"
        print(f"| {name} | {good.sum()} of {good.size} | {placings} | {np.median(each):.1%} |")


if __name__ == "__main__":
    main()
