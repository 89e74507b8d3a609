"""No penalties, one huge penalty for all norms, and the searched weights, on MiniGrid or highway-env.

The search runs first. Then a learner is trained from scratch under each of the three, with the same steps and
seed, and runs fresh episodes. The agent that the search itself ended with is shown too. Where the
search is undecided, its closest weights stand in.
"""

import argparse

import morl_norms

ARMS = ("none", "huge", "searched")
HUGE = 1000.0
# Steps of the search and of each training, and fresh episodes.
FULL = {"minigrid": (240_000, 40_000, 300), "highway": (48_000, 12_000, 100)}
QUICK = {"minigrid": (40_000, 4_000, 30), "highway": (5_000, 600, 10)}


def row(title, evaluation):
    means = {"task": evaluation.task, **evaluation.violations}
    cells = [
        "{:.2f} ({:.2f} to {:.2f})".format(mean, *evaluation.intervals[name]) for name, mean in means.items()
    ]
    total = sum(evaluation.violations.values())
    print(f"| {title} | {' | '.join(cells)} | {total:.2f} | {evaluation.ends:.0%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", choices=list(FULL))
    parser.add_argument("--learner", default="dqn")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--checkpoint", help="of the search")
    parser.add_argument("--quick", action="store_true", help="too few steps to learn; shows that it runs")
    given = parser.parse_args()
    problem = morl_norms.load(given.example)
    search_steps, steps, episodes = (QUICK if given.quick else FULL)[given.example]

    shared = {"learner": given.learner, "seed": given.seed, "episodes": episodes}
    n, found = len(problem.objectives), None
    arms = {"none": [0.0] * n, "huge": [HUGE] * n}
    if "searched" in given.only:
        found = morl_norms.weights(problem, steps=search_steps, checkpoint=given.checkpoint, **shared)
        print(found, end="\n\n")
        arms["searched"] = found.weights or found.closest
    print(f"| penalties | task | {' | '.join(problem.objectives)} | all violations | terminated |")
    print("| --- " * (n + 4) + "|", flush=True)
    if found and found.fresh:
        row("the search's own agent", found.fresh)
    for title in filter(arms.get, given.only):
        row(title, morl_norms.train(problem, weights=arms[title], steps=steps, **shared).evaluation)


if __name__ == "__main__":
    main()
