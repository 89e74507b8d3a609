"""Deadlocks and arrivals on Flatland, with and without the norm, on layouts that training did not see.

Every team runs on the same test layouts. A layout's score is the mean over the training seeds, and the 95%
intervals are Student's over layouts, so they cover the choice of layouts; each seed's own mean is listed
beside them. Needs the extra ``railway``.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from scipy import stats

import morl_norms
from morl_norms.multiagent.learning import ROUNDS, learn
from morl_norms.reporting.layout import Table, as_text
from morl_norms_envs.railway.layouts import layout

OUTCOMES = ("deadlocked", "arrived", "out of time")
WEIGHTS = {"at weight 1": [1.0]}
"""A deadlock costs what an arrival earns, or 20 steps of delay.
Without weights the learner is the lexicographic one."""


def unseen(problem, count):
    """Numbers of layouts whose track is that of no training layout, not even shifted."""
    env = problem.env

    def track(number):
        grid = layout(number, len(env.possible_agents), env.size, env.cities).rail.grid
        rows, columns = np.nonzero(grid)
        return str(grid[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1].tolist())

    seen = set(map(track, range(env.layouts)))
    return list(itertools.islice((n for n in itertools.count(env.layouts) if track(n) not in seen), count))


def outcomes(problem, policies, layouts):
    """For each layout, the share of its trains with each outcome.

    A train keeps to its way if it has no policy, or in a state that its policy has not learned.
    """
    policies = policies and {train: own.with_fallback(lambda seen: 0) for train, own in policies.items()}
    env, shares = problem.parallel_env(), np.zeros((len(layouts), len(OUTCOMES)))
    for row, number in zip(shares, layouts, strict=True):
        seen, infos = env.reset(options={"layout": number})
        while env.agents:
            actions = {
                train: policies[train](seen[train], infos[train], infos[train]["action_mask"])
                if policies
                else 0
                for train in env.agents
            }
            seen, _, _, truncated, infos = env.step(actions)
            for train, info in infos.items():
                row += "stuck" in info["events"], "arrived" in info["events"], truncated[train]
    return shares / len(problem.agents)


def trained(problem, weights, steps, rounds, seed, file):
    """Without norms, the lexicographic learner is one that maximises the task."""
    if file and file.exists():
        return morl_norms.Policies.load(file, problem)
    policies = learn(problem, weights and problem.weight_vectors(weights), steps, rounds, seed).policies
    if file:
        policies.save(file)
    return policies


def with_interval(samples):
    reach = stats.t.ppf(0.975, len(samples) - 1) * stats.sem(samples)
    return f"{samples.mean():.1%} ± {100 * reach:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer steps and layouts, and one seed")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--steps", type=int, help="for each team; by default those of train")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--layouts", type=int, default=300, help="to test on; with 0 it only trains")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which trained policies are kept and looked for"
    )
    given = parser.parse_args()
    if given.quick:
        given.seeds, given.steps, given.rounds, given.layouts = [0], 18_000, 2, 60

    problem = morl_norms.load("railway")
    problems = {
        "without the norm": problem.replace(norms=()),
        "with the norm": problem,
        "at weight 1": problem,
    }
    teams = {"shortest routes": [None]}
    for name, own in problems.items():
        files = [f"{name} {given.steps} {given.rounds} {seed}.npz" for seed in given.seeds]
        teams[name] = [
            trained(own, WEIGHTS.get(name), given.steps, given.rounds, seed, given.keep and given.keep / file)
            for seed, file in zip(given.seeds, files, strict=True)
        ]
    if not given.layouts:
        return
    layouts = unseen(problem, given.layouts)
    shares = {
        name: np.array([outcomes(problems.get(name, problem), team, layouts) for team in each])
        for name, each in teams.items()
    }
    for name in list(problems)[1:]:
        shares[f"{name}, less without"] = shares[name] - shares["without the norm"]
    rows = [
        [
            name,
            *map(with_interval, each.mean(axis=0).T),
            ", ".join(f"{share:.1%}" for share in each[:, :, 0].mean(axis=1)),
        ]
        for name, each in shares.items()
    ]
    heading = f"Shares of trains, on {len(layouts)} layouts that training did not see:"
    print(as_text([heading, Table(["trains", *OUTCOMES, "deadlocked, by seed"], rows)]))


if __name__ == "__main__":
    main()
