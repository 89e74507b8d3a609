"""python -m analysis.benchmark [--quick] [--models FOLDER] [PART ...]

Prints Markdown tables. It stops with an error where a peer's answer differs from ours.
"""

import argparse
import os
import platform
from importlib.metadata import version
from pathlib import Path

from analysis.benchmark import (
    chance,
    commands,
    conjunctions,
    formulas,
    learning,
    logs,
    planning,
    public,
    scale,
    shields,
)

PARTS = [
    *(planning.solves, planning.weights, planning.fronts),
    *(chance.survey, chance.enumeration),
    *(learning.rates, learning.live_step, learning.sample_cost, learning.large_learning),
    *(formulas.formulas, conjunctions.conjunctions),
    *(commands.startup, commands.cases, commands.commands, scale.scale, scale.refusals),
    *(logs.logs, shields.shields),
]
ON_PUBLIC_MODELS = [public.public, public.held_out]


def main():
    parts = {part.__name__: part for part in (*ON_PUBLIC_MODELS, *PARTS)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--quick", action="store_true", help="one small input for each part")
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="where the public models are")
    given = parser.parse_args()
    for name in set(given.parts) - set(parts):
        parser.error(f"there is no part {name!r}; choose from {', '.join(parts)}")
    chosen = [parts[name] for name in given.parts] or (list(parts.values()) if given.models else PARTS)
    if set(chosen) & set(ON_PUBLIC_MODELS) and not (given.models and any(given.models.glob("*.npz"))):
        parser.error("the public models need --models, a folder with .npz files")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "gymnasium"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}")
    for part in chosen:
        if part in ON_PUBLIC_MODELS:
            part(given.quick, given.models)
        else:
            part(given.quick)


if __name__ == "__main__":
    main()
