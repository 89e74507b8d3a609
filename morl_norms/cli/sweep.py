"""``morl-norms sweep``."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

import click

import morl_norms
from morl_norms.cli import options
from morl_norms.cli.running import problem_command
from morl_norms.files import is_stream
from morl_norms.result import Result

_FOLDER = "morl-norms.runs"


def _seeds(ctx: click.Context, param: click.Parameter, text: str) -> Iterable[int]:
    if re.fullmatch(r"\s*[0-9]{1,19}\s*", text):
        return range(int(text))
    ranges = []
    for part in filter(str.strip, text.split(",")):
        ends = re.fullmatch(r"\s*([0-9]{1,19})\s*(?:-\s*([0-9]{1,19})\s*)?", part)
        if not ends or int(ends[2] or ends[1]) < int(ends[1]):
            raise click.BadParameter(f"expected a count such as 5, or seeds such as 0-4,9, got {text!r}")
        ranges.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return itertools.chain(*ranges)


@problem_command
@click.option("--seeds", default="5", callback=_seeds, help="How many (5), or which: 0-4,9.")
@click.option(
    "--weights",
    metavar="A=1:10:100,B=5",
    multiple=True,
    callback=options.named(lambda text: [float(number) for number in text.split(":")], "NUMBER:NUMBER:..."),
    help="The values to try for each norm, in all combinations.",
)
@click.option(
    "--orders", metavar="A,B,...|all", multiple=True, help="A priority order to try. May be repeated."
)
@click.option("--learner", help="As for train.")
@options.margin
@options.budgets
@options.steps
@click.option("--jobs", type=int, help="How many runs go on at once. By default, one on each core.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
@click.option("--out", metavar="FILE", help="Write the table here, as CSV.")
@click.option("--folder", help=f"Keep finished runs here. By default FILE.runs, or {_FOLDER}.")
@click.option("--max-runs", type=int, default=100_000, help="Refuse a sweep with more runs than this.")
def sweep(problem: morl_norms.Problem, orders: tuple[str, ...], folder: str | None, **given: Any) -> Result:
    """Train for every seed, weighting and priority order. Run it again to go on after an interruption."""
    return morl_norms.sweep(
        problem,
        orders="all" if orders == ("all",) else orders or None,
        folder=folder or (None if given["out"] and not is_stream(given["out"]) else _FOLDER),
        **given,
    )
