"""Other people's models, from the folder given as ``--models``."""

import tempfile
from pathlib import Path
from statistics import geometric_mean

from analysis.benchmark import planning, public_models
from analysis.benchmark.measuring import goal, race_heading, row, times


def public(quick, folder):
    files = sorted(folder.glob("*.npz"))
    _races("Public models", files[-1:] if quick else files)


def held_out(quick, folder):
    with tempfile.TemporaryDirectory() as built:
        files = [Path(built, f"{name}.npz") for name in public_models.HELD_OUT][: 1 if quick else None]
        for file in files:
            public_models.build(folder / "prism", *public_models.HELD_OUT[file.stem], file)
        _races("Held-out constants", files)


def _races(title, files):
    for job, race, discounts, target in (
        ("one solve", planning.race_solve, (0.9, 0.99), 5),
        ("the convex front", planning.race_front, (0.99,), 10),
        ("minimal weights", planning.race_weights, (0.99,), 10),
    ):
        race_heading(f"{title}: {job}")
        ratios = [race(("public", file, discount), 2) for file in files for discount in discounts]
        mean = geometric_mean(ratios)
        row("geometric mean", "", "", "", times(mean), goal(mean, target), "")
