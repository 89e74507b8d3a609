"""Whether the bound that ``weights`` states from samples holds on the true model.

python -m analysis.sampled_bounds [--seeds 20] [--steps 100000] [FAMILY ...]
"""

import argparse

import numpy as np

import morl_norms
from analysis.benchmark.everyday import FAMILIES


def judged(problem, steps, seed):
    """The stated bound and the true one, or ``None`` if there were no weights."""
    found = morl_norms.weights(problem, steps=steps, seed=seed)
    if not found.ok:
        return None
    true = morl_norms.verify(problem, found.weights, guarantee=found.guarantee, at_most=found.bound)
    return found.bound["keep_out"], true.bound["keep_out"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--steps", type=int, default=100_000)
    given = parser.parse_args()
    print("| family | gave weights | the bound held | median stated | median true |\n|" + " --- |" * 5)
    for name in given.families:
        problem = FAMILIES[name](5, 1)
        bounds = np.array(
            [each for seed in range(given.seeds) if (each := judged(problem, given.steps, seed))]
        ).reshape(-1, 2)
        held, medians = (bounds[:, 0] >= bounds[:, 1]).sum(), (f"{np.median(each):.3g}" for each in bounds.T)
        print(f"| {name} | {len(bounds)} | {held} | {' | '.join(medians)} |", flush=True)


if __name__ == "__main__":
    main()
