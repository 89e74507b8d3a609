"""``morl-norms monitor``."""

from typing import Any

import click

import morl_norms
from morl_norms.cli import options
from morl_norms.cli.running import problem_command
from morl_norms.result import Result


@problem_command
@click.argument("log", required=False)
@click.option("--norm", metavar="NAME", help="Only this norm, or the task machine as 'task'.")
@click.option(
    "--ignore", metavar="A,B,...", multiple=True, help="Columns of the log that have no bearing on the norms."
)
@click.option("--dot", metavar="FILE", help="Write the state diagrams for Graphviz.")
@options.plot("the state diagrams")
@click.option("--states", type=int, help="How many states to show.  [default: 50, and 6 in a picture]")
@options.budgets
def monitor(problem: morl_norms.Problem, ignore: tuple[str, ...], **given: Any) -> Result:
    """Show the norms' automata, or list each violation in a LOG of episodes.

    LOG is JSON lines or CSV, with a row for each step: its labels, action and events by name, or its obs,
    action and next_obs; and terminated or truncated. The exit status is 1 if a norm is violated.
    """
    return morl_norms.monitor(problem, ignore=",".join(ignore) or (), **given)
