"""The trade-offs between the task and the norms."""

from collections.abc import Mapping
from dataclasses import replace

from morl_norms.checks import named_numbers, optional_whole, real
from morl_norms.commands.arguments import configured, of_one_agent
from morl_norms.commands.outputs import check_outputs
from morl_norms.files import PathLike
from morl_norms.learning.samples.gathering import Sampling, Source
from morl_norms.problem import Numbers, Problem
from morl_norms.reporting.spreadsheet import write_front
from morl_norms.tradeoffs.fronts.pareto import Pareto
from morl_norms.tradeoffs.fronts.planning import MAX_POINTS, plan_front


def pareto(
    problem: Problem,
    *,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    convex_only: bool = False,
    max_points: int | None = None,
    tolerance: float | None = None,
    reference: Numbers | None = None,
    csv: PathLike | None = None,
    plot: PathLike | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: Source = None,
) -> Pareto:
    """The convex front of discounted values and, for a deterministic model, the whole Pareto front.

    The front is approximated, with a stated error, past ``max_points`` or once the error is within
    ``tolerance`` of each objective's range. ``reference`` is the hypervolume's reference point, by objective.
    ``csv`` and ``plot`` are files to write. The other keywords are as for ``weights``.

    >>> import morl_norms
    >>> [round(point["task"], 2) for point in morl_norms.pareto(morl_norms.load("green")).front]
    [104.11, 117.43, 131.05]
    """
    problem = of_one_agent(configured(problem, at_most, guarantee=guarantee, slack=slack))
    most = optional_whole("max_points", max_points) or MAX_POINTS
    tolerance = real("tolerance", tolerance or 0, "from 0 to 1", lambda share: 0 <= share <= 1)
    names = (*problem.task_names, *problem.objectives)
    worst = None if reference is None else named_numbers("reference", reference, names)
    check_outputs(problem, csv=csv, plot=plot, experience=experience)
    estimate = Sampling(method, steps, seed, experience).estimate(problem)
    front = plan_front(estimate, whole=not convex_only, max_points=most, tolerance=tolerance, reference=worst)
    front = replace(front, diagnoses=(*front.diagnoses, *estimate.diagnoses(front.status)))
    if csv is not None and front.ok:
        write_front(front, csv)
    if plot is not None and front.ok:
        from morl_norms.reporting import plots

        plots.save(plots.plot_front(front), plot)
    return front
