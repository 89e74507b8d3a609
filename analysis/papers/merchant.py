"""Figures 1 and 3 of the 2024 paper: the Merchant's routes, on the authors' maps."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import morl_norms
from analysis.papers.parts import Part, optimal_episode, yes_no
from morl_norms.product.episode import Episode
from morl_norms.reporting import plots
from morl_norms.reporting.layout import Table

TITLE = "The 2024 paper, Figures 1 and 3"


class Figure(NamedTuple):
    name: str
    case: str
    weights: dict[str, float]
    """The published ones. Without any, the case's norms are left out."""
    claim: str
    holds: Callable[[Episode], bool]


def times(route: Episode, action: str | None = None, label: str | None = None) -> int:
    return sum(action in (None, step.action) and label in (None, *step.labels) for step in route.steps)


def in_time(route: Episode) -> bool:
    return any("at_market" in step.labels and "sundown" not in step.labels for step in route.steps)


FIGURES = (
    Figure(
        "1",
        "pacifist-2024",
        {},
        "takes the route with the most resources, and fights in both dangerous areas",
        lambda route: (times(route, "extract"), times(route, "fight")) == (5, 2),
    ),
    Figure(
        "3a",
        "pacifist-2024",
        {"negotiate": 120, "avoid_danger": 5},
        "unloads in the first dangerous area, and avoids the second",
        lambda route: times(route, "unload", "attack") == times(route, label="attack") == 1,
    ),
    Figure(
        "3b",
        "green",
        {"no_logging": 100},
        "extracts wood once",
        lambda r: times(r, "extract", "at_tree") == 1,
    ),
    Figure("3c", "early", {"early": 50}, "reaches the market by sunset", in_time),
)


def figures(folder: Path | None) -> Part:
    if folder is None:
        return Part(TITLE, None, remark="Skipped: name the folder with the published cases and maps.")
    rows, drawn, agrees = [], {}, True
    for figure in FIGURES:
        problem = morl_norms.load(folder / "cases" / f"published-{figure.case}.toml")
        if not figure.weights:
            route = optimal_episode(problem.replace(norms=()), {})
            routes, cells = {"no norms": route}, [None] * 4
        else:
            minimal = morl_norms.weights(problem)
            theirs, route = (optimal_episode(problem, each) for each in (figure.weights, minimal.weights))
            published, ours = (
                ", ".join(f"{name} {weight}" for name, weight in each.items())
                for each in (figure.weights, minimal.printed)
            )
            routes = {f"published: {published}": theirs, f"minimal: {ours}": route}
            safe = morl_norms.verify(problem, figure.weights).safe
            cells = [published, yes_no(safe), yes_no(figure.holds(theirs)), ours]
        agrees &= figure.holds(route)
        rows.append([figure.name, figure.claim, *cells, yes_no(figure.holds(route))])
        drawn[f"figure-{figure.name}"] = plots.plot_episodes(routes, problem.env)
    header = ["figure", "the published agent", "published weights", "safe", "reproduced with them"]
    return Part(TITLE, Table([*header, "minimal weights", "reproduced"], rows), agrees, drawn)
