"""``morl-norms pareto``, ``conflicts`` and ``report``."""

from typing import Any

import click

import morl_norms
from morl_norms.cli import options
from morl_norms.cli.running import problem_command
from morl_norms.result import Result


@problem_command
@options.plot("the front")
@click.option("--csv", metavar="FILE", help="Write every point to a CSV file.")
@click.option("--convex-only", is_flag=True, help="Leave out the points that no weights single out.")
@click.option("--max-points", type=int, help="Past this many points, approximate the front.  [default: 500]")
@click.option("--tolerance", type=float, help="Stop once the error is this share of each objective's range.")
@options.named_numbers("--reference", "The hypervolume's reference point: a value for each objective.")
@options.budgets
@options.learning
@options.deep_learner("Train --max-points agents (6) towards different budgets")
@options.episodes
@click.option("--jobs", type=int, help="How many of those train at once.  [default: one on each core]")
def pareto(problem: morl_norms.Problem, **given: Any) -> Result:
    """List the best trade-offs between the task and the norms, with weights that produce them."""
    return morl_norms.pareto(problem, **given)


@problem_command
@options.plot("the outcomes of the orders")
@click.option("--max-solves", type=int, help="The most solves to spend on the orders.  [default: 20000]")
@options.budgets
@options.learning
def conflicts(problem: morl_norms.Problem, **given: Any) -> Result:
    """Find the norms that cannot be kept together, and who gives way under each order."""
    return morl_norms.conflicts(problem, **given)


@problem_command
@click.option(
    "--out", metavar="FILE.html", help="The page to write.  [default: report.html, unless --plot is given]"
)
@click.option(
    "--plot", metavar="NAME.pdf", help="Write the figures, as NAME-front.pdf and so on; or PNG or SVG."
)
@options.budgets
@options.margin
@options.learning
def report(problem: morl_norms.Problem, out: str | None, plot: str | None, **given: Any) -> Result:
    """Write one HTML page, which works offline, on the norms, weights, front and conflicts."""
    out = "report.html" if out is None and plot is None else out
    return morl_norms.report(problem, out, plot=plot, **given)
