"""The answer of ``sweep``: a tidy table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from morl_norms.files import PathLike
from morl_norms.reporting.spreadsheet import write_rows
from morl_norms.summary import Block, Result, Table, plain, several

_SHOWN = 40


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

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))

    def summary(self) -> list[Block]:
        def varies(column: str) -> bool:
            return len({row[column] for row in self.rows}) > 1

        header = [
            column
            for column in self.columns
            if column in ("seed", "task")
            or column.startswith("violations of ")
            or ((column in ("order", "agent") or column.startswith("weight of ")) and varies(column))
        ]
        blocks: list[Block] = [
            f"{several(self.runs, 'run')}: {self.runs - self.reused - self.failed:,} new, "
            f"{self.reused:,} finished earlier, {self.failed:,} failed.",
            Table(header, [[row[column] for column in header] for row in self.rows[:_SHOWN]]),
        ]
        if len(self.rows) > _SHOWN:
            blocks.append(f"The whole table has {len(self.rows):,} rows.")
        if any(row["exact"] is False for row in self.rows):
            given = ", for each agent given the others' policies" if "agent" in self.columns else ""
            blocks.append(f"Values are estimated from fresh episodes{given}. The whole table has intervals.")
        errors = dict.fromkeys(row["error"] for row in self.rows if row["error"])
        blocks += [f"Failed: {error}" for error in list(errors)[:3]]
        kept = [f"Finished runs are kept in {self.folder}."] if self.folder else []
        written = [f"Wrote {self.out}."] if self.out else []
        return [*blocks, *([" ".join(written + kept)] if written or kept else [])]
