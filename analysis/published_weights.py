"""The weights that Neufeld, Ciabattoni and Tulcan publish (IJCAI 2025), from our front and their program.

Their linear program takes the weights of least sum under which the compliant vertex beats every vertex of
higher task value by ε. The maps are the authors' own and are not part of this project, so name the folder
that holds ``cases/published-*.toml`` and the maps that those name:

    python analysis/published_weights.py FOLDER
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

import morl_norms
from morl_norms.reporting.layout import Table, as_text
from morl_norms.tradeoffs.fronts.pareto import Pareto

# For each case: ε, and the number of vertices and the weights that the authors' code gives.
PUBLISHED = {
    "pacifist": (2.0, 5, {"negotiate": 67.690020, "avoid_danger": 2.818306}),
    "logging": (0.1, 4, {"no_logging": 88.023396}),
}
LAST_DIGIT = 1e-6


def their_program(front: Pareto, epsilon: float) -> dict[str, float]:
    values = np.array([list(vertex.value.values()) for vertex in front.vertices])
    compliant = values[[vertex.complies for vertex in front.vertices]][-1]
    leads = values[values[:, 0] > compliant[0]] - compliant
    weights = linprog(np.ones(len(front.norms)), -leads[:, 1:], -leads[:, 0] - epsilon).x
    return dict(zip(front.norms, weights.tolist(), strict=True))


def main(folder: Path) -> bool:
    """Print the comparison, and say whether all figures agree."""
    rows, agree = [], True
    for case, (epsilon, n_vertices, published) in PUBLISHED.items():
        problem = morl_norms.load(folder / "cases" / f"published-{case}.toml")
        front = morl_norms.pareto(problem, convex_only=True)
        ours = their_program(front, epsilon)
        safe = "yes" if morl_norms.verify(problem, ours).safe else "no"
        agree &= len(front.vertices) == n_vertices
        for norm, weight in published.items():
            agree &= abs(ours[norm] - weight) <= LAST_DIGIT
            vertices = f"{len(front.vertices)} ({n_vertices})"
            rows.append([case, epsilon, vertices, norm, f"{ours[norm]:.6f}", f"{weight:.6f}", safe])
    header = ["case", "ε", "vertices (published)", "norm", "from our front", "published", "safe"]
    print(as_text([Table(header, rows), "All figures agree." if agree else "Some figures differ."]))
    return agree


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("MORL_NORMS_PUBLISHED"))
    if (given := parser.parse_args().folder) is None:
        parser.error("name the folder with the published cases, here or in MORL_NORMS_PUBLISHED")
    try:
        sys.exit(0 if main(given) else 1)
    except morl_norms.InputError as error:
        parser.error(str(error))
