"""What a user waits for: starting up, each case, and each command."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import morl_norms
from analysis.benchmark import families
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
from morl_norms.result import plain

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
    heading("Each command", "command", "problem", "in Python, once imported", "on the command line")
    with tempfile.TemporaryDirectory() as folder:
        large = families.merchant_file(folder, 14, 0.95, 3, 8)
        for problem in ["cliff"] if quick else ["cliff", "dilemma", large]:
            for title, files, options in _calls(problem, Path(folder)):
                name = title.split()[0]
                job = partial(_call, name, problem, files, options)
                if problem != large:
                    job()  # to compile
                flags = [f"--{key.replace('_', '-')}={_typed(value)}" for key, value in options.items()]
                typed = command("-m", "morl_norms", name, problem, *files, *flags)
                row(f"`{title}`", Path(problem).stem, duration(best_of(job)[0]), duration(typed.seconds))


def _calls(problem, folder):
    loaded = morl_norms.load(problem)
    _write_log(loaded, folder / "log.jsonl")
    return [
        ("weights", [], {}),
        ("weights --at-most", [], {"at_most": {loaded.objectives[-1]: 0.5}}),
        ("weights --method learn", [], {"method": "learn"}),
        ("verify", [], {"weights": dict.fromkeys(loaded.objectives, 1.0)}),
        ("train", [], {"out": folder / "policy"}),
        ("evaluate", [folder / "policy"], {}),
        ("pareto", [], {}),
        ("conflicts", [], {}),
        ("report", [], {"out": folder / "report.html"}),
        ("monitor", [folder / "log.jsonl"], {}),
        ("sweep", [], {"seeds": 2}),
    ]


def _write_log(problem, file, steps=10_000):
    """Random steps of the environment itself."""
    env, random, rows = problem.env, np.random.default_rng(0), []
    while len(rows) < steps:
        (observation, info), over = env.reset(seed=len(rows)), False
        rows.append({"episode": (episode := len(rows)), "obs": observation, "info": info})
        while not over and len(rows) < steps:
            action = random.integers(env.action_space.n)
            observation, reward, terminated, truncated, info = env.step(action)
            step = {"action": action, "reward": reward, "terminated": terminated, "truncated": truncated}
            rows.append({"episode": episode, "obs": observation, "info": info, **step})
            over = terminated or truncated
    file.write_text("\n".join(json.dumps(plain(each)) for each in rows))


def _call(name, problem, files, options):
    return getattr(morl_norms, name)(morl_norms.load(problem), *files, **options)


def _typed(value):
    return (
        ",".join(f"{name}={number}" for name, number in value.items()) if isinstance(value, dict) else value
    )
