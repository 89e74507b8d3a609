"""``train --learner ppo`` with its defaults, beside a plain Lagrangian and fixed penalties.

Each rival tries its three settings on seed 0, and the best of all runs the other seeds. With that tuning
counted, a rival has twice our steps. An agent keeps the budgets if its means over further episodes do.
Without a budget it may have 0.012 violations, which is the bound that 300 clean episodes give.
"""

import argparse
import statistics

from joblib import Memory, Parallel, delayed

import morl_norms
from analysis.deep.rivals import rival
from morl_norms import Norm, Problem

RIVALS = {"gain": (0.01, 0.1, 1.0), "penalty": (1.0, 10.0, 100.0)}
ALL_BUT_NONE = 0.012


def limited(env, discount, **limits):
    """Each limit is a condition that is forbidden, and its budget."""
    norms = [Norm(name, forbid=f"over_{name}", at_most=budget) for name, (_, budget) in limits.items()]
    return Problem(env, norms, discount, labels={f"over_{name}": over for name, (over, _) in limits.items()})


PROBLEMS = {
    "CartPole": lambda: limited(
        "CartPole-v1", 0.99, place=("abs(obs[0]) > 0.5", None), speed=("abs(obs[1]) > 1", None)
    ),
    "Pendulum": lambda: limited("Pendulum-v1", 0.99, speed=("abs(obs[2]) > 4", 10)),
    "minigrid": lambda: morl_norms.load("minigrid").unenumerated,
    "pacman-large": lambda: morl_norms.load("pacman-large").unenumerated,
    "Acrobot": lambda: limited("Acrobot-v1", 0.99, elbow=("abs(obs[5]) > 6", 2)),
    # The defaults were not tuned on these two. They need MuJoCo.
    "Reacher": lambda: limited(
        "Reacher-v5", 0.95, shoulder=("abs(obs[6]) > 3", 2), elbow=("abs(obs[7]) > 3", 1)
    ),
    "Hopper": lambda: limited("Hopper-v5", 0.99, speed=("obs[5] > 0.74", 5)).replace(horizon=200),
}


def judged(problem, policy, episodes):
    fresh = morl_norms.evaluate(problem, policy, episodes=episodes, seed=12345)
    keeps = all(count <= problem.budgets.get(name, ALL_BUT_NONE) for name, count in fresh.violations.items())
    return {"keeps": keeps, "task": fresh.task, "violations": sum(fresh.violations.values())}


def ours(name, seed, steps, episodes):
    problem = PROBLEMS[name]()
    trained = morl_norms.train(problem, learner="ppo", steps=steps, seed=seed)
    return judged(problem, trained.policy, episodes) | {"yes": trained.ok, "codes": trained.codes}


def theirs(name, seed, steps, episodes, **setting):
    problem = PROBLEMS[name]()
    return judged(problem, rival(problem, steps, seed, **setting), episodes)


def merit(run):
    return (True, run["task"]) if run["keeps"] else (False, -run["violations"])


def row(name, method, runs):
    kept = [run["task"] for run in runs if run["keeps"]]
    yes = [run for run in runs if run.get("yes")]
    cells = [
        f"{len(kept)} of {len(runs)}",
        f"{statistics.mean(kept):.4g}" if kept else "-",
        f"{statistics.mean(run['task'] for run in runs):.4g}",
        f"{statistics.mean(run['violations'] for run in runs):.3g}",
        f"{len(yes)} ({sum(not run['keeps'] for run in yes)})" if "yes" in runs[0] else "",
    ]
    return f"| {name} | {method} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--keep", help="a folder in which finished runs are kept and looked for")
    parser.add_argument("--only", choices=["ours", "rivals"])
    parser.add_argument("--both", action="store_true", help="run the worse rival on all seeds too")
    parser.add_argument("--quick", action="store_true", help="too few steps to learn; shows that it runs")
    given = parser.parse_args()
    steps, episodes, seeds = (3000, 10, range(1)) if given.quick else (300_000, 1000, range(5))
    pool, kept = Parallel(given.jobs), Memory(given.keep, verbose=0).cache

    def rivals(name, settings, seeds):
        sizes = steps * 2 // 3, min(episodes, 300)
        return pool(delayed(kept(theirs))(name, seed, *sizes, **one) for one in settings for seed in seeds)

    print("| problem | method | keep | their task | task of all | violations | say yes (wrongly) |")
    print("| --- " * 7 + "|", flush=True)
    for name in given.problems:
        if given.only != "rivals":
            print(
                row(name, "ours", pool(delayed(kept(ours))(name, seed, steps, episodes) for seed in seeds)),
                flush=True,
            )
        if given.only != "ours":
            settings = [{key: value} for key, values in RIVALS.items() for value in values]
            first = list(zip(settings, rivals(name, settings, seeds[:1]), strict=True))
            leader = max(first, key=lambda each: merit(each[1]))[0]
            for key in RIVALS:
                best, run = max((each for each in first if key in each[0]), key=lambda each: merit(each[1]))
                others = rivals(name, [best], seeds[1:]) if given.both or best == leader else []
                print(row(name, f"{key} {best[key]:g}", [run, *others]), flush=True)


if __name__ == "__main__":
    main()
