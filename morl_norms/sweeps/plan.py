"""Which runs a sweep has."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from morl_norms.checks import UNBOUNDED, whole
from morl_norms.errors import InputError
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.problem import Problem
from morl_norms.result import by_name

MAX_RUNS = 100_000
AnyProblem = Problem | MultiAgentProblem


@dataclass(frozen=True)
class Run:
    order: tuple[str, ...]
    weights: tuple[tuple[str, float], ...] | None
    seed: int


def runs(problem: AnyProblem, seeds: Any, weights: Any, orders: Any, most: int) -> list[Run]:
    """Every combination, each once, by order, then weights, then seed."""
    if isinstance(seeds, str | bool) or not (np.iterable(seeds) or isinstance(seeds, int | np.integer)):
        raise InputError(f"seeds must be how many, or a list of them, got {seeds!r}")
    seeds = seeds if np.iterable(seeds) else range(seeds)
    if isinstance(weights, Mapping):
        axes = ([*values] if _is_list(values) else [values] for values in weights.values())
        weights = map(dict, map(zip, itertools.repeat(weights), itertools.product(*axes)))
    if isinstance(orders, str):
        orders = itertools.permutations(problem.objectives) if orders == "all" else [orders]
    given = {
        "orders": [problem.objectives] if orders is None else orders,
        "weights": [None] if weights is None else weights,
        "seeds": seeds,
    }
    listed = {name: _listed(name, values, most) for name, values in given.items()}
    if math.prod(map(len, listed.values())) > most:
        raise InputError(f"the sweep is past the limit of {most:,} runs; raise it with max_runs (--max-runs)")
    own = problem.first if isinstance(problem, MultiAgentProblem) else problem
    combinations = itertools.product(
        dict.fromkeys(own.reordered(order).objectives for order in listed["orders"]),
        dict.fromkeys(_weights(own, each) for each in listed["weights"]),
        dict.fromkeys(whole("a seed", seed, 0, UNBOUNDED) for seed in listed["seeds"]),
    )
    return [Run(*combination) for combination in combinations]


def _is_list(values: Any) -> bool:
    return np.iterable(values) and not isinstance(values, str)


def _listed(what: str, values: Any, most: int) -> list[Any]:
    if not _is_list(values):
        raise InputError(f"{what} must be a list, got {values!r}")
    if not (listed := list(itertools.islice(values, most + 1))):
        raise InputError(f"a sweep needs at least one value for {what}, got none")
    return listed


def _weights(problem: Problem, weights: Any) -> tuple[tuple[str, float], ...] | None:
    if weights is None:
        return None
    return tuple(sorted(by_name(problem.objectives, problem.weight_vector(weights) + 0.0).items()))
