"""Training over many seeds, weights and priority orders."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from morl_norms.checks import counted, optional_whole, whole
from morl_norms.commands.arguments import configured
from morl_norms.commands.outputs import check_outputs
from morl_norms.commands.train import train
from morl_norms.errors import InputError
from morl_norms.files import PathLike, is_stream
from morl_norms.learners.training import TABULAR
from morl_norms.problem import Numbers, Problem
from morl_norms.progress import announce
from morl_norms.sweeps import dask_cluster, plan, run, workers
from morl_norms.sweeps.pickled import packed
from morl_norms.sweeps.store import Rows, Store
from morl_norms.sweeps.table import Sweep

_FEW_OUTCOMES = 100_000


def _is_light(problem: plan.AnyProblem, learner: str | None, steps: Any) -> bool:
    """Whether each run learns on a small table, so that it is short and steps no simulator for long."""
    if not isinstance(problem, Problem) or learner not in (None, *TABULAR) or steps is not None:
        return False
    with suppress(InputError):  # which each run then reports
        tabled = problem.unenumerated
        return tabled.has_model and len(tabled.product.model.successor) <= _FEW_OUTCOMES
    return False


def sweep(
    problem: plan.AnyProblem,
    *,
    seeds: int | Iterable[int] = 5,
    weights: Mapping[str, Any] | Iterable[Numbers | None] | None = None,
    orders: str | Iterable[str | Sequence[str]] | None = None,
    learner: str | None = None,
    margin: float | None = None,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    steps: int | None = None,
    jobs: int | None = None,
    cluster: Any = None,
    out: PathLike | None = None,
    folder: PathLike | None = None,
    max_runs: int = plan.MAX_RUNS,
) -> Sweep:
    """Call ``train`` for every combination of a priority order, weights and a seed.

    Args:
        seeds: How many, counted from 0, or a list of them.
        weights: A list of weightings, or a mapping from each norm to the values whose combinations to try.
        orders: A list of priority orders, or ``"all"``.
        jobs: How many runs go on at once; by default one on each core, or on each of the cluster's threads.
        cluster: A Dask scheduler's address, or a ``Client``.
        out: The CSV file to write.
        folder: Where finished runs are kept and looked for; by default ``out`` with ``.runs`` added.

    Examples:
        >>> import morl_norms
        >>> table = morl_norms.sweep(morl_norms.load("cliff"), seeds=1, weights={"keep_back": [0, 5]}, jobs=1)
        >>> [row["violations of keep_back"] for row in table.rows]
        [10.0, 0.0]
    """
    problem = configured(problem, at_most, slack=slack)
    runs = plan.runs(problem, seeds, weights, orders, whole("max_runs", max_runs))
    jobs = optional_whole("jobs", jobs)
    settings = {
        "learner": learner,
        "margin": margin,
        "guarantee": guarantee,
        "steps": counted("steps", steps),
    }
    if folder is None and isinstance(out, str | os.PathLike) and not is_stream(out):
        folder = f"{os.fspath(out)}.runs"
    if not isinstance(folder, str | os.PathLike | None):
        raise InputError(f"folder must be a path, got {folder!r}")
    check_outputs(problem, out=out, folder=None if folder is None else Path(folder, "run.json"))

    pickled = packed(problem)
    fingerprint = run.fingerprinted(pickled)
    store = None if folder is None else Store(Path(folder).expanduser(), f"{fingerprint} {settings!r}")
    found: dict[plan.Run, Rows | str] = {each: kept for each in runs if store and (kept := store.find(each))}
    reused, left = len(found), [each for each in runs if each not in found]
    if left:
        announce("Sweeping", reused, len(runs))
        calls = [partial(run.outcome, train, pickled, fingerprint, each, settings) for each in left]
        if cluster is not None:
            results = dask_cluster.completed(calls, jobs, cluster)
        elif jobs is None and _is_light(problem, learner, settings["steps"]):
            results = workers.completed_here_first(calls)
        else:
            results = workers.completed(calls, jobs)
        with closing(results):
            for number, measured in results:
                if store and isinstance(measured, list):
                    store.keep(left[number], measured)
                found[left[number]] = measured or workers.LOST
                announce("Sweeping", len(found), len(runs))

    errors = [each for each in found.values() if isinstance(each, str)]
    if len(errors) == len(runs):
        raise InputError(f"every run failed: {found[runs[0]]}")
    rows = [row for each in runs for row in run.rows(problem, each, found[each])]
    table = Sweep(rows, len(runs), reused, len(errors), folder, out)
    if out is not None:
        table.save(out)
    return table
