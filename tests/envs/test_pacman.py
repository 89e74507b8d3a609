"""Pacman's rules, on corridors whose every outcome can be worked out."""

import copy
import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from morl_norms_envs.pacman.env import Ghost, Pacman
from morl_norms_envs.pacman.maze import MAX_CELLS
from tests.envs.pacman_table import branches, pacman_table


@pytest.fixture
def maze(tmp_path):
    def make(*rows, **args):
        (tmp_path / "maze.txt").write_text("\n".join(rows))
        env = Pacman(tmp_path / "maze.txt", **args)
        env.reset(seed=0)
        return env

    return make


def play(env, actions):
    """The last step's state, reward, ending, and labels and events."""
    for name in actions.split():
        observation, reward, terminated, _, info = env.step(env.action_names.index(name))
    return env.decode(observation), reward, terminated, info["labels"] | info["events"]


def test_it_is_a_plain_simulator():
    env = gym.make("morl_norms/Pacman-v0")
    assert env.spec.max_episode_steps == 300
    assert not hasattr(env.unwrapped, "tabular_model") and not hasattr(env.unwrapped, "P")


@pytest.mark.filterwarnings("error")
def test_the_large_layout_passes_gymnasiums_checker():
    check_env(gym.make("morl_norms/Pacman-v0", layout="large").unwrapped)


def test_pellets_pay_and_the_last_one_wins(maze):
    env = maze("P::......BO")
    assert play(env, "east")[1:] == (9, False, {"eat_pellet"})
    assert play(env, "east")[1:] == (509, True, {"eat_pellet", "won"})
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("action", ["north", "south", "stop"])
def test_walls_and_stop_leave_him_in_place(maze, action):
    state, *rest = play(maze(":P....BO"), action)
    assert (state.row, state.column, *rest) == (0, 1, -1, False, set())


@pytest.mark.parametrize("action", ["east", "stop"])
def test_a_ghost_catches_him_whoever_moves(maze, action):
    assert play(maze(":PBO"), action)[1:] == (-501, True, {"caught"})


def test_a_ghost_guards_the_last_pellet(maze):
    state, *rest = play(maze("P.:BO"), "east east")
    assert (state.pellets, *rest) == ({(0, 2)}, -501, True, {"caught"})


def test_a_scared_ghost_is_eaten_whoever_moves_and_stays_away(maze):
    env = maze(":P+BO", scared_steps=3)
    state, *rest = play(env, "east")
    assert rest == [199, False, {"eat_capsule", "eat_ghost", "eat_blue", "scared"}]
    assert state.ghosts == {"orange": Ghost(0, 4, None)}, "the step ends at the first meeting"
    state, *rest = play(env, "stop east")
    assert (state.ghosts, *rest) == ({}, 199, False, {"eat_ghost", "eat_orange", "scared"})


@pytest.mark.parametrize(("steps", "atoms"), [(2, {"eat_ghost", "eat_blue"}), (1, {"caught"})])
def test_the_scare_lasts_the_given_steps_after_the_capsule(maze, steps, atoms):
    assert play(maze(":P+..BO", scared_steps=steps), "east stop stop")[3] == atoms


def test_a_second_capsule_starts_the_scare_afresh(maze):
    env = maze(":P++......BO", scared_steps=4)
    assert [play(env, action)[0].scared for action in ("east", "east", "stop")] == [4, 4, 3]


def test_ghosts_choose_evenly_and_turn_back_only_if_they_must(maze):
    def blue(env):
        return {
            env.decode(seen).ghosts["blue"].last_move: (chance, after)
            for chance, after, (seen, *_) in branches(env, 4)
        }

    first = blue(maze("XX.XXXXXXXXX", "..B.:P.....O"))
    assert {move: chance for move, (chance, _) in first.items()} == dict.fromkeys(
        ["north", "east", "west"], 1 / 3
    )
    assert list(blue(first["west"][1])) == ["west"]
    [(move, (_, back))] = blue(first["north"][1]).items()
    assert (move, list(blue(back))) == ("south", ["east", "west"])


def test_a_ghost_that_is_boxed_in_waits(maze):
    assert play(maze("BO...P:"), "stop")[0].ghosts == {
        "blue": Ghost(0, 0, None),
        "orange": Ghost(0, 2, "east"),
    }


