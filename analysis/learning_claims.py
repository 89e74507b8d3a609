"""The learners and ``weights --method learn`` on the bundled examples, judged exactly, over many seeds.

python analysis/learning_claims.py [--seeds 20] [EXAMPLE ...]
"""

import argparse
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

import morl_norms
from morl_norms_envs import examples

LEFT_OUT = ("minigrid", "highway", "railway", "pacman", "shop")
"""The examples that no table holds, that are too large to sample in full, or that have budgets."""


class Opaque(gym.Wrapper):
    """Changes nothing, but no table is trusted under a wrapper that has a ``step`` of its own."""

    def step(self, action):
        return self.env.step(action)


def without_model(problem):
    hidden = problem.replace(env=Opaque(problem.base.new_env()), model=None, max_runs=0)
    assert not hidden.has_model
    return hidden


@dataclass(frozen=True)
class Case:
    problem: morl_norms.Problem
    exact: object
    stochastic: bool

    @classmethod
    def of(cls, name):
        problem = morl_norms.load(name).replace(slack=0)
        model = problem.product.model
        return cls(problem, morl_norms.weights(problem), len(model.successor) > model.n_choices)

    def trained(self, experience, **keywords):
        """Exploration does not depend on the learner, so this is what ``train`` gives with the same seed."""
        policy = morl_norms.train(self.problem, experience=experience, **keywords).policy
        return morl_norms.evaluate(self.problem, policy)

    def reached(self, result, best_task):
        """The fewest violations and 99% of the best task value; under chance, violations within 0.02."""
        slack = 0.02 if self.stochastic else 1e-9
        fewest = all(abs(result.violations[name] - n) <= slack for name, n in self.exact.fewest.items())
        return fewest and (self.stochastic or abs(result.task - best_task) <= 0.01 * abs(best_task))

    def lexicographic(self, experience):
        trained = self.trained(experience)
        return self.reached(trained, self.exact.best_compliant.task)

    def scalarised(self, experience):
        if self.exact.weights is None:
            return None
        margin = (max(self.exact.threshold.values()) / 4 or None) if self.stochastic else None
        trained = self.trained(experience, learner="scalarised", margin=margin)
        return self.reached(trained, self.exact.task)

    def violates_below_threshold(self, experience):
        [(name, threshold), *others] = self.exact.threshold.items()
        if others or not threshold or self.exact.weights is None:
            return None
        trained = self.trained(experience, weights=[0.9 * threshold])
        return trained.violations[name] > self.exact.fewest[name] + 1e-9

    def right(self, found):
        """Within 1% of the exact weights; under chance, safe and at most twice their sum."""
        if self.exact.weights is None or found.weights is None:
            return None if self.exact.weights is None else False
        if self.stochastic:
            return bool(morl_norms.verify(self.problem, found.weights).safe and self.ratio(found) <= 2)
        return all(
            abs(found.weights[name] / weight - 1) <= 0.01 for name, weight in self.exact.weights.items()
        )

    def ratio(self, found):
        if self.exact.weights is None or found.weights is None:
            return np.nan
        return sum(found.weights.values()) / sum(self.exact.weights.values())

    def run(self, seed):
        found = morl_norms.weights(without_model(self.problem), seed=seed)
        live, usual = found.experience, morl_norms.train(self.problem, seed=seed, checkpoints=()).experience
        passes = [
            check(usual) for check in (self.lexicographic, self.scalarised, self.violates_below_threshold)
        ]
        return *passes, self.lexicographic(live), self.right(found), self.ratio(found), live.steps


def row(name, seeds):
    case = Case.of(name)
    *passes, ratios, steps = zip(*map(case.run, seeds), strict=True)
    counts = ["-" if None in column else str(sum(column)) for column in passes]
    spread = "-" if np.isnan(ratios).all() else f"{np.nanmin(ratios):.2f} to {np.nanmax(ratios):.2f}"
    return [name, "yes" if case.stochastic else "no", *counts, spread, f"{np.median(steps):,.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("examples", nargs="*", default=list(examples.paths()))
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    header = ["example", "chance", "lexicographic", "scalarised", "violates at 0.9", "lexicographic, live"]
    header += ["weights", "sum ÷ exact", "live steps"]
    print("|", " | ".join(header), "|\n|", " | ".join(["---"] * len(header)), "|")
    for name in given.examples:
        if not name.startswith(LEFT_OUT):
            print("|", " | ".join(row(name, range(given.seeds))), "|", flush=True)


if __name__ == "__main__":
    main()
