"""Tables as CSV files, in which text stays text."""

import csv
from collections.abc import Iterable
from typing import Any

from morl_norms.files import PathLike, replacing
from morl_norms.tradeoffs.deep.front import LearnedFront
from morl_norms.tradeoffs.fronts.pareto import Pareto


def write_front(front: Pareto | LearnedFront, path: PathLike) -> None:
    """A row for each point, with unrounded numbers."""
    write_rows(_of_points(front) if isinstance(front, Pareto) else _of_agents(front), path)


def _of_agents(front: LearnedFront) -> list[list[Any]]:
    values = ["task", *(f"violations of {name}" for name in front.norms)]
    header = [*values, *(f"{end} {value}" for value in values for end in ("least", "most"))]
    header += [f"{what} of {name}" for what in ("budget", "weight") for name in front.norms]
    rows = [
        [
            *(agent.task, *agent.violations.values()),
            *(end for interval in agent.intervals.values() for end in interval),
            *((agent.at_most or {}).get(name) for name in front.norms),
            *(*agent.weights.values(), agent in front.points),
        ]
        for agent in front.agents
    ]
    return [[*header, "on the front"], *rows]


def _of_points(front: Pareto) -> list[list[Any]]:
    weighted = front.norms if len(front.tasks) == 1 else (*front.tasks, *front.norms)
    sharing = next((point.by_norm for point in front.points), None) or ()
    header = [
        *front.tasks,
        *front.norms,
        *(f"violations of {name}" for name in (*front.norms, *sharing)),
        *(f"weight of {name}" for name in weighted),
        *("kind of point", "policy complies", "weights are safe", "status of front"),
    ]
    rows = [
        [
            *point.value.values(),
            *point.violations.values(),
            *(point.by_norm or {}).values(),
            *(point.weights[name] if point.weights else None for name in weighted),
            *(point.kind, point.complies, point.safe, front.status),
        ]
        for point in front.points
    ]
    return [header, *rows]


def write_rows(rows: Iterable[Iterable[Any]], path: PathLike) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
