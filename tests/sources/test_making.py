"""Making an environment keeps Gymnasium's warning about rounded bounds to itself, and no other."""

import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import InputError, Norm, Problem

NORMS = [Norm("stay", forbid="go")]


def rounded_box():
    return gym.spaces.Box(np.zeros(1), np.ones(1), dtype=np.float32)


class Uncopyable(gym.Env):
    action_space = gym.spaces.Discrete(2)
    action_names = ("wait", "go")

    def __init__(self):
        self.observation_space = rounded_box()
        self.handle = (each for each in ())

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), float(action), True, False, {}


@pytest.mark.parametrize("name", ["deep-sea-treasure", "resource-gathering"])
def test_a_command_prints_no_warning(name):
    done = subprocess.run(
        [sys.executable, "-m", "morl_norms", "monitor", name], capture_output=True, text=True, check=True
    )
    assert done.stderr == ""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["deep-sea-treasure", "resource-gathering"])
def test_an_environment_given_by_its_id_and_its_copies(name):
    problem = morl_norms.load(name)
    assert morl_norms.weights(problem).ok
    assert morl_norms.make(problem, render_mode="rgb_array").unwrapped is not problem.env.unwrapped


@pytest.mark.filterwarnings("error")
def test_an_environment_that_a_function_makes_again_for_each_copy():
    problem = Problem(Uncopyable, NORMS, 0.9)
    assert problem.base.new_env() is not problem.env


def test_other_warnings_and_later_ones_get_through():
    def noisy():
        warnings.warn("the simulator is not calibrated", stacklevel=1)
        return Uncopyable()

    with pytest.warns(UserWarning, match="not calibrated") as caught:
        Problem(noisy, NORMS, 0.9)
    assert {str(each.message) for each in caught} == {"the simulator is not calibrated"}
    with pytest.warns(UserWarning, match="precision lowered"):
        rounded_box()


def test_the_filters_are_as_the_environment_left_them_even_if_it_fails():
    def failing():
        warnings.filterwarnings("ignore", "its own")
        raise OSError("no licence")

    before = list(warnings.filters)
    with pytest.raises(InputError, match="making the environment raised OSError: no licence"):
        Problem(failing, NORMS, 0.9)
    assert warnings.filters[0][1].pattern == "its own"
    assert warnings.filters[1:] == before
