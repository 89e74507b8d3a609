"""The answer of ``sweep``: a tidy table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from morl_norms.files import PathLike
from morl_norms.reporting.spreadsheet import write_rows
from morl_norms.result import Result


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    rows: Sequence[dict[str, Any]]
    """One for each run, or each run and agent. ``pandas.DataFrame(rows)`` takes them as they are."""
    runs: int
    reused: int
    failed: int
    folder: PathLike | None = None
    out: PathLike | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0])

    @property
    def ok(self) -> bool:
        return not self.failed

    def save(self, path: PathLike) -> None:
        """Write the table as CSV, with unrounded numbers."""
        write_rows([self.columns, *(row.values() for row in self.rows)], path)
