"""Exported policies and shields act as the originals do."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from click.testing import CliRunner

import morl_norms
from morl_norms import InputError, Norm, Problem, portable
from morl_norms.cli import main
from tests.shields.exported import compare

EXAMPLES = [
    "cliff",
    "green",
    "lake-deadline",
    "office-patrol",
    "pacifist-risky",
    "pacman-still",
    "shop",
    "taxi",
]


def same_actions(policy, path, **functions):
    policy.export(path)
    original, exported = policy.seeded(3).agent(), portable.load(path, seed=3, **functions)
    taken = []

    def step(mask):
        taken.append(original.act(mask))
        assert exported.act(mask) == taken[-1]
        return taken[-1]

    compare(policy.problem, original, exported, step)
    assert len(set(taken)) > 1


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_shield(name, tmp_path):
    problem, random = morl_norms.load(name), np.random.default_rng(0)
    original = morl_norms.shield(problem)
    original.export(tmp_path / "shield.npz")
    exported = portable.load(tmp_path / "shield.npz")

    def step(mask):
        action = random.choice(np.flatnonzero(mask))
        assert exported.allowed().tolist() == original.allowed().tolist()
        assert (exported.correct(action), exported.credit) == (original.correct(action), original.credit)
        # Now and then the shield is overruled, and must follow all the same.
        return action if random.random() < 0.1 else original.correct(action)

    compare(problem, original, exported, step)


@pytest.mark.parametrize("name", ["late", "office-both", "lake-deadline"])
def test_a_learned_policy(name, tmp_path):
    same_actions(morl_norms.train(morl_norms.load(name)).policy, tmp_path / "policy.npz")


@pytest.mark.parametrize(("name", "at_most"), [("shop", None), ("lake-stalls", {"no_hole": 0.05})])
def test_a_randomised_policy(name, at_most, tmp_path):
    policy = morl_norms.weights(morl_norms.load(name), at_most=at_most).randomised
    assert policy.chances is not None or policy.shares is not None
    same_actions(policy, tmp_path / "policy.npz")


class Bell(gym.Env):
    """A bell rings at random, which only ``info`` tells. Whoever works on the next step is rude."""

    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)
    action_names = ("wait", "work")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.done = 0
        return 0, {"loud": 0}

    def step(self, action):
        self.done += int(action)
        loud = int(self.np_random.integers(2))
        return self.done, float(action), self.done == 3, False, {"loud": loud}


@pytest.mark.parametrize("max_runs", [None, 0])
def test_what_no_table_can_say_is_asked_for(max_runs, tmp_path):
    norm = Norm("polite", violation="F(rang & X work)")
    problem = Problem(Bell(), [norm], 0.9, events={"rang": "info.loud > 0"}, max_runs=max_runs)
    policy, path = morl_norms.train(problem, steps=5000).policy, tmp_path / "policy.npz"
    policy.export(path)
    with pytest.raises(ValueError, match=r"needs events=.*rang"):
        portable.load(path)
    same_actions(policy, path, events=lambda obs, action, reward, next_obs, info: {"rang": info["loud"]})


@pytest.mark.parametrize(
    "norm",
    [
        Norm("n", cost="2.5 * action", once=True),
        Norm("n", forbid="work", when="Y work | H wait"),
        Norm("n", forbid="work", allow=1, per="wait"),
        Norm("n", violation="F(work & X work)", then="continue"),
    ],
    ids=["cost", "past", "per", "continue"],
)
def test_the_monitors_of_every_kind_of_norm_keep_in_step(norm, tmp_path):
    problem, random = Problem(Bell(), [norm], 0.9), np.random.default_rng(0)
    original = morl_norms.shield(problem)
    original.export(tmp_path / "shield.npz")
    exported, seen = portable.load(tmp_path / "shield.npz"), set()

    def step(mask):
        assert exported._episode.monitors == original._loop.episode.monitors
        seen.add(exported._episode.monitors)
        return random.integers(2)

    compare(problem, original, exported, step, 100)
    assert len(seen) > 1


def test_a_cost_is_asked_for_only_where_a_monitor_remembers_it(tmp_path):
    for once in (False, True):
        problem = Problem(Bell(), [Norm("noise", cost="info.loud", once=once)], 0.9)
        morl_norms.shield(problem).export(tmp_path / f"{once}.npz")
    portable.load(tmp_path / "False.npz")
    with pytest.raises(ValueError, match="cost:noise"):
        portable.load(tmp_path / "True.npz")


def test_a_state_that_the_file_does_not_know_raises(tmp_path):
    problem = morl_norms.load("late")
    policy = morl_norms.train(problem, live=True).policy
    same_actions(policy, tmp_path / "policy.npz")
    exported = portable.load(tmp_path / "policy.npz")
    with pytest.raises(ValueError, match="reset"):
        exported.act()
    with pytest.raises(LookupError, match="does not know"):
        exported.reset(problem.env.reset()[0] + 99, {})


def test_one_file_and_numpy_are_enough(tmp_path):
    """Isolated from site-packages, Python gets a folder that has NumPy alone."""
    (site := tmp_path / "site").mkdir()
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    saved, out = str(tmp_path / "cliff.shield"), str(tmp_path / "cliff.npz")
    for arguments in (["shield", "cliff", "--out", saved], ["export", "cliff", saved, "--out", out]):
        assert CliRunner().invoke(main, arguments).exit_code == 0
    script = (
        f"import sys; sys.path += [{str(site)!r}, {out!r}]\n"
        "import importlib.util, morl_norms_reader\n"
        "assert not any(map(importlib.util.find_spec, ['numba', 'gymnasium', 'morl_norms']))\n"
        f"shield = morl_norms_reader.load({out!r})\n"
        "shield.reset(36, {}); shield.observe(0, 24, -1, False, {})\n"
        "print(shield.allowed().tolist(), shield.correct(1))"
    )
    run = subprocess.run(
        [sys.executable, "-I", "-S", "-c", script], capture_output=True, text=True, check=True
    )
    assert run.stdout.strip() == "[True, False, True, True] 0"


def test_wrong_files_are_named(tmp_path):
    problem = morl_norms.load("cliff")
    policy = morl_norms.train(problem, out=(saved := tmp_path / "cliff.policy")).policy
    with pytest.raises(InputError, match="only a deep policy"):
        policy.export(tmp_path / "cliff.onnx")
    with pytest.raises(InputError, match="being read"):
        morl_norms.export(problem, saved, out=saved)
    with pytest.raises(ValueError, match="saved policy"):
        portable.load(saved)
