"""``morl-norms examples``."""

import click

import morl_norms
from morl_norms.cli.running import command
from morl_norms.result import Result


@command
@click.argument("name", required=False)
@click.option("--out", default=".", metavar="PATH", help="The folder, or the .toml file, to copy it to.")
def examples(name: str | None, out: str) -> Result:
    """List the bundled examples, or copy the one named."""
    return morl_norms.examples(name, out)
