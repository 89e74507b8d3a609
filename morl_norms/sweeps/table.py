"""The answer of ``sweep``: a tidy table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from morl_norms.files import PathLike
from morl_norms.reporting.spreadsheet import write_rows
from morl_norms.result import Result


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """The result of ``sweep``: a table of training runs."""

    rows: Sequence[dict[str, Any]]
    """A dictionary for each run, or each run and agent. ``pandas.DataFrame(rows)`` takes them."""
    runs: int
    """How many runs were asked for."""
    reused: int
    """How many had finished earlier, and were not run again."""
    failed: int
    """How many ended in an error."""
    folder: PathLike | None = None
    """Where finished runs are kept."""
    out: PathLike | None = None
    """The CSV file that was written."""

    @property
    def columns(self) -> list[str]:
        """The keys of each row."""
        return list(self.rows[0])

    @property
    def ok(self) -> bool:
        """Whether no run failed."""
        return not self.failed

    def save(self, path: PathLike) -> None:
        """Write the table as CSV, with unrounded numbers."""
        write_rows([self.columns, *(row.values() for row in self.rows)], path)
