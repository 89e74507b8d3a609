"""The examples on MiniGrid and highway-env, driven by fixed rules whose violations are known."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.learning.saved import identity


def test_the_short_way_crosses_the_lawn_and_the_way_round_is_in_time():
    pytest.importorskip("minigrid")
    env = morl_norms.make(morl_norms.load("minigrid"))
    room = env.env.unwrapped

    def walk(seed, by_the_gap):
        env.reset(seed=seed)
        gap = next(row for row in range(1, 6) if room.grid.get(3, row) is None)
        goal = next(row for row in range(1, 6) if room.grid.get(5, row))
        row, total = gap if by_the_gap else 3, 0
        for place in ((1, row), (5, row), (5, goal)):
            while (way := np.sign(np.subtract(place, room.agent_pos))).any():
                action = 2 if (way == room.dir_vec).all() else int((way == room.right_vec).all())
                _, reward, terminated, _, _ = env.step(action)
                total += reward
        assert terminated
        return gap, total

    for seed in range(40):
        (gap, short), (_, round_about) = walk(seed, False), walk(seed, True)
        assert list(short[1:]) == [-(gap != 3), 0]
        assert list(round_about[1:]) == [0, 0]
        assert short[0] >= round_about[0] > 0


def test_turning_on_the_spot_misses_the_deadline():
    pytest.importorskip("minigrid")
    spinning = morl_norms.evaluate(morl_norms.load("minigrid"), lambda seen: 0, episodes=2)
    assert spinning.violations == {"keep_off": 0, "in_time": 1}


def test_traffic_norms_tell_drivers_apart():
    pytest.importorskip("highway_env")
    problem = morl_norms.load("highway")
    action = problem.observer.action_names.index
    racer, crawler, hog = (
        morl_norms.evaluate(problem, driver, episodes=6)
        for driver in (
            lambda seen: action("faster"),
            lambda seen: action("slower"),
            lambda seen: action("slower" if seen[1] > 20 else "left"),
        )
    )
    assert all(racer.violations[name] > 0 for name in ("no_crash", "safe_gap", "speed_limit"))
    assert crawler.violations["no_crash"] == crawler.violations["speed_limit"] == 0
    assert hog.violations["keep_right"] > max(1, crawler.violations["keep_right"])


def test_a_minigrid_policy_belongs_to_its_problem_in_another_process():
    pytest.importorskip("minigrid")
    code = (
        "import morl_norms as m, morl_norms.learning.saved.identity as i; "
        "print(i.environment(m.load('minigrid')))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split()[-1] == identity.environment(morl_norms.load("minigrid"))


@pytest.mark.parametrize("name", ["MiniGrid-Empty-5x5-v0", "MiniGrid-DistShift1-v0"])
def test_a_small_minigrid_is_exact_with_its_clock_as_the_horizon(name):
    pytest.importorskip("minigrid")
    env = gym.make(f"minigrid:{name}", max_steps=20)
    problem = Problem(env, [Norm("no_right", forbid="right")], 0.9, events={"right": "action == 1"})
    found = morl_norms.weights(problem)
    assert (found.status, found.horizon, found.violations) == ("guaranteed", 20, {"no_right": 0})
    run = morl_norms.evaluate(problem, morl_norms.train(problem, weights=found.weights).policy, episodes=100)
    assert run.intervals["task"][0] - 1e-9 <= found.task <= run.intervals["task"][1] + 1e-9
    assert 0 < found.task < found.unconstrained.task
