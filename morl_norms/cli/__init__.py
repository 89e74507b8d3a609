"""The command line. Its modules import the library only once a command runs, so that help comes at once."""

from importlib import import_module
from pkgutil import iter_modules

import click

_COMMANDS = [
    member
    for module in iter_modules(__path__, f"{__name__}.")
    for member in vars(import_module(module.name)).values()
    if isinstance(member, click.Command)
]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="morl-norms")
def main() -> None:
    """Find the smallest penalties that make a reinforcement-learning agent obey norms.

    PROBLEM is a TOML file or the name of a bundled example. The exit status is 0 for yes, 1 for no (unsafe,
    impossible, undecided), 2 for bad input and 130 after Ctrl-C.
    """