def test_an_observation_ends_with_bearings_and_walls(maze):
    observation, _ = maze("BX:XXXXXXXXX", "..P........O").reset()
    state, bearings, walls = np.split(observation, [7, 15])
    assert state.tolist() == [4, 0, 4, 13, 4, 0, 1]
    assert bearings.tolist() == [3, 3, 2, 8, 0, 1, 4, 8], "west 3, east 8 or more, north 1, no capsule"
    assert walls.tolist() == [0, 1, 0, 0]


def test_words_text_and_picture():
    env = Pacman(render_mode="ansi")
    observation, _ = env.reset(seed=0)
    assert env.render() == "XXXXXXX\nX@:+..X\nX:X.X.X\nX:.OB.X\nXXXXXXX\n3 pellets and 1 capsule left\n"
    assert env.describe_observation(observation) == (
        "row 1 col 1, blue at row 3 col 4, orange at row 3 col 3, 3 pellets and 1 capsule left"
    )
    env.render_mode = "rgb_array"
    before = env.render()
    assert before[60, 52].tolist() == [0xF0, 0xE4, 0x42]
    assert [before[146, x].tolist() for x in (130, 170)] == [[0xE6, 0x9F, 0x00], [0x56, 0xB4, 0xE9]]
    assert play(env, "east east")[0].scared and env.render().shape == before.shape
    env.render_mode = "ansi"
    assert "b" in env.render().partition("XXXXXXX\n2")[0]
    assert env.render().endswith("2 pellets and 0 capsules left\nscared for 5 steps\n")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["P:B."], "the map has no orange ghost; mark one with 'O'"),
        (["P+BO"], "the map has no pellet"),
        (["P:BO", "...P"], "line 2, column 4: a second Pacman; the first is on line 1"),
        (["P:BOX:"], "line 1, column 6: Pacman cannot reach this cell"),
        (["P:BO#"], "line 1, column 5: unknown character '#'"),
        (["P:BO" + "." * MAX_CELLS], "504 open cells, past the limit of 500"),
    ],
)
def test_refuses_bad_maps(maze, rows, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        maze(*rows)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"layout": "tiny"}, r"neither a file nor a bundled map \(large, small\)"),
        ({"layout": 3}, "layout must be"),
        *(({"scared_steps": bad}, "scared_steps must be a whole number") for bad in (-1, 1.5, True, 1001)),
    ],
)
def test_refuses_bad_arguments(args, cause):
    with pytest.raises(ValueError, match=cause):
        Pacman(**args)


def test_the_small_layout_takes_under_100_000_runs():
    table = pacman_table()
    assert len(table.probability) < 100_000
    assert all(happens.any() for happens in (*table.labels.values(), *table.events.values()))
    assert ((table.observations >= 0) & (table.observations < Pacman().observation_space.nvec)).all()


def test_an_observation_determines_the_state_and_real_steps_follow_the_table():
    table, env, rng = pacman_table(), Pacman(), np.random.default_rng(0)
    env.reset(seed=0)
    kept, gap, variance = {}, 0, 0
    for _ in range(300):
        env.reset()
        state, terminated = 0, False
        while not terminated:
            attributes = {name: value for name, value in vars(env).items() if "random" not in name}
            assert kept.setdefault(state, attributes) == attributes
            action = rng.integers(5)
            observation, reward, terminated, _, info = env.step(action)
            choice = table.first_choice[state] + action
            outcomes = np.arange(*table.first_outcome[choice : choice + 2])
            [outcome] = outcomes[(table.observations[table.next_state[outcomes]] == observation).all(1)]
            state, first = table.next_state[outcome], table.probability[outcomes[0]]
            assert (table.reward[outcome, 0], table.terminated[outcome]) == (reward, terminated)
            assert {name for name, happens in table.events.items() if happens[outcome]} == info["events"]
            assert {name for name, holds in table.labels.items() if holds[state]} == info["labels"]
            gap, variance = gap + (outcome == outcomes[0]) - first, variance + first * (1 - first)
    assert abs(gap) < 5 * variance**0.5


def test_a_copy_plays_on_alone():
    env = Pacman("large")
    env.reset(seed=0)
    env.step(2)[0][:] = 0
    twin = copy.deepcopy(env)
    assert [play(twin, "west") for _ in range(4)] == [play(env, "west") for _ in range(4)]
