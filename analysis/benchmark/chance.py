"""Default ``weights`` under chance, and the enumeration of simulators."""

import resource
import statistics
import time
from collections import Counter

import gymnasium as gym

import morl_norms
from analysis.benchmark.everyday import FAMILIES, SIZES, VARIANTS
from analysis.benchmark.measuring import duration, heading, measure, row, times
from morl_norms.changes.edits import random_action
from morl_norms.environment.making import make_env


def survey(quick):
    """Each problem is new, so its time includes reading the table and building the product."""
    heading(
        "Default weights under chance (target: 1 s)",
        "family",
        "guaranteed",
        "bounded",
        "neither",
        "median",
        "slowest",
    )
    for family in ("lake", "lava", "shop, 52 steps"):
        morl_norms.weights(FAMILIES[family](20, 0))  # which compiles
    for name, family in FAMILIES.items():
        statuses, seconds = Counter(), []
        for size, variant in [(5, 0)] if quick else [(size, each) for size in SIZES for each in VARIANTS]:
            problem, begin = family(size, variant), time.perf_counter()
            found = morl_norms.weights(problem)
            seconds.append(time.perf_counter() - begin)
            if found.ok and not morl_norms.verify(problem, found.weights).safe:
                raise RuntimeError(f"{name} {size} {variant}: verify does not accept {found.weights}")
            statuses[found.status if found.ok else "neither"] += 1
        counts = (statuses[each] for each in ("guaranteed", "bounded", "neither"))
        row(name, *counts, duration(statistics.median(seconds)), duration(max(seconds)))


class _Opaque(gym.Wrapper):
    def step(self, action):
        return self.env.step(action)


def _hand(cards):
    return sum(cards), 1 in cards and sum(cards) < 12, sorted(cards) == [1, 10]


_SIMULATORS = {
    "Taxi, rainy, table hidden": (lambda: _Opaque(make_env("Taxi", {"is_rainy": True})), {}),
    "pacman": (lambda: make_env("morl_norms/Pacman-v0", {}), {}),
    "Merchant, table hidden": (lambda: _Opaque(make_env("morl_norms/Merchant-v0", {})), {}),
    "Blackjack, with `observe`": (lambda: make_env("Blackjack-v1", {}), {"observe": {"player": _hand}}),
    "four-room": (lambda: make_env("four-room-v0", {}), {"max_runs": 3_000_000}),
    "four-room, default limit": (lambda: make_env("four-room-v0", {}), {}),
    "pacman, large": (lambda: make_env("morl_norms/Pacman-v0", {"layout": "large"}), {}),
    "CartPole": (lambda: make_env("CartPole-v1", {}), {}),
}


def bare_step(env, steps=5000):
    spent, ended = 0.0, True
    env.action_space.seed(0)
    for number in range(steps):
        if ended:
            env.reset(seed=number)
        action, begin = int(random_action(env)), time.perf_counter()
        ended = any(env.step(action)[2:4])
        spent += time.perf_counter() - begin
    return spent / steps


def _enumerating(name):
    make, keywords = _SIMULATORS[name]
    step, problem_of = bare_step(make().unwrapped), morl_norms.Problem
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    def job():
        found = problem_of(make, [], 0.9, **keywords).found
        return step, before, found.runs, found.table and found.table.n_states

    return job


def enumeration(quick):
    """The time is all of it: the runs, merging, and the walk that checks the table."""
    columns = "states", "runs", "time", "a run", "a bare step", "ratio (target: 3×)", "MB more"
    heading("Enumerating a simulator", "simulator", *columns)
    for name in list(_SIMULATORS)[:1] if quick else _SIMULATORS:
        done = measure(_enumerating, name, patience=600)
        step, before, runs, states = done.answer
        each = (
            (duration(done.seconds / runs), duration(step), times(done.seconds / runs / step))
            if runs
            else "---"
        )
        size = (f"{states:,}", f"{runs:,}") if runs else ("no model", "-")
        row(name, *size, duration(done.seconds), *each, f"{max(done.megabytes - before, 0):,.0f}")
