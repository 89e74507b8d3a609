"""Telling the person who waits what is going on, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from morl_norms.progress import listening


@contextmanager
def status_line() -> Iterator[None]:
    """On a terminal, show the progress of the work inside the block and announce any compilation."""
    if not sys.stderr.isatty():
        yield
        return
    from numba.core import event
    from rich import console, progress

    columns = progress.SpinnerColumn("line"), progress.TextColumn("{task.description}", markup=False)
    bar = progress.Progress(
        *columns,
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
    )
    line = bar.add_task("Working", total=None)

    def show(stage: str, done: float, total: float | None) -> None:
        bar.tasks[0].total = total
        bar.update(line, description=stage if total or not done else f"{stage}: {done:,.0f}", completed=done)

    class Compilation(event.Listener):
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                click.echo("Compiling for this machine. This happens only once.", file=sys.stderr)
            self.announced = True

        def on_end(self, _: object) -> None:
            pass

    with bar, listening(show), event.install_listener("numba:compile", Compilation()):
        yield
