"""python -m analysis.shields [explore | compare]

Prints the Markdown tables of docs/results/shields.md.
"""

import sys

import numpy as np

import morl_norms
from analysis.benchmark.measuring import heading, row

NEED_EXTRAS = {"highway", "minigrid", "pacman-large", "railway"}
STEPS, SEEDS = 1_000_000, 3


def _random_steps(env):
    violations = replaced = 0
    env.reset(seed=0)
    for number, action in enumerate(
        np.random.default_rng(0).integers(env.action_space.n, size=STEPS).tolist()
    ):
        *_, terminated, truncated, info = env.step(action)
        violations += sum(info["violated"].values())
        replaced += info["shielded"]
        if terminated or truncated or number % 1000 == 999:
            env.reset()
    return violations, replaced


def explore():
    """Every example whose fewest violations are 0."""
    heading(
        "Under the shield", "example", "violations", "replaced", "while learning", "learned", "best compliant"
    )
    for name in sorted(morl_norms.examples().examples.keys() - NEED_EXTRAS):
        problem = morl_norms.load(name)
        if any((shield := morl_norms.shield(problem)).bound.values()):
            continue
        violations, replaced = _random_steps(morl_norms.make(problem, shield=shield))
        learned, best = (
            morl_norms.train(problem, shield=shield),
            morl_norms.weights(problem, slack=0).best_compliant,
        )
        during = sum(learned.while_learning.values())
        row(
            name,
            violations,
            f"{replaced / STEPS:.1%}",
            f"{during:g}",
            f"{learned.task:.5g}",
            f"{best.task:.5g}",
        )


def compare():
    """Means over seeds, for the scalarised learner with its default steps on the model."""
    heading(
        "Penalties and the shield",
        "example",
        "under",
        "violations while learning",
        "final violations",
        "final task",
    )
    for name in ("green", "lake", "pacman"):
        problem = morl_norms.load(name)
        minimal, none = morl_norms.weights(problem).weights, [0] * len(problem.objectives)
        for title, weights, shield in (
            ("penalties", minimal, False),
            ("the shield", none, True),
            ("both", minimal, True),
        ):
            runs = [
                morl_norms.train(problem, weights=weights, shield=shield, replay=False, seed=seed)
                for seed in range(SEEDS)
            ]
            figures = [(sum(r.while_learning.values()), sum(r.violations.values()), r.task) for r in runs]
            during, after, task = np.mean(figures, axis=0)
            row(name, title, f"{during:,.0f}", f"{after:.2g}", f"{task:.4g}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("explore", "compare"):
        {"explore": explore, "compare": compare}[part]()
