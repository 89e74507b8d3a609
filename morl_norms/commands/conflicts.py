"""Which norms cannot be kept together."""

from morl_norms.checks import optional_whole
from morl_norms.commands.arguments import configured
from morl_norms.commands.outputs import check_outputs
from morl_norms.files import PathLike
from morl_norms.learning.gathering import Sampling, Source
from morl_norms.problem import Problem
from morl_norms.tradeoffs.conflicts.result import Conflicts
from morl_norms.tradeoffs.conflicts.search import MAX_SOLVES, plan_conflicts


def conflicts(
    problem: Problem,
    *,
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

    >>> import morl_norms
    >>> morl_norms.conflicts(morl_norms.load("dilemma")).conflicts
    [['bring_wood', 'no_logging'], ['bring_wood', 'avoid_danger']]
    """
    problem = configured(problem)
    most = optional_whole("max_solves", max_solves) or MAX_SOLVES
    check_outputs(problem, plot=plot, experience=experience)
    found = plan_conflicts(Sampling(method, steps, seed, experience).estimate(problem), most)
    if plot is not None and found.groups:
        from morl_norms.reporting import plots

        plots.save(plots.plot_orders(found), plot)
    return found
