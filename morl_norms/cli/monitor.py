"""``morl-norms monitor``."""

from typing import Any

import click

import morl_norms
from morl_norms.cli import options
from morl_norms.cli.running import ORDER, command, working
from morl_norms.result import Result


@command
@click.argument("problem")
@click.argument("log", required=False)
@click.option("--norm", metavar="NAME", help="Only this norm, or the task machine as 'task'.")
@click.option(
    "--columns",
    metavar="obs=A,terminated=B",
    multiple=True,
    callback=options.named(str, "KEY"),
    help="The log's own names for its fields and atoms.",
)
@click.option(
    "--ignore", metavar="A,B,...", multiple=True, help="Columns of the log that have no bearing on the norms."
)
@click.option("--dot", metavar="FILE", help="Write the state diagrams for Graphviz.")
@options.plot("the state diagrams")
@click.option("--states", type=int, help="How many states to show.  [default: 50, and 6 in a picture]")
@options.budgets
@click.option("--order", **ORDER)
def monitor(problem: str, ignore: tuple[str, ...], **given: Any) -> Result:
    """Show the norms' automata, or list each violation in a LOG of episodes.

    LOG is CSV, JSON lines, Parquet, HDF5, npz or a Minari dataset's folder. For each step it has the labels,
    action and events by name, or obs, action and next_obs; and terminated or truncated. PROBLEM needs only
    norms and atoms. The exit status is 1 if a norm is violated.
    """
    with working():
        return morl_norms.monitor(problem, ignore=",".join(ignore) or (), **given)
