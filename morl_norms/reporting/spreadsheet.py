"""A front as a CSV file."""

import csv
import os

from morl_norms.files import replacing
from morl_norms.tradeoffs.pareto import Pareto


def write_front(front: Pareto, path: str | os.PathLike[str]) -> None:
    """A row for each point, with unrounded numbers."""
    weighted = front.norms if len(front.tasks) == 1 else (*front.tasks, *front.norms)
    header = [
        *front.tasks,
        *front.norms,
        *(f"violations of {name}" for name in front.norms),
        *(f"weight of {name}" for name in weighted),
        *("kind of point", "policy complies", "weights are safe", "status of front"),
    ]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(map(inert, header))
        for point in front.points:
            weights = [point.weights[name] if point.weights else None for name in weighted]
            verdicts = point.kind, point.complies, point.safe, front.status
            sheet.writerow([*point.value.values(), *point.violations.values(), *weights, *verdicts])


def inert(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
