"""The steps to an optimal Office policy with and without counterfactual experience.

python analysis/learning_counterfactual.py [--seeds 20]
"""

import argparse

import numpy as np

import morl_norms

OFFICE = ("office", "office-mail", "office-both", "office-patrol")
STEPS = 200_000
CHECKPOINTS = np.unique(np.geomspace(50, STEPS, 170).astype(int))
"""Each is 5% beyond the one before."""


def curves(name, seeds, *, counterfactual, replay=True):
    """For each seed and each of ``CHECKPOINTS``: the greedy policy's task value as a share of the optimum.

    It is 0 where the policy violates the norm, or there is none yet.
    """
    problem = morl_norms.load(name)
    best = morl_norms.weights(problem).best_compliant.task
    shares = []
    for seed in seeds:
        switches = {"counterfactual": counterfactual, "replay": replay}
        curve = morl_norms.train(
            problem, live=True, steps=STEPS, seed=seed, checkpoints=CHECKPOINTS, **switches
        ).curve
        complies = np.sum(list(curve.violations.values()), axis=0) == 0
        share = np.append(0.0, np.where(complies, np.array(curve.task) / best, 0.0))
        shares.append(share[np.searchsorted(curve.steps, CHECKPOINTS, side="right")])
    return np.array(shares)


def steps_to_optimum(shares):
    """For each seed, the checkpoint from which the policy stays optimal; infinite if there is none."""
    stays = np.logical_and.accumulate(shares[:, ::-1] > 1 - 1e-9, axis=1)[:, ::-1]
    return np.where(stays.any(axis=1), CHECKPOINTS[stays.argmax(axis=1)], np.inf)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    print("| example | replay | with | without | ratio |\n| --- | --- | --- | --- | --- |")
    for replay in (True, False):
        for name in OFFICE:
            on, off = (
                np.median(steps_to_optimum(curves(name, seeds, counterfactual=switch, replay=replay)))
                for switch in (True, False)
            )
            print(
                f"| {name} | {'on' if replay else 'off'} | {on:,.0f} | {off:,.0f} | {on / off:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
