"""Tables as CSV files, in which text stays text."""

import csv
from collections.abc import Iterable
from typing import Any

from morl_norms.files import PathLike, replacing
from morl_norms.tradeoffs.fronts.pareto import Pareto


def write_front(front: Pareto, path: PathLike) -> None:
    """A row for each point, with unrounded numbers."""
    weighted = front.norms if len(front.tasks) == 1 else (*front.tasks, *front.norms)
    header = [
        *front.tasks,
        *front.norms,
        *(f"violations of {name}" for name in front.norms),
        *(f"weight of {name}" for name in weighted),
        *("kind of point", "policy complies", "weights are safe", "status of front"),
    ]
    rows = [
        [
            *point.value.values(),
            *point.violations.values(),
            *(point.weights[name] if point.weights else None for name in weighted),
            *(point.kind, point.complies, point.safe, front.status),
        ]
        for point in front.points
    ]
    write_rows([header, *rows], path)


def write_rows(rows: Iterable[Iterable[Any]], path: PathLike) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
