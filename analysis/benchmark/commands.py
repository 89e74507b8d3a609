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
    best_of,
    command,
    duration,
    heading,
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


def startup(quick):
    heading("Starting up", "what", "time")
    for title, arguments in {
        "`import gymnasium`, for scale": ("-c", "import gymnasium"),
        "`import morl_norms`": ("-c", "import morl_norms"),
        "`morl-norms --help`": ("-m", "morl_norms", "--help"),
    }.items():
        row(title, duration(command(*arguments).seconds))
    for name in [] if quick else ["pacifist", "lake"]:
        with tempfile.TemporaryDirectory() as empty:
            first = command("-m", "morl_norms", "weights", name, runs=1, NUMBA_CACHE_DIR=empty)
        row(f"`weights {name}`, with nothing compiled yet", duration(first.seconds))


def cases(quick):
    heading("Each case: model, product and weights, under the slowest guarantee", "case", "states", "time")
    published = sorted(Path(os.environ.get("MORL_NORMS_PUBLISHED", ""), "cases").glob("published-*.toml"))

    def whole_job(case, guarantee):
        return morl_norms.weights(morl_norms.load(case), guarantee=guarantee)

    for case in CASES[:1] if quick else [*CASES, *published]:
        whole_job(case, "everywhere")
        seconds = max(
            best_of(partial(whole_job, case, each))[0] for each in ("fewest", "discounted", "everywhere")
        )
        states = morl_norms.load(case).product.model.n_states
        row(Path(case).stem, f"{states:,}", duration(seconds))


def commands(quick):
    with tempfile.TemporaryDirectory() as folder:
        problems = ["cliff"]
        if not quick:
            problems += [*families.untuned_files(folder), families.merchant_file(folder, 14, 0.95, 3, 8)]
        columns = [dict(_timed(problem, Path(folder))) for problem in problems]
        names = [
            f"{Path(each).stem}, {morl_norms.load(each).product.model.n_states:,} states" for each in problems
        ]
    heading("Each command: in Python once imported / on the command line", "command", *names)
    for title in columns[0]:
        row(f"`{title}`", *(column[title] for column in columns))


def _timed(problem, folder):
    for title, files, options in _calls(problem, folder):
        name = title.split()[0]
        flags = [f"--{key.replace('_', '-')}={_typed(value)}" for key, value in options.items()]
        job = partial(_call, name, problem, files, options)
        seconds = best_of(job, budget=3, most=3)[0]
        typed = command("-m", "morl_norms", name, problem, *files, *flags, runs=1 if seconds > 1 else 2)
        yield title, f"{duration(seconds)} / {duration(typed.seconds)}"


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
        ("shield", [], {}),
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
