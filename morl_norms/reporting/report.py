"""The answer of ``report``: all that is known of a problem, as a page and as figures."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.files import PathLike
from morl_norms.planning.model import Floats
from morl_norms.product.episode import Episode, episode
from morl_norms.reporting import plots
from morl_norms.reporting.plots.canvas import Drawing
from morl_norms.result import Result
from morl_norms.tradeoffs.conflicts.result import Conflicts
from morl_norms.tradeoffs.fronts.space import WeightSpace


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    space: WeightSpace
    conflicts: Conflicts

    @cached_property
    def episodes(self) -> dict[str, Episode]:
        """The compliant agent's and the unconstrained one's, by title."""
        space, criterion = self.space, self.space.criterion
        if not space.front.ok:
            return {}

        def optimal(weights: Floats) -> Episode:
            return episode(space.estimate.product, criterion.solve(weights).policy)

        if space.minimal is not None:
            first = {"With the minimal weights": optimal(space.minimal)}
        elif len(criterion.infinite):
            first = {"With the closest weights": optimal(space.focus)}
        else:
            first = {"The best that complies": episode(space.estimate.product, criterion.best_compliant)}
        return first | {"Without norms": optimal(np.zeros(len(space.focus)))}

    def figures(self) -> dict[str, Callable[[], Drawing]]:
        """What there is to draw, by the name that its file gets."""
        space, problem = self.space, self.space.problem
        figures: dict[str, Callable[[], Drawing]] = {}
        if space.front.ok:
            figures["front"] = partial(plots.plot_front, space.front)
            figures["weights"] = partial(plots.plot_weight_map, space)
            for number, name in enumerate(problem.objectives, 1):
                figures[f"threshold-{_slug(number, name)}"] = partial(plots.plot_threshold, space, norm=name)
            figures["episodes"] = partial(plots.plot_episodes, self.episodes, problem.env)
        if self.conflicts.conflicts:
            figures["orders"] = partial(plots.plot_orders, self.conflicts)
        for number, (name, monitor) in enumerate(problem.rulebook.monitors.items(), 1):
            figures[f"monitor-{_slug(number, name)}"] = partial(plots.plot_monitor, monitor)
        return figures

    def save_figures(self, path: PathLike) -> list[Path]:
        """Write ``NAME-front.pdf`` and so on, given ``NAME.pdf``."""
        files = {
            Path(path).with_stem(f"{Path(path).stem}-{name}"): draw for name, draw in self.figures().items()
        }
        for file, draw in files.items():
            plots.save(draw(), file)
        return list(files)


def _slug(number: int, name: str) -> str:
    """Part of a file's name that is safe everywhere. The number keeps names apart that differ in little."""
    return f"{number}-{re.sub(r'[^A-Za-z0-9_]+', '-', name)[:40]}".rstrip("-")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """The answer of ``report``."""

    findings: Findings
    """The weights, the front and the conflicts that the page shows."""
    html: str
    """The whole page, which needs no other file."""
    out: Path | None
    """Where the page was written."""
    figures: list[Path]
    """The figures that were written to files of their own."""

    def to_dict(self) -> dict[str, Any]:
        space = self.findings.space
        return {
            "status": "exact" if space.estimate.exact else "estimated",
            "out": self.out and str(self.out),
            "figures": list(map(str, self.figures)),
            "weights": space.weights.to_dict(),
            "pareto": space.front.to_dict(),
            "conflicts": self.findings.conflicts.to_dict(),
        }
