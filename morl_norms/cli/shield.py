"""``morl-norms shield`` and ``morl-norms export``."""

from typing import Any

import click

import morl_norms
from morl_norms.cli import options
from morl_norms.cli.running import problem_command
from morl_norms.result import Result


@problem_command
@options.budgets
@click.option("--out", metavar="FILE", help="Save the shield here.")
@options.learning
@options.episodes
def shield(problem: morl_norms.Problem, **given: Any) -> Result:
    """Work out the actions under which any controller complies."""
    return morl_norms.shield(problem, **given)


@problem_command
@click.argument("saved")
@click.option("--out", metavar="FILE", required=True, help="A .npz file, or for a deep policy also .onnx.")
@options.budgets
def export(problem: morl_norms.Problem, **given: Any) -> Result:
    """Write the policy or shield in the file SAVED for a machine that has only NumPy."""
    return morl_norms.export(problem, **given)
