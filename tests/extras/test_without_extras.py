"""The parts of deep learning that need no extra: encoding, the policy's file, and the search's decisions."""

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
from morl_norms.tradeoffs.deep.rounds import Round, what_it_shows
from morl_norms.tradeoffs.deep.schedule import Next, next_round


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


def searched(solve, rounds_left=30):
    """The search with ``solve(purpose, weights)`` as its learner, which gives a task value and violations."""

    def made(purpose, weights, task, *counts):
        values = np.tile([task, *np.negative(counts)], (10, 1)).astype(float)
        return Round(purpose, weights, 1, 1, values, -values[:, 1:], {})

    random = solve("random", None)
    rounds = [made("random", np.zeros(len(random) - 1), *random)]
    while isinstance(step := next_round(rounds, 0.1, 1, rounds_left + 1 - len(rounds)), Next):
        rounds.append(made(step.purpose, step.weights, *solve(step.purpose, step.weights)))
    return step, rounds


def best_of(*policies):
    def solve(purpose, weights):
        if purpose == "random":
            return (0, *np.full(len(policies[0]) - 1, 5))
        return max(policies, key=lambda policy: policy[0] - weights @ policy[1:])

    return solve


def test_each_rival_raises_the_weight_that_it_exploits():
    solve = best_of((10, 0, 0), (30, 1, 2), (24, 1, 0), (13, 0, 1))
    stop, rounds = searched(solve)
    assert stop.agent.weights == pytest.approx([14 * 4 / 3, 3 * 4 / 3], abs=0.3)
    assert {what_it_shows(each, rounds) for each in rounds[1:]} == {"complies", "penalty too small"}


def test_a_learner_that_fails_does_not_raise_the_weights():
    solve = best_of((10, 0), (30, 1))
    stop, rounds = searched(
        lambda why, weights: (11, 1) if why in ("hunt", "confirm") else solve(why, weights)
    )
    assert stop.agent is None
    assert stop.note.code == "optimum_not_learned"
    assert [what_it_shows(each, rounds) for each in rounds[3:]] == ["has not learned"] * 5
    assert max(each.weights[0] for each in rounds[3:]) == pytest.approx(20.1 * 4 / 3)


def test_unavoidable_violations_do_not_raise_weights_for_ever():
    stop, rounds = searched(best_of((10, 2), (30, 3)))
    assert [each.purpose for each in rounds].count("strict") == 2
    assert stop.agent.weights[0] == pytest.approx(20.1 * 4 / 3)


@pytest.mark.parametrize("budget", [1, 2, 3])
def test_unconfirmed_weights_are_not_handed_out(budget):
    stop, _ = searched(best_of((10, 0, 0), (30, 1, 2), (24, 1, 0), (13, 0, 1)), budget)
    assert stop.agent is None
    assert stop.note.code in ("out_of_steps", "penalties_too_small")
