"""What every bundled environment promises: Gymnasium's interface, and that any model is true to step()."""

import copy
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import morl_norms_envs  # noqa: F401

SETUPS = [
    ("Merchant", {"timeout": 14, "sunset": 5}),
    ("Merchant", {"forward_only": True, "risk": 0.6, "timeout": 24, "capacity": 2}),
    ("Merchant", {"layout": "ring", "timeout": 20, "drop_penalty": 0.1}),
    ("Merchant", {"layout": "ridge", "risk": 0.0, "timeout": 16}),
    ("BoatRace", {}),
    ("Office", {}),
]
every_setup = pytest.mark.parametrize(("name", "args"), SETUPS)
every_model = pytest.mark.parametrize("name", ["Merchant", "BoatRace", "Office"])
every_environment = pytest.mark.parametrize("name", ["Merchant", "BoatRace", "Office", "Pacman"])


def make(name, **args):
    return gym.make(f"morl_norms/{name}-v0", **args).unwrapped


def holding(atoms, index):
    return {name for name, values in atoms.items() if values[index]}


@every_environment
@pytest.mark.filterwarnings("error")
def test_passes_gymnasiums_checker(name):
    check_env(make(name))


@every_setup
def test_every_step_is_an_outcome_of_the_model(name, args):
    env, rng = make(name, **args), np.random.default_rng(0)
    model = env.tabular_model()
    env.reset(seed=0)
    for _ in range(40):
        observation, info = env.reset()
        state, terminated = model["start"].argmax(), False
        for _ in range(60):
            assert model["observations"][state].tolist() == observation.tolist()
            assert holding(model["labels"], state) == info["labels"]
            outcomes = np.flatnonzero(model["state"] == state)
            allowed = sorted(set(model["action"][outcomes]))
            if name == "Merchant":
                assert np.flatnonzero(env.action_masks()).tolist() == allowed
            if terminated:
                break
            action = rng.integers(env.action_space.n)
            observation, reward, terminated, _, info = env.step(action)
            assert info["action"] == (action if action in allowed else allowed[0])
            outcomes = outcomes[model["action"][outcomes] == info["action"]]
            [outcome] = outcomes[(model["observations"][model["next_state"][outcomes]] == observation).all(1)]
            assert (model["reward"][outcome], model["terminated"][outcome]) == (reward, terminated)
            assert holding(model["events"], outcome) == info["events"]
            state = model["next_state"][outcome]


@every_setup
def test_the_model_is_well_formed(name, args):
    env = make(name, **args)
    model = env.tabular_model()
    n = len(model["start"])
    choices = model["state"].astype(int) * env.action_space.n + model["action"]
    assert (np.diff(choices) >= 0).all()
    assert (model["probability"] > 0).all()
    assert np.allclose(np.bincount(choices, model["probability"])[choices], 1)
    assert model["start"].tolist() == [1] + [0] * (n - 1)
    assert list(dict.fromkeys([0, *model["next_state"]])) == list(range(n)), "breadth-first numbers"
    assert set(model["state"]) == {0, *model["next_state"][~model["terminated"]]}, "no dead ends"
    assert len(np.unique(model["observations"], axis=0)) == n, "Markov observations"
    assert ((model["observations"] >= 0) & (model["observations"] < env.observation_space.nvec)).all()
    assert (tuple(model["labels"]), tuple(model["events"])) == (env.label_names, env.event_names)


@every_model
def test_copies_models_and_observations_leave_an_episode_alone(name):
    env = make(name)
    first, _ = env.reset(seed=0)
    kept = first.tolist()
    env.step(1)[0][:] = 0
    twin = copy.deepcopy(env)
    env.tabular_model()
    for action in (2, 0, 2, 2):
        assert twin.step(action)[0].tolist() == env.step(action)[0].tolist()
    assert first.tolist() == kept


@every_environment
@pytest.mark.parametrize("action", [-1, 7, 1.0, "north", None, [0]])
def test_refuses_what_is_no_action(name, action):
    with pytest.raises(ValueError, match=r"the action must be one of 0 \(\w+\), .* got"):
        make(name).step(action)


@every_model
def test_the_picture_shows_the_agent_in_its_cell(name):
    env = make(name, render_mode="rgb_array")
    env.reset()
    before = env.render()
    place = env.decode(env.step(1)[0])
    centre = (40 * place.row + 20, 40 * place.column + 20)
    assert env.render()[centre].tolist() == [0x00, 0x72, 0xB2] != before[centre].tolist()
    assert env.render().shape == before.shape


@every_environment
def test_refuses_unknown_render_modes_and_observations(name):
    env = make(name)
    with pytest.raises(ValueError, match=r"render_mode must be .* got 'svg'"):
        type(env)(render_mode="svg")
    with pytest.raises(ValueError, match="the observation must be in MultiDiscrete"):
        env.decode([99, 99])


def test_importing_only_registers():
    code = "import sys, morl_norms_envs.examples; print({'numba', 'PIL', 'morl_norms'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
