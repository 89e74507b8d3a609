"""Tabular learning beside morl-baselines' MOQLearning, and what compliance costs in environment steps."""

import itertools
from contextlib import suppress
from dataclasses import replace

import gymnasium
import numpy as np

import morl_norms
from analysis.benchmark import families
from analysis.benchmark.chance import bare_step
from analysis.benchmark.measuring import best_of, duration, heading, measure, race, race_heading, row, times
from morl_norms.learners.online import Live, OnModel

STEPS = {"model": 10_000_000, "live": 200_000, "peer": 40_000}


def _learning(example, who):
    problem = morl_norms.load(example)
    weights = problem.weight_vector(morl_norms.weights(problem).weights)
    if who == "peer":
        from morl_baselines.single_policy.ser.mo_q_learning import MOQLearning

        env = morl_norms.make(problem)
        return lambda: MOQLearning(
            env, weights=np.append(1.0, weights), gamma=problem.discount, log=False
        ).train(0, STEPS[who])
    kind = OnModel if who == "model" else Live
    kind(problem, weights, 0, False).run(1000)
    return lambda: kind(problem, weights, 0, False).run(STEPS[who])


def rates(quick):
    race_heading("One step of scalarised Q-learning, replay aside")
    for example in ["cliff"] if quick else ["cliff", "lake", "pacifist"]:
        runs = {who: measure(_learning, example, who) for who in STEPS}
        each = {who: replace(run, seconds=run.seconds / STEPS[who]) for who, run in runs.items()}
        race(f"{example}, on its model", each["model"], {"MOQLearning": each["peer"]}, 400)
        race(f"{example}, live", each["live"], {"MOQLearning": each["peer"]}, 3)


def _stepping(with_norms, steps):
    kinds = [
        {"forbid": "here"},
        {"oblige": "here", "when": "left", "within": 3},
        {"forbid": "up", "when": "here", "for_": 2},
    ]
    norms = [
        morl_norms.Norm(
            f"n{k}", **{key: f"c{k}" if value == "here" else value for key, value in kinds[k % 3].items()}
        )
        for k in range(10)
    ]
    labels, moves = {f"c{k}": [k + 1] for k in range(10)}, ["left", "down", "right", "up"]
    env = gymnasium.make("FrozenLake-v1")
    if with_norms:
        env = morl_norms.make(morl_norms.Problem(env, norms, 0.9, labels=labels, actions=moves))
    actions = np.random.default_rng(0).integers(4, size=steps).tolist()

    def job():
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    return job


def live_step(quick):
    race_heading("One step of the live product")
    steps = 5000 if quick else 30_000
    ours, bare = (measure(_stepping, with_norms, steps) for with_norms in (True, False))
    ours, bare = (replace(run, seconds=run.seconds / steps) for run in (ours, bare))
    race("FrozenLake, 10 norms", ours, {"FrozenLake alone": bare}, 1 / 1.5)


def _steps_to_comply(curve, best):
    """The first checkpoint from which the greedy policy has the fewest violations, to within 0.02."""
    complies = np.all(
        [np.array(curve.violations[name]) <= least + 0.02 for name, least in best.fewest.items()], axis=0
    )
    complies &= np.array(curve.task) >= best.task - 0.01 * abs(best.task)
    stays = np.logical_and.accumulate(complies[::-1])[::-1]
    return curve.steps[stays.argmax()] if stays.any() else np.inf


def _grid_search(problem, best, seed):
    """Try powers of ten, the least sum first, each with Q-learning without replay.

    It is granted hindsight: every trial lasts only as long as the successful one needed.
    """
    grid = sorted(itertools.product([0.1, 1, 10, 100, 1000], repeat=len(problem.objectives)), key=sum)
    trials, weights = next((n, w) for n, w in enumerate(grid, 1) if morl_norms.verify(problem, w).safe)
    plain = {
        "replay": False,
        "counterfactual": False,
        "checkpoints": np.unique(np.geomspace(100, 2e7, 70).astype(int)),
    }
    curve = morl_norms.train(problem, weights=weights, steps=20_000_000, seed=seed, **plain).curve
    return trials * _steps_to_comply(curve, best)


def _steps_to_safe_weights(problem, seed):
    """The least budget from which the learned weights are safe, and the steps that are taken without one."""

    def safe(result):
        return result.weights is not None and morl_norms.verify(problem, result.weights).safe

    unhurried = morl_norms.weights(problem, method="learn", seed=seed)
    least = budget = unhurried.evidence.steps
    if not safe(unhurried):
        return np.inf, np.inf
    with suppress(morl_norms.InputError):  # too few steps for any estimate
        while safe(morl_norms.weights(problem, steps=(budget := int(budget / 1.2)), seed=seed, episodes=0)):
            least = budget
    return least, unhurried.evidence.steps


def sample_cost(quick):
    columns = "grid search", "to a compliant policy", "to safe weights", "until it stops by itself"
    heading("Environment steps, the median of 5 seeds (target: 10×)", "example", *columns)
    for example in ["cliff"] if quick else ["cliff", "office", "late", "green", "pacifist"]:
        problem = morl_norms.load(example)
        best, runs = morl_norms.weights(problem), []
        for seed in range(1 if quick else 5):
            stops = np.unique(np.geomspace(100, 2e6, 55).astype(int))
            curve = morl_norms.train(problem, live=True, seed=seed, checkpoints=stops).curve
            searched = _grid_search(problem, best, seed)
            runs.append([searched, _steps_to_comply(curve, best), *_steps_to_safe_weights(problem, seed)])
        grid, *ours = np.median(runs, axis=0)
        row(example, f"{grid:,.0f}", *(f"{steps:,.0f} ({times(grid / steps)})" for steps in ours))


def large_learning(quick):
    heading("Learning on a large Merchant", "job", "time", "beside", "its time", "times as long", "target")
    family = ("merchant", 8, 0.95, 2) if quick else ("merchant", 14, 0.95, 3, 8)

    def timed(command, **options):
        command(morl_norms.load("cliff"), **options)  # to load the kernels
        return best_of(lambda: command(families.problem(*family), **options), budget=3, most=2)

    planned, trained = (timed(command)[0] for command in (morl_norms.weights, morl_norms.train))
    row("`train`", duration(trained), "`weights`", duration(planned), times(trained / planned), times(5))
    learned, found = timed(morl_norms.weights, method="learn")
    env = families.problem(*family).env
    bare = found.evidence.steps * min(bare_step(env) for _ in range(3))
    steps = f"{found.evidence.steps:,} bare steps"
    row("`weights --method learn`", duration(learned), steps, duration(bare), times(learned / bare), times(2))
