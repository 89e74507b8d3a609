"""What the parts of the reproduction share: their result, and the optimal agent under given weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from morl_norms import Problem
from morl_norms.planning.solver import solve
from morl_norms.product.episode import Episode, episode
from morl_norms.reporting.layout import Cell, Table, shown
from morl_norms.reporting.plots.canvas import Drawing


@dataclass(frozen=True)
class Part:
    title: str
    table: Table | None
    agrees: bool = True
    """Whether what was measured bears out what was published."""
    figures: dict[str, Drawing] = field(default_factory=dict)
    remark: str = ""

    def markdown(self) -> str:
        lines = [f"## {self.title}", ""]
        if table := self.table:
            rows: list[Sequence[Cell]] = [table.header, ["---"] * len(table.header), *table.rows]
            lines += [*(f"| {' | '.join(map(shown, row))} |" for row in rows), ""]
        return "\n".join(lines + [self.remark, ""] * bool(self.remark))


def optimal_episode(problem: Problem, weights: dict[str, float]) -> Episode:
    """An episode of an optimal policy, which is its only one where nothing is left to chance."""
    mix = np.append(1.0, problem.weight_vector(weights))
    return episode(problem.product, solve(problem.product.model, mix, problem.discount).policy)


def yes_no(answer: bool | None) -> str:
    return "undecided" if answer is None else "yes" if answer else "no"
