"""Which norms cannot be kept together."""

import os

from morl_norms.commands.arguments import configured, modelled
from morl_norms.learning.gathering import Source
from morl_norms.problem import Problem
from morl_norms.product.limits import LARGEST
from morl_norms.product.settings import whole
from morl_norms.reporting.formats import picture_format
from morl_norms.tradeoffs.conflict_search import MAX_SOLVES, plan_conflicts
from morl_norms.tradeoffs.conflicts import Conflicts


def conflicts(
    problem: Problem,
    *,
    max_solves: int | None = None,
    plot: str | os.PathLike[str] | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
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
    most = MAX_SOLVES if max_solves is None else whole("max_solves", max_solves, LARGEST)
    if plot is not None:
        picture_format(plot)
    found = plan_conflicts(
        modelled(problem, method=method, steps=steps, seed=seed, experience=experience), most
    )
    if plot is not None and found.groups:
        from morl_norms.reporting import plots

        plots.save(plots.plot_orders(found), plot)
    return found
