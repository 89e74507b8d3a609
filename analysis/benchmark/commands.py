"""What a user waits for: starting up, each case, and each command."""

import os
import tempfile
from functools import partial
from pathlib import Path

import morl_norms
from analysis.benchmark.measuring import (
    Measured,
    best_of,
    command,
    duration,
    heading,
    race,
    race_heading,
    row,
)

CASES = [
    "cliff",
    "dilemma",
    "early",
    "green",
    "lake",
    "lake-deadline",
    "lake-stalls",
    "late",
    "pacifist",
    "pacifist-risky",
]
LIBRARIES = "import gymnasium, numba, numpy, scipy.optimize"


def startup(quick):
    race_heading("Starting up")
    gymnasium = {"`import gymnasium`": command("-c", "import gymnasium")}
    race("`import morl_norms`", command("-c", "import morl_norms"), gymnasium, 1 / 1.5)
    race("`morl-norms --help`", command("-m", "morl_norms", "--help"), gymnasium, 1 / 1.5)


def cases(quick):
    race_heading("Each case: model, product and weights, under the slowest guarantee")
    published = sorted(Path(os.environ.get("MORL_NORMS_PUBLISHED", ""), "cases").glob("published-*.toml"))
    libraries = {
        "importing the libraries": Measured(command("-c", LIBRARIES).seconds - command("-c", "").seconds)
    }

    def whole_job(case, guarantee):
        return morl_norms.weights(morl_norms.load(case), guarantee=guarantee)

    for case in CASES[:1] if quick else [*CASES, *published]:
        whole_job(case, "everywhere")
        seconds = max(
            best_of(partial(whole_job, case, each))[0] for each in ("fewest", "discounted", "everywhere")
        )
        states = morl_norms.load(case).product.model.n_states
        race(f"{Path(case).stem}, {states:,} states", Measured(seconds), libraries, 1)


def commands(quick):
    heading("Each command", "command", "example", "in Python, once imported", "on the command line")
    with tempfile.TemporaryDirectory() as folder:
        for example in ["cliff"] if quick else ["cliff", "dilemma"]:
            ones = dict.fromkeys(morl_norms.load(example).objectives, 1.0)
            for name, options in [
                ("weights", {}),
                ("weights", {"method": "learn"}),
                ("verify", {"weights": ones}),
                ("train", {}),
                ("pareto", {}),
                ("conflicts", {}),
                ("report", {"out": f"{folder}/report.html"}),
            ]:
                job = partial(_call, name, example, options)
                job()
                flags = [f"--{key}={_typed(value)}" for key, value in options.items()]
                typed = command("-m", "morl_norms", name, example, *flags)
                title = name + " --method learn" * ("method" in options)
                row(f"`{title}`", example, duration(best_of(job)[0]), duration(typed.seconds))


def _call(name, example, options):
    return getattr(morl_norms, name)(morl_norms.load(example), **options)


def _typed(value):
    return (
        ",".join(f"{name}={number}" for name, number in value.items()) if isinstance(value, dict) else value
    )
