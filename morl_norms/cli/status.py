"""Telling the person who waits what is going on, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from morl_norms.progress import listening


@contextmanager
def status_line() -> Iterator[None]:
    """On a terminal, show the progress of the work inside the block."""
    if not sys.stderr.isatty():
        yield
        return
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

    with bar, listening(show):
        yield
