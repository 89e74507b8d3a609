"""The trade-offs between the task and the norms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from morl_norms.checks import named_numbers, optional_whole, real, whole
from morl_norms.commands.arguments import configured, of_one_agent, only_for
from morl_norms.commands.outputs import check_outputs
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.policies.episodes import EPISODES
from morl_norms.learning.samples.gathering import Sampling, Source
from morl_norms.problem import Numbers, Problem
from morl_norms.reporting.spreadsheet import write_front
from morl_norms.tradeoffs.deep.front import LearnedFront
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
    learner: str | None = None,
    episodes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> Pareto | LearnedFront:
    """The convex front of discounted values and, for a deterministic model, the whole Pareto front.

    The front is approximated, with a stated error, past ``max_points`` or once the error is within
    ``tolerance`` of each objective's range. ``reference`` is the hypervolume's reference point, by objective.
    ``csv`` and ``plot`` are files to write. The other keywords are as for ``weights``.

    A deep ``learner`` instead trains ``max_points`` agents (6) for ``steps`` each, ``jobs`` at a time,
    towards different budgets, and runs each for fresh ``episodes``.

    Examples:
        >>> import morl_norms
        >>> [round(point["task"], 2) for point in morl_norms.pareto(morl_norms.load("green")).front]
        [104.11, 117.43, 131.05]
    """
    problem = of_one_agent(configured(problem, at_most, guarantee=guarantee, slack=slack))
    check_outputs(problem, csv=csv, plot=plot, experience=experience)
    sampling, most = (
        Sampling(method, steps, seed, experience, episodes),
        optional_whole("max_points", max_points),
    )
    front: Pareto | LearnedFront
    if learner is None:
        only_for("the learners dqn and ppo", episodes=episodes, settings=settings, jobs=jobs)
        front = _planned(problem, sampling, convex_only, most or MAX_POINTS, tolerance, reference)
    else:
        unused: dict[str, Any] = {
            "guarantee": guarantee,
            "slack": slack,
            "tolerance": tolerance,
            "reference": reference,
        }
        unused |= {"experience": experience, "method": None if method == "learn" else method}
        only_for("a front without a learner", convex_only=convex_only or None, **unused)
        front = _learned(problem, sampling, learner, most, settings, optional_whole("jobs", jobs))
    if csv is not None and front.points:
        write_front(front, csv)
    if plot is not None and front.points:
        from morl_norms.reporting import plots

        plots.save(plots.plot_front(front), plot)
    return front


def _planned(
    problem: Problem, sampling: Sampling, convex_only: bool, most: int, tolerance: Any, reference: Any
) -> Pareto:
    tolerance = real("tolerance", tolerance or 0, "from 0 to 1", lambda share: 0 <= share <= 1)
    names = (*problem.task_names, *problem.objectives)
    worst = None if reference is None else named_numbers("reference", reference, names)
    estimate = sampling.estimate(problem)
    front = plan_front(estimate, whole=not convex_only, max_points=most, tolerance=tolerance, reference=worst)
    return replace(front, diagnoses=(*front.diagnoses, *estimate.diagnoses(front.status)))


def _learned(
    problem: Problem, sampling: Sampling, learner: str, most: int | None, settings: Any, jobs: int | None
) -> LearnedFront:
    from morl_norms.commands.train import train
    from morl_norms.learners.deep import STEPS_TO_SEARCH, Deep
    from morl_norms.sweeps.front import POINTS, learned_front

    deep = Deep(learner, None, sampling.steps or STEPS_TO_SEARCH, sampling.seed, settings)
    problem.require_one_task()
    if not problem.objectives:
        raise InputError(f"the problem {problem.name!r} has no norm to trade the task against")
    episodes = whole("episodes", EPISODES if sampling.episodes is None else sampling.episodes, 2)
    given = {"learner": learner, "steps": deep.steps, "episodes": episodes, "settings": settings}
    points = whole("max_points", most or POINTS, 2)
    return learned_front(train, problem, points, deep.seed, jobs, given | {"guarantee": "fewest"})
