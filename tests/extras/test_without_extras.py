"""The parts of deep learning that need no extra: encoding, and the policy's file."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import morl_norms
from morl_norms import DeepPolicy, InputError, Norm, Problem
from morl_norms.learning.deep.encoding import Encoding, Rows
from morl_norms.learning.deep.steps import at_random


class Showing(gym.Env):
    action_space, action_names = spaces.Discrete(2), ("wait", "go")

    def __init__(self, space):
        self.observation_space = space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def showing(space):
    return Problem(Showing(space), [Norm("soon", oblige="go", within=3)], 0.9)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(5, start=-2),
        spaces.MultiDiscrete([3, 10**6]),
        spaces.MultiBinary(3),
        spaces.Box(-np.inf, np.inf, (2, 2)),
        spaces.Box(1e6, 2e6, (2,)),
        spaces.Box(0, 255, (84, 90, 3), np.uint8),
        spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1e-6, (1,))]),
        spaces.Dict(place=spaces.Box(0, 9, (2,), np.int64), mission=spaces.Text(5)),
    ],
    ids=lambda space: type(space).__name__,
)
def test_inputs_are_small_and_keep_observations_apart(space):
    problem = showing(space)
    seen = at_random(problem, 100, 0).after
    inputs = Encoding.fitted(Rows(problem), seen)(seen)
    assert 0.5 <= np.abs(inputs).max() <= 2
    assert inputs.shape[1] < 2000
    assert len(np.unique(inputs.round(6), axis=0)) == len(np.unique(seen, axis=0)) > 3
    assert Rows(problem).left_out == (["mission"] if isinstance(space, spaces.Dict) else [])


def test_observations_without_numbers_are_refused():
    with pytest.raises(InputError, match="needs numbers"):
        Rows(showing(spaces.Text(5)))


def test_a_policy_file(tmp_path):
    problem, path, rng = morl_norms.load("pacifist"), tmp_path / "policy", np.random.default_rng(0)
    encoding = Encoding.fitted(Rows(problem), at_random(problem, 200, 0).after)
    shapes = [(8, encoding.width), (7, 8)]
    layers = [tuple(rng.normal(size=each).astype(np.float32) for each in (n, n[0])) for n in shapes]
    policy = DeepPolicy(problem, encoding, layers)
    policy.save(path)
    exact, sampled = morl_norms.evaluate(problem, path), morl_norms.evaluate(problem, policy, episodes=2)
    assert (exact.exact, sampled.exact) == (True, False)
    assert (exact.task, exact.violations) == (pytest.approx(sampled.task), sampled.violations)
    with pytest.raises(InputError, match="trained for another problem"):
        morl_norms.evaluate(morl_norms.load("green"), path)
    DeepPolicy(problem, encoding, layers[:1]).save(path)
    with pytest.raises(InputError, match="damaged"):
        morl_norms.evaluate(problem, path)


@pytest.mark.parametrize(
    ("arguments", "package", "extra"),
    [
        (["weights", "cliff", "--learner", "dqn"], "stable_baselines3", "deep"),
        (["train", "minigrid"], "minigrid", "minigrid"),
        (["train", "highway"], "highway_env", "highway"),
    ],
)
def test_a_missing_extra_is_named(arguments, package, extra):
    code = f"import sys; sys.modules['{package}'] = None; from morl_norms.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 2
    assert f'pip install ".[{extra}]"' in done.stderr
