"""python -m analysis.benchmark [--quick] [PART ...]

Prints Markdown tables. It stops with an error where a peer's answer differs from ours.
"""

import argparse
import os
import platform
from importlib.metadata import version

from analysis.benchmark import (
    chance,
    commands,
    conjunctions,
    formulas,
    learning,
    logs,
    planning,
    scale,
    shields,
)

PARTS = [
    *(planning.solves, planning.weights, planning.fronts),
    *(chance.survey, chance.enumeration),
    *(learning.rates, learning.live_step, learning.sample_cost),
    *(formulas.formulas, conjunctions.conjunctions),
    *(commands.startup, commands.cases, commands.commands, scale.scale),
    *(logs.logs, shields.shields),
]


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--quick", action="store_true", help="one small input for each part")
    given = parser.parse_args()
    for name in set(given.parts) - set(parts):
        parser.error(f"there is no part {name!r}; choose from {', '.join(parts)}")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "gymnasium"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}")
    for name in given.parts or parts:
        parts[name](given.quick)


if __name__ == "__main__":
    main()
