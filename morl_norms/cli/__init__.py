"""The command line. Its modules import the library only once a command runs, so that help comes at once."""

import atexit
import gc

import click

from morl_norms.cli.examples import examples
from morl_norms.cli.learning import evaluate, train
from morl_norms.cli.monitor import monitor
from morl_norms.cli.shield import export, shield
from morl_norms.cli.sweep import sweep
from morl_norms.cli.tradeoffs import conflicts, pareto, report
from morl_norms.cli.weights import verify, weights

_COMMANDS = [
    weights,
    verify,
    train,
    evaluate,
    pareto,
    conflicts,
    report,
    monitor,
    sweep,
    shield,
    export,
    examples,
]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="morl-norms")
def main() -> None:
    """Find the smallest penalties that make a reinforcement-learning agent obey norms.

    PROBLEM is a TOML file or the name of a bundled example. The exit status is 0 for yes, 1 for no (unsafe,
    impossible, undecided), 2 for bad input, 130 after Ctrl-C and 143 after SIGTERM.
    """


def run() -> None:
    """Run ``main`` as the whole program."""
    # Searching numba's and SciPy's objects for garbage, on import and again on exit, takes a quarter of a
    # short command's time. One last search still closes whatever the problem's own code left open.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    atexit.register(gc.collect)
    main(prog_name="morl-norms")
