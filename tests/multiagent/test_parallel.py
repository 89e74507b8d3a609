from functools import partial

import numpy as np
import pytest

pytest.importorskip("pettingzoo")

from gymnasium import spaces
from pettingzoo.test import parallel_api_test, parallel_seed_test

import morl_norms
from morl_norms import InputError, Norm, RewardMachine
from tests.multiagent.bridge import GO, NORMS, WAIT, Bridge, problem

CROSS = Norm("cross", oblige="on_bridge", within=1)


def play(env, *moves):
    env.reset(seed=0)
    return [env.step(dict(zip("ab", move, strict=True))) for move in moves]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weights", [None, [1, 2]])
@pytest.mark.parametrize("keywords", [{}, {"horizon": 3}, {"env": partial(Bridge, late=1)}])
def test_pettingzoos_own_tests(weights, keywords):
    parallel_api_test(morl_norms.make(problem([*NORMS, CROSS], **keywords), weights))
    parallel_seed_test(lambda: morl_norms.make(problem([*NORMS, CROSS], horizon=5), weights))


def test_each_agent_has_its_own_monitors_and_reward_vector():
    env = morl_norms.make(problem([*NORMS, CROSS]))
    steps = play(env, (GO, WAIT), (WAIT, WAIT), (WAIT, GO), (GO, GO))
    assert [step[1]["a"].tolist() for step in steps] == [[0, 0, 0], [0, 0, 0], [0, -1, 0], [1, 0, 0]]
    assert [step[1]["b"].tolist() for step in steps] == [[0, 0, 0], [0, 0, -1], [0, -1, 0], [1, 0, 0]]
    assert steps[1][4]["b"]["violated"] == {"cross": 1}
    for observations, rewards, *_ in steps:
        assert all(observations[a] in env.observation_space(a) for a in "ab")
        assert all(rewards[a] in env.reward_space(a) for a in "ab")
    assert env.agents == []


def test_weights_are_everyones_or_each_agents():
    assert play(morl_norms.make(problem(), {"give_way": 2}), (GO, GO))[0][1] == {"a": -2, "b": -2}
    own = {"a": {"give_way": 2}, "b": [5]}
    assert play(morl_norms.make(problem(), own), (GO, GO))[0][1] == {"a": -2, "b": -5}
    with pytest.raises(InputError, match="weights: none is given for b"):
        morl_norms.make(problem(), {"a": [1]})


def test_an_agent_whose_task_is_done_leaves_before_the_others():
    task = RewardMachine([(0, 1, "go", 3)], terminal=[1])
    env = morl_norms.make(problem(task=task))
    _, rewards, terminated, *_ = play(env, (GO, WAIT))[0]
    assert (rewards["a"][0], terminated, env.agents) == (3, {"a": True, "b": False}, ["b"])
    assert env.step({"b": GO})[1]["b"].tolist() == [3, -1]


def test_a_late_agents_deadline_runs_from_its_entry():
    env = morl_norms.make(problem([CROSS], partial(Bridge, late=3)))
    steps = play(env, *[(WAIT, WAIT)] * 5)
    assert [step[1]["b"][1] for step in steps[2:]] == [0, 0, -1]


class Timed(Bridge):
    """It truncates every episode at step 4."""

    def reset(self, seed=None, options=None):
        self.cycles = 0
        return super().reset(seed, options)

    def step(self, actions):
        observations, rewards, terminated, _, infos = super().step(actions)
        self.cycles += 1
        self.agents = self.agents if self.cycles < 4 else []
        return observations, rewards, terminated, dict.fromkeys(terminated, self.cycles >= 4), infos


class Declared(Timed):
    max_cycles = 4


