"""DQN on ``highway``: without penalties, under 1,000 for every norm, and with its own weights."""

import argparse

import morl_norms

ARMS = {"none": 0.0, "1,000 for all": 1000.0, "its own": None}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=list(ARMS), default=list(ARMS))
    parser.add_argument("--quick", action="store_true", help="too few steps to learn; shows that it runs")
    given = parser.parse_args()
    problem, (steps, episodes) = morl_norms.load("highway"), (500, 5) if given.quick else (30_000, 200)
    print(f"| penalties | task | {' | '.join(problem.objectives)} | all |")
    print("| --- " * (len(problem.objectives) + 3) + "|")
    for title in given.only:
        weights = None if ARMS[title] is None else [ARMS[title]] * len(problem.objectives)
        done = morl_norms.train(
            problem, learner="dqn", weights=weights, steps=steps, seed=given.seed, episodes=episodes
        )
        means, intervals = {"task": done.task, **done.violations}, done.evaluation.intervals
        cells = ["{:.2f} ({:.2f} to {:.2f})".format(mean, *intervals[name]) for name, mean in means.items()]
        print(f"| {title} | {' | '.join(cells)} | {sum(done.violations.values()):.2f} |", flush=True)


if __name__ == "__main__":
    main()
