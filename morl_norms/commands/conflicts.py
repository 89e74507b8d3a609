"""Which norms cannot be kept together."""

from collections.abc import Mapping
from dataclasses import replace

from morl_norms.checks import optional_whole
from morl_norms.commands.arguments import configured, of_one_agent
from morl_norms.commands.outputs import check_outputs
from morl_norms.files import PathLike
from morl_norms.learning.samples.gathering import Sampling, Source
from morl_norms.problem import Problem
from morl_norms.tradeoffs.conflicts.result import Conflicts
from morl_norms.tradeoffs.conflicts.study import MAX_SOLVES, plan_conflicts


def conflicts(
    problem: Problem,
    *,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    max_solves: int | None = None,
    plot: PathLike | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: Source = None,
) -> Conflicts:
    """The minimal sets of norms that cannot be kept together, and who gives way under each priority order.

    ``max_solves`` limits the search through the orders, and ``plot`` is a file to draw their outcomes in. The
    other keywords are as for ``weights``.

    Examples:
        >>> import morl_norms
        >>> morl_norms.conflicts(morl_norms.load("dilemma")).conflicts
        [['bring_wood', 'no_logging'], ['bring_wood', 'avoid_danger']]
    """
    problem = of_one_agent(configured(problem, at_most, guarantee=guarantee, slack=slack))
    most = optional_whole("max_solves", max_solves) or MAX_SOLVES
    check_outputs(problem, plot=plot, experience=experience)
    estimate = Sampling(method, steps, seed, experience).estimate(problem)
    found = plan_conflicts(estimate, most)
    found = replace(found, diagnoses=(*found.diagnoses, *estimate.diagnoses(found.status)))
    if plot is not None and found.groups:
        from morl_norms.reporting import plots

        plots.save(plots.plot_orders(found), plot)
    return found
