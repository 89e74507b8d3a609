"""``morl-norms weights`` and ``morl-norms verify``."""

from typing import Any

import click

import morl_norms
from morl_norms.cli import options
from morl_norms.cli.running import problem_command
from morl_norms.result import Result


@problem_command
@options.budgets
@options.margin
@click.option("--out", metavar="FILE", help="Save the answer here, for --weights FILE.")
@options.plot("the map of weights")
@options.learning
@options.episodes
@options.deep_learner("Train one agent under weights that follow its violations")
@options.checkpoint
@options.policies
def weights(problem: morl_norms.Problem, **given: Any) -> Result:
    """Find the smallest penalties under which every optimal agent complies."""
    return morl_norms.weights(problem, **given)


@problem_command
@options.penalties("A penalty for each norm.", required=True)
@options.plot("the counterexample")
@options.margin
@options.budgets
@options.learning
@options.episodes
@options.deep_learner("Train one agent under these weights and judge it")
@options.checkpoint
@options.policies
def verify(problem: morl_norms.Problem, **given: Any) -> Result:
    """Check given penalties, and show how they fail if they do."""
    return morl_norms.verify(problem, **given)
