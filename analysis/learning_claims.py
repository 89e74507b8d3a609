"""The learners and ``weights --method learn`` on the bundled examples, judged exactly, over many seeds.

python analysis/learning_claims.py [--seeds 20] [EXAMPLE ...]
"""

import argparse
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

import morl_norms
from morl_norms_envs import examples


class Opaque(gym.Wrapper):
    """Changes nothing, but no table is trusted under a wrapper that has a ``step`` of its own."""

    def step(self, action):
        return self.env.step(action)


def without_model(problem):
    hidden = problem.replace(env=Opaque(problem.base.new_env()))
    assert not hidden.has_model
    return hidden


@dataclass(frozen=True)
class Case:
    problem: morl_norms.Problem
    exact: object
    chancy: bool

    @classmethod
    def of(cls, name):
        problem = morl_norms.load(name)
        model = problem.product.model
        return cls(problem, morl_norms.weights(problem), len(model.successor) > model.n_choices)

    def reached(self, result, best_task):
        """The fewest violations and 99% of the best task value; under chance, violations within 0.02."""
        slack = 0.02 if self.chancy else 1e-9
        fewest = all(abs(result.violations[name] - n) <= slack for name, n in self.exact.fewest.items())
        return fewest and (self.chancy or abs(result.task - best_task) <= 0.01 * abs(best_task))

    def lexicographic(self, seed):
        trained = morl_norms.train(self.problem, seed=seed, checkpoints=())
        return self.reached(trained, self.exact.best_compliant.task)

    def scalarised(self, seed):
        if self.exact.weights is None:
            return None
        margin = (max(self.exact.threshold.values()) / 4 or None) if self.chancy else None
        trained = morl_norms.train(
            self.problem, learner="scalarised", margin=margin, seed=seed, checkpoints=()
        )
        return self.reached(trained, self.exact.task)

    def violates_below_threshold(self, seed):
        [(name, threshold), *others] = self.exact.threshold.items()
        if others or not threshold or self.exact.weights is None:
            return None
        trained = morl_norms.train(self.problem, weights=[0.9 * threshold], seed=seed, checkpoints=())
        return trained.violations[name] > self.exact.fewest[name] + 1e-9

    def without_a_model(self, seed):
        """Whether the weights and the live lexicographic learner are right, the sums' ratio, the steps."""
        hidden = without_model(self.problem)
        found = morl_norms.weights(hidden, seed=seed)
        policy = morl_norms.train(hidden, experience=found.experience).policy
        learned = self.reached(morl_norms.evaluate(self.problem, policy), self.exact.best_compliant.task)
        if self.exact.weights is None or found.weights is None:
            return None if self.exact.weights is None else False, learned, np.nan, found.evidence.steps
        ours, exact = (np.array(list(result.weights.values())) for result in (found, self.exact))
        if self.chancy:
            right = morl_norms.verify(self.problem, ours).safe and ours.sum() <= 2 * exact.sum()
        else:
            right = np.allclose(ours, exact, rtol=0.01, atol=0)
        return bool(right), learned, ours.sum() / exact.sum(), found.evidence.steps


def row(name, seeds):
    case = Case.of(name)
    right, live, ratios, steps = zip(*map(case.without_a_model, seeds), strict=True)
    checks = case.lexicographic, case.scalarised, case.violates_below_threshold
    passes = [*([check(seed) for seed in seeds] for check in checks), live, right]
    counts = ["-" if None in column else str(sum(column)) for column in passes]
    spread = "-" if np.isnan(ratios).all() else f"{np.nanmin(ratios):.2f} to {np.nanmax(ratios):.2f}"
    return [name, "yes" if case.chancy else "no", *counts, spread, f"{np.median(steps):,.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("examples", nargs="*", default=list(examples.paths()))
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    header = ["example", "chance", "lexicographic", "scalarised", "violates at 0.9", "lexicographic, live"]
    header += ["weights", "sum ÷ exact", "live steps"]
    print("|", " | ".join(header), "|\n|", " | ".join(["---"] * len(header)), "|")
    for name in given.examples:
        problem = morl_norms.load(name)
        if problem.has_model and problem.objectives:
            print("|", " | ".join(row(name, range(given.seeds))), "|", flush=True)


if __name__ == "__main__":
    main()
