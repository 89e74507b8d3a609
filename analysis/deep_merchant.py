"""Deep learners on the Merchant, where exact planning says what is right.

For each seed, a learner is trained under the exact minimal weights and its policy is evaluated on the model.
Then it searches for weights without the model, and those are checked on the model. The exit status is 1 if
fewer than 4 in 5 of the policies comply, or any search fails to give safe weights of at most twice the sum.
"""

import argparse
import sys

import morl_norms


def complies(problem, exact, learner, steps, seed):
    trained = morl_norms.train(problem, learner=learner, weights=exact.weights, steps=steps, seed=seed)
    right = all(trained.violations[name] <= count + 1e-9 for name, count in exact.fewest.items())
    print(
        f"{learner} seed {seed}: complies {right}, violations {trained.violations}, "
        f"task {trained.task:.2f} of {exact.task:.2f}",
        flush=True,
    )
    return right


def finds_weights(problem, exact, learner, steps, seed):
    found = morl_norms.weights(problem, learner=learner, steps=steps, seed=seed, episodes=10)
    if found.weights is None:
        print(f"{learner} search, seed {seed}:\n{found}", flush=True)
        return False
    safe = morl_norms.verify(problem, found.weights).safe
    ratio = sum(found.weights.values()) / sum(exact.weights.values())
    print(
        f"{learner} search, seed {seed}: {found.weights}, safe {safe}, {ratio:.2f} times the exact sum, "
        f"{found.steps:,} steps",
        flush=True,
    )
    return safe and ratio <= 2


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", nargs="?", default="pacifist")
    parser.add_argument("--learner", default="dqn")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=60_000, help="for each training; 0 skips them")
    parser.add_argument("--search-steps", type=int, default=400_000, help="for each search; 0 skips them")
    parser.add_argument("--quick", action="store_true", help="one seed")
    given = parser.parse_args()
    problem, seeds = morl_norms.load(given.example), range(1 if given.quick else given.seeds)
    exact, passed = morl_norms.weights(problem), True
    print(f"{given.example}: exact weights {exact.printed}, fewest violations {exact.fewest}")
    for check, steps, share in ((complies, given.steps, 0.8), (finds_weights, given.search_steps, 1.0)):
        if steps:
            count = sum(check(problem, exact, given.learner, steps, seed) for seed in seeds)
            print(f"{check.__name__}: {count} of {len(seeds)} seeds", flush=True)
            passed &= count >= share * len(seeds)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
