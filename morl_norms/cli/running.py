"""What all commands share: loading the problem, printing the result, and the exit status."""

import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from functools import wraps
from typing import Any

import click

import morl_norms
from morl_norms.cli.compiling import shared_compilation
from morl_norms.cli.interrupts import safe_interrupts
from morl_norms.cli.status import status_line
from morl_norms.errors import InputError
from morl_norms.result import Result

Command = Callable[..., Result]
ORDER: dict[str, Any] = {"metavar": "A,B,...", "help": "Another priority order, highest first."}


class BadInput(click.ClickException):
    exit_code = 2


def command(function: Command) -> click.Command:
    """Make a command of a function that returns a result."""

    @wraps(function)
    def run(as_json: bool, **options: Any) -> None:
        try:
            # Whatever an environment prints must not end up in the answer.
            with redirect_stdout(sys.stderr):
                result = function(**options)
        except InputError as error:
            raise BadInput(str(error)) from error
        except MemoryError as error:
            raise BadInput(
                "the problem does not fit in this machine's memory; shorten its horizon and deadlines, "
                "or use fewer norms that need a memory"
            ) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(130)  # click's own status would be 1, which means no
        text = json.dumps(result.to_dict(), allow_nan=False) if as_json else str(result)
        encoding = sys.stdout.encoding or "utf-8"
        click.echo(text.encode(encoding, "replace").decode(encoding))
        sys.exit(0 if result.ok else 1)

    made = click.command(run)
    made.params.append(
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object, unrounded.")
    )
    return made


def working() -> AbstractContextManager[Any]:
    """Show progress in the block, and catch signals until the command ends.

    A result is then printed before a signal sets the exit status.
    """
    click.get_current_context().with_resource(safe_interrupts())
    click.get_current_context().with_resource(shared_compilation())
    return status_line()


def problem_command(function: Command) -> click.Command:
    """Make a command of a function that takes a loaded problem first."""

    @wraps(function)
    def on_problem(problem: str, order: str | None, **options: Any) -> Result:
        with working():
            loaded = morl_norms.load(problem)
            if order is not None:
                loaded = loaded.reordered(order)
            return function(loaded, **options)

    made = command(on_problem)
    made.params.insert(0, click.Argument(["problem"]))
    made.params.insert(-1, click.Option(["--order"], **ORDER))
    return made
