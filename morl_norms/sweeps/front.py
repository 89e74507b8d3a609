"""A deep learner's front, from runs on the sweep's workers.

First come the two ends: an agent without penalties, and one that aims at no violations. The others are
trained towards budgets between those two agents' counts, and towards the problem's own.
"""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.problem import Problem
from morl_norms.progress import announce
from morl_norms.result import by_name, diagnosis
from morl_norms.sweeps import run, workers
from morl_norms.sweeps.pickled import packed
from morl_norms.sweeps.plan import Run
from morl_norms.tradeoffs.deep.front import LearnedFront, LearnedPoint, budgets_between

POINTS = 6


def learned_front(
    train: Callable[..., Any],
    problem: Problem,
    points: int,
    seed: int,
    jobs: int | None,
    given: Mapping[str, Any],
) -> LearnedFront:
    """``given`` has the keywords of ``train``, among them ``learner`` and ``episodes``."""
    names, pickled, none = problem.objectives, packed(problem), dict.fromkeys(problem.objectives, 0.0)
    fingerprint = run.fingerprinted(pickled)
    found: list[LearnedPoint] = []
    errors, steps = [], []

    def towards(*budgets: dict[str, float] | None) -> None:
        with TemporaryDirectory() as folder:
            calls = []
            for number, at_most in enumerate(budgets):
                own = Run(names, None if at_most else tuple(none.items()), seed)
                settings = {**given, "at_most": at_most, "slack": 0, "out": Path(folder, str(number))}
                calls.append(partial(run.outcome, train, pickled, fingerprint, own, settings))
            announce("Training agents", len(found), points)
            with closing(workers.completed(calls, jobs)) as results:
                for number, measured in results:
                    if isinstance(measured, list):
                        policy = DeepPolicy.load(Path(folder, str(number)), problem)
                        found.append(_point(measured[0], budgets[number], policy))
                        steps.append(measured[0]["steps"])
                    else:
                        errors.append(measured or workers.LOST)
                    announce("Training agents", len(found) + len(errors), points)

    remarks = []
    try:
        towards(None, none)
        if not errors:
            most, least = (
                np.array([*p.violations.values()]) for p in sorted(found, key=lambda p: bool(p.at_most))
            )
            asked = [none | problem.budgets] if any(problem.budgets.values()) and points > 2 else []
            between = [by_name(names, row) for row in budgets_between(least, most, points - 2 - len(asked))]
            towards(*asked, *(between if (most > least).any() else ()))
    except KeyboardInterrupt:
        if not found:
            raise
        remarks.append(diagnosis("agents_missing", cause="the run was interrupted"))
    if not found:
        raise InputError(errors[0])
    remarks += [diagnosis("agents_missing", cause=error) for error in dict.fromkeys(errors)]
    return LearnedFront(
        given["learner"],
        names,
        sorted(found, key=lambda point: (point.task, repr(point.at_most))),
        sum(steps),
        given["episodes"],
        diagnoses=tuple(remarks),
    )


def _point(row: Mapping[str, Any], at_most: dict[str, float] | None, policy: DeepPolicy) -> LearnedPoint:
    names = policy.problem.objectives
    cells = {name: [row[column] for column in run.value_columns(name)] for name in ("task", *names)}
    return LearnedPoint(
        row["task"],
        {name: cells[name][0] for name in names},
        {name: (low, high) for name, (_, low, high) in cells.items()},
        at_most,
        {name: row[f"weight of {name}"] for name in names},
        policy,
    )