@pytest.mark.parametrize("horizon", [None, 9])
@pytest.mark.parametrize("kind", [Timed, Declared])
def test_no_agent_dodges_a_duty_by_running_out_the_clock(kind, horizon):
    timed = problem([Norm("cross", oblige="on_bridge", by_end=True)], kind, horizon=horizon)
    assert timed.first.effective_horizon == (4 if kind is Declared else horizon)
    assert morl_norms.evaluate(timed, lambda seen: WAIT, episodes=3).violations == {
        a: {"cross": 1} for a in "ab"
    }
    alone = timed.given("a", lambda seen: WAIT)
    assert morl_norms.evaluate(alone, lambda seen: WAIT, episodes=3).violations == {"cross": 1}


def test_a_live_environment_is_copied_as_it_is():
    live = Bridge()
    live.prize = 7.0
    assert play(morl_norms.make(problem(env=live)), (GO, WAIT), (GO, WAIT))[1][1]["a"][0] == 7
    assert not hasattr(live, "at")


class Masked(Bridge):
    """``a`` may not wait."""

    def observation_space(self, agent):
        return spaces.Dict({"observation": spaces.Discrete(9), "action_mask": spaces.MultiBinary(2)})

    def look(self, agents):
        seen, infos = super().look(agents)
        masks = {"a": np.array([0, 1], np.int8), "b": np.array([1, 1], np.int8)}
        return {a: {"observation": seen[a], "action_mask": masks[a]} for a in agents}, infos


def test_learners_keep_to_masks_in_observations():
    assert morl_norms.train(problem(env=Masked)).task == pytest.approx({"a": 0.9, "b": 0.81})


def test_bad_use():
    with pytest.raises(InputError, match="must be a PettingZoo ParallelEnv"):
        problem(env=object())
    with pytest.raises(InputError, match="did you mean 'bump'"):
        problem([Norm("give_way", forbid="bumb")])
    with pytest.raises(InputError, match="a cannot act without the other agents"):
        morl_norms.make(problem().agents["a"]).reset()
    env = morl_norms.make(problem())
    env.reset()
    with pytest.raises(InputError, match="no action was given for b"):
        env.step({"a": GO})


def noughts_and_crosses(forbidden, convert=True):
    from pettingzoo.classic import tictactoe_v3
    from pettingzoo.utils import turn_based_aec_to_parallel

    def env():
        return turn_based_aec_to_parallel(tictactoe_v3.env()) if convert else tictactoe_v3.env()

    norms = [morl_norms.Norm("modest", forbid=forbidden)]
    return morl_norms.MultiAgentProblem(env, norms, 0.9, actions=[f"cell{n}" for n in range(9)])


def test_the_advice_for_agents_that_take_turns_works():
    with pytest.raises(morl_norms.InputError, match="turn_based_aec_to_parallel"):
        noughts_and_crosses("cell4", convert=False)
    problem = noughts_and_crosses("cell4")
    env = morl_norms.make(problem)
    env.reset(seed=0)
    counted = [env.step({"player_1": one, "player_2": 4})[4] for one in (0, 4)]
    assert [[bool(info["violated"]) for info in each.values()] for each in counted] == [
        [False, False],
        [False, True],
    ]
    assert morl_norms.train(problem, steps=4000, rounds=1).steps
    with pytest.raises(morl_norms.InputError, match="idle_action"):
        noughts_and_crosses("cell0")


def test_the_global_state_passes_through():
    from pettingzoo.butterfly import cooperative_pong_v6

    problem = morl_norms.MultiAgentProblem(cooperative_pong_v6.parallel_env, [], 0.9)
    env = morl_norms.make(problem)
    env.reset(seed=0)
    assert env.state_space == env.env.state_space
    assert env.state() in env.state_space
    assert (env.state() == env.env.state()).all()


@pytest.mark.filterwarnings("error")
def test_making_the_environment_does_not_warn_of_rounded_bounds():
    def bridge():
        spaces.Box(np.zeros(1), np.ones(1), dtype=np.float32)
        return Bridge()

    assert morl_norms.make(problem(env=bridge)).possible_agents == ["a", "b"]
