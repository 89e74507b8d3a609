"""What a shield costs: to build, beside ``weights``, and on each step, beside the product without it."""

from functools import partial

import numpy as np

import morl_norms
from analysis.benchmark.measuring import best_of, duration, heading, row, times

EXAMPLES = ("cliff", "lake", "taxi", "office-patrol", "pacifist", "pacifist-risky", "pacman", "shop")


def _replaying(env, episodes):
    def job():
        env.reset(seed=0)
        for actions in episodes:
            for action in actions:
                env.step(action)
            env.reset()

    return job


def _episodes(env, steps):
    """The actions that a random controller asks for, and those taken, so that both go the same way."""
    asked, taken, random = [], [], np.random.default_rng(0)
    env.reset(seed=0)
    while sum(map(len, asked)) < steps:
        asked.append([])
        taken.append([])
        over = False
        while not over and len(asked[-1]) < 200:
            asked[-1].append(int(random.integers(env.action_space.n)))
            *_, terminated, truncated, info = env.step(asked[-1][-1])
            taken[-1].append(info["action_taken"])
            over = terminated or truncated
        env.reset()
    return asked, taken


def shields(quick):
    """Both build on a product that is there already. The steps alternate, and each has its least time."""
    columns = "building", "`weights`", "ratio (target: 1×)", "a step", "unshielded", "ratio (target: 0.8×)"
    heading("Shields", "example", *columns)
    for name in EXAMPLES[:1] if quick else EXAMPLES:
        problem = morl_norms.load(name)
        jobs = [partial(command, problem) for command in (morl_norms.shield, morl_norms.weights)]
        shield, _ = (job() for job in jobs)
        building, weighing = (best_of(job)[0] for job in jobs)
        shielded, plain = morl_norms.make(problem, shield=shield), morl_norms.make(problem)
        asked, taken = _episodes(shielded, 20_000)
        replays = _replaying(shielded, asked), _replaying(plain, taken)
        rounds = [[best_of(job, most=1)[0] for job in replays] for _ in range(1 if quick else 7)]
        ours, bare = np.min(rounds, axis=0) / sum(map(len, asked))
        row(
            name,
            *map(duration, (building, weighing)),
            times(weighing / building),
            *map(duration, (ours, bare)),
            times(bare / ours),
        )
