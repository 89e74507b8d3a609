"""``morl-norms train`` and ``morl-norms evaluate``."""

from typing import Any

import click

import morl_norms
from morl_norms.cli import options
from morl_norms.cli.running import problem_command
from morl_norms.result import Result


@problem_command
@click.option(
    "--learner",
    type=click.Choice(["lexicographic", "scalarised", "dqn", "ppo"]),
    help="By default lexicographic, or scalarised if --weights or --margin is given. dqn and ppo are deep.",
)
@options.penalties("The penalties. By default the minimal ones, and a deep learner searches as it trains.")
@options.margin
@options.budgets
@options.steps
@options.seed
@click.option("--out", metavar="FILE", help="Save the policy here.")
@click.option("--episodes", type=int, help="Evaluate in this many episodes, even if there is a model.")
@options.plot("the learning curves")
@options.experience
@click.option("--live", is_flag=True, help="Step the environment, even if it has a model to draw steps from.")
@click.option(
    "--replay/--no-replay", default=True, help="Replay all experience, or learn from each step once."
)
@click.option(
    "--counterfactual/--no-counterfactual",
    default=True,
    help="Whether each step also teaches the monitor states that it did not happen in.",
)
@options.checkpoint
@options.rounds
@options.shield("Explore under the problem's shield, without replay.")
def train(problem: morl_norms.Problem, **given: Any) -> Result:
    """Learn a compliant policy. Ctrl-C stops and keeps what was learned."""
    return morl_norms.train(problem, **given)


@problem_command
@click.argument("policy")
@click.option("--episodes", type=int, help="Sample this many episodes, even if there is a model.")
@click.option("--longest", type=int, metavar="STEPS", help="Truncate sampled episodes here.")
@click.option(
    "--observes",
    type=click.Choice(["environment", "product"]),
    default="environment",
    help="Whose observations a function takes.",
)
@click.option("--deterministic", is_flag=True, help="A function's action depends on its observation alone.")
@options.shield("Compare it with and without the problem's shield.")
@options.budgets
@options.seed
def evaluate(problem: morl_norms.Problem, **given: Any) -> Result:
    """Give the task value and the violations of POLICY.

    It is a saved policy, file.py:function, or a model of Stable-Baselines3. Loading such a model runs the
    code in it, so give only files that you trust.
    """
    return morl_norms.evaluate(problem, **given)
