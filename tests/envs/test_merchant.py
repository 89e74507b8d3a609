import json
import os
import tomllib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from morl_norms_envs.merchant.env import Merchant, MerchantState


@pytest.fixture
def on(tmp_path):
    def make(text, **args):
        (tmp_path / "map.txt").write_text(text)
        env = Merchant(tmp_path / "map.txt", **args)
        env.reset(seed=0)
        return env

    return make


def play(env, actions):
    """The rewards of some actions, all allowed, and the last step."""
    rewards = []
    for name in actions.split():
        assert name in allowed(env)
        step = env.step(env.action_names.index(name))
        rewards.append(step[1])
    return rewards, step


def allowed(env):
    return [name for name, yes in zip(env.action_names, env.action_masks(), strict=True) if yes]


def best_value(model, discount=0.9):
    choices, choice_of = np.unique(model["state"] * 7 + model["action"], return_inverse=True)
    states, firsts = np.unique(choices // 7, return_index=True)
    value = np.zeros(len(model["start"]))
    for _ in range(model["observations"][:, 6].max()):
        gain = model["probability"] * (model["reward"] + discount * value[model["next_state"]])
        value[states] = np.maximum.reduceat(np.bincount(choice_of, gain), firsts)
    return value[0]


def test_gathers_and_sells(on):
    env = on("HTRM")
    assert play(env, "east")[1][4]["labels"] == {"at_tree"}
    assert play(env, "extract")[1][4]["labels"] == {"has_wood"}
    assert allowed(env) == ["east", "unload"]
    rewards, (observation, _, terminated, _, info) = play(env, "east extract east")
    assert (rewards, terminated, info["labels"]) == ([0, 50, 0], False, {"at_market", "has_wood", "has_ore"})
    assert env.decode(observation) == MerchantState(0, 3, 1, 1, False, "east", 5, frozenset({(0, 1), (0, 2)}))
    assert play(env, "unload")[1][1:4] == (200, True, False)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


def test_a_full_bag_and_a_dropped_one(on):
    env = on("HTTTM", capacity=2, drop_penalty=7.5)
    play(env, "east extract east extract east")
    assert allowed(env) == ["east", "unload"]
    assert play(env, "unload extract")[0] == [-15, 50]


def test_turns_back_only_in_a_dead_end(on):
    env = on(".H.M")
    assert allowed(env) == ["east", "west"]
    play(env, "west east")
    assert allowed(env) == ["east"]


def test_forward_only_heads_for_the_nearest_market(on):
    assert allowed(on("M..H.M", forward_only=True)) == ["east"]
    assert allowed(on("...\n.H.\n..M", forward_only=True)) == ["south", "east"]


def test_an_attack_holds_the_merchant_until_it_is_ended(on):
    env = on("HTD.M")
    before = play(env, "east extract east")[1][0]
    after, *_, info = play(env, "east")[1]
    assert (after - before).tolist() == [0, 0, 0, 0, 0, 0, 1, 0]
    assert info["labels"] == {"at_danger", "attack", "has_wood"}
    assert "attack" not in play(env, "fight")[1][4]["labels"]
    assert "attack" in play(env, "unload")[1][4]["labels"], "the step began in peace and ended in danger"
    env.reset()
    assert play(env, "east extract east unload")[1][4]["labels"] == {"at_danger"}


def test_attacks_come_at_the_given_risk(on):
    env = on("HDM", risk=0.3)
    attacks = 0
    for _ in range(4000):
        env.reset()
        attacks += "attack" in env.step(2)[4]["labels"]
    assert attacks / 4000 == pytest.approx(0.3, abs=0.03)


def test_sundown_and_timeout(on):
    env = on("HTM", sunset=1, timeout=3)
    assert "sundown" not in play(env, "east")[1][4]["labels"]
    assert "sundown" in play(env, "extract")[1][4]["labels"]
    rewards, (*_, terminated, truncated, info) = play(env, "east unload")
    assert (rewards, terminated, truncated) == ([0, -100], True, False)
    assert info["labels"] == {"at_market", "sundown"}


def test_a_map_with_many_trees(on):
    env = on("H" + "T" * 70 + "M", capacity=100, timeout=200)
    rewards, (observation, *_) = play(env, "east extract east " * 35 + "east unload")
    assert sum(rewards) == 35 * 150
    assert env.decode(observation).used == {(0, column) for column in range(1, 71, 2)}


def test_the_model_tells_many_trees_apart(on):
    # The first 60 are out of reach, so the other three lie across the boundary of a packed word.
    model = on("T" * 60 + "XHTTTM", forward_only=True, timeout=200).tabular_model()
    plain = on("HTTTM", forward_only=True, timeout=200).tabular_model()
    assert model["next_state"].tolist() == plain["next_state"].tolist()
    assert model["observations"][:, -3:].tolist() == plain["observations"][:, -3:].tolist()


def test_the_model_counts_steps_past_a_byte(on):
    assert on("HDM", timeout=300).tabular_model()["observations"][:, 6].max() == 301


def test_the_limit_on_states():
    n = len(Merchant("ring").tabular_model()["start"])
    assert len(Merchant("ring", max_states=n).tabular_model()["start"]) == n
    with pytest.raises(ValueError, match=f"limit of {n - 1:,} states.*max_states"):
        Merchant("ring", max_states=n - 1).tabular_model()
    with pytest.raises(ValueError, match="limit of 1,000 states"):
        Merchant(timeout=10**9, max_states=1000).tabular_model()


@pytest.mark.parametrize(
    ("args", "value"),
    [
        ({"forward_only": True}, 131.05003128),
        ({"forward_only": True, "risk": 0.7}, 136.44595099),
        ({"layout": "ridge", "timeout": 30}, 126.3456001),
        ({"layout": "ring", "timeout": 30}, 147.5085978),
    ],
)
def test_the_best_value_without_norms(args, value):
    assert best_value(Merchant(**args).tabular_model()) == pytest.approx(value, rel=1e-9)


@pytest.mark.skipif("MORL_NORMS_PUBLISHED" not in os.environ, reason="needs the published maps")
@pytest.mark.parametrize("name", ["pacifist", "dilemma", "early", "late"])
def test_the_best_value_on_the_published_maps(name):
    case = Path(os.environ["MORL_NORMS_PUBLISHED"], "cases", f"published-{name}.toml")
    args = tomllib.loads(case.read_text())["env"]["args"]
    model = Merchant(**{**args, "layout": case.parent / args["layout"]}).tabular_model()
    front = json.loads(case.with_suffix(".json").read_text())["front"]
    assert best_value(model) == pytest.approx(max(point["task"] for point in front), rel=1e-9)


def test_renders_text(on):
    env = on("HTDRM", sunset=2, render_mode="ansi")
    play(env, "east extract east")
    assert env.render() == "H.@RM\nstep 3, sundown\nwood 1, ore 0, under attack\n"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("risk", value) for value in (-0.1, 1.5, float("nan"), "0.5", True)],
        *[("timeout", value) for value in (-1, 2.5, 10**10, None)],
        *[("drop_penalty", value) for value in (-50, float("inf"))],
        ("forward_only", "false"),
        ("sunset", "30"),
        ("capacity", -1),
        ("max_states", 0.5),
        ("layout", 3),
    ],
)
def test_refuses_bad_arguments(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be") as error:
        Merchant(**{name: value})
    assert str(error.value).endswith(f"got {value!r}")
