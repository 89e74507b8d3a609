"""morl-baselines' learners, unchanged, on the product."""

import random
import time

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from tests.extras.roads import Fork

pytest.importorskip("morl_baselines")
pytestmark = pytest.mark.filterwarnings("ignore")

# On the cliff, the way along the edge takes 13 steps, of which 10 violate. The next row up takes 15.
ALONG_THE_EDGE = [-sum(0.95**t for t in range(13)), -sum(0.95**t for t in range(2, 12))]
KEEPING_BACK = [-sum(0.95**t for t in range(15)), 0.0]


def seeded(problem):
    env = morl_norms.make(problem)
    env.reset(seed=0)
    env.action_space.seed(0)
    return env


def value(problem, act):
    """The discounted reward vector of one episode."""
    env, total = morl_norms.make(problem), 0.0
    observation, _ = env.reset(seed=0)
    for step in range(50):
        observation, reward, terminated, _, _ = env.step(act(observation))
        total = total + problem.discount**step * reward
        if terminated:
            break
    return total


@pytest.mark.parametrize(("factor", "expected"), [(0.0, ALONG_THE_EDGE), (1.0, KEEPING_BACK)])
def test_moqlearning_complies_under_the_minimal_weights_and_not_without(factor, expected):
    from morl_baselines.single_policy.ser.mo_q_learning import MOQLearning

    cliff = morl_norms.load("cliff")
    mix = np.array([1.0, factor * morl_norms.weights(cliff).weights["keep_back"]])
    agent = MOQLearning(seeded(cliff), weights=mix, gamma=0.95, learning_rate=1.0, log=False, seed=0)
    agent.train(time.time(), total_timesteps=10_000)
    assert value(cliff, lambda seen: agent.eval(seen, mix)) == pytest.approx(expected)


def test_mpmoqlearning_finds_both_ways():
    from morl_baselines.multi_policy.multi_policy_moqlearning.mp_mo_q_learning import MPMOQLearning

    # It evaluates whole episodes, so they must end.
    cliff = morl_norms.load("cliff").replace(horizon=16)
    settings = {"gamma": 0.95, "learning_rate": 1.0, "weight_selection_algo": "ols", "epsilon_ols": 0.0}
    agent = MPMOQLearning(seeded(cliff), **settings, log=False, seed=0)
    agent.train(
        total_timesteps=60_000,
        eval_env=seeded(cliff),
        ref_point=np.array([-100.0, -100.0]),
        timesteps_per_iteration=20_000,
        num_eval_episodes_for_front=1,
    )
    front = np.array(agent.linear_support.ccs)
    for point in (ALONG_THE_EDGE, KEEPING_BACK):
        assert np.abs(front - point).max(axis=1).min() < 1e-3, front


def test_pql_learns_the_front():
    from morl_baselines.multi_policy.pareto_q_learning.pql import PQL

    norms = [morl_norms.Norm("keep_off", forbid="lawn")]
    arguments = {"desc": ["SFG", "FHF", "FFF"], "is_slippery": False}
    # The goal is 2 steps away through cell 1, and 6 steps away round the hole.
    lake = morl_norms.Problem(gym.make("FrozenLake-v1", **arguments), norms, 0.9, labels={"lawn": [1]})
    agent = PQL(seeded(lake), np.array([-1.0, -10.0]), gamma=0.9, final_epsilon=1.0, log=False, seed=0)
    agent.train(total_timesteps=4000, eval_env=seeded(lake), action_eval="pareto_cardinality")
    front = sorted(agent.get_local_pcs(0))
    # Waiting before the crossing discounts its violation as much as the reward.
    crossings = [[0.9**step, -(0.9**step)] for step in (4, 3, 2, 1)]
    assert np.array(front) == pytest.approx(np.array([[0.9**5, 0.0], *crossings]))


def test_envelope_follows_the_weights_that_it_is_given():
    import torch
    from morl_baselines.multi_policy.envelope.envelope import Envelope

    torch.set_num_threads(1)
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    problem = Fork.problem()
    settings = {"net_arch": [32, 32], "batch_size": 32, "learning_rate": 5e-3, "target_net_update_freq": 50}
    agent = Envelope(seeded(problem), **settings, gamma=0.9, initial_epsilon=1.0, log=False, seed=0)
    agent.train(total_timesteps=800, verbose=False)
    for mix, expected in (([0.95, 0.05], [9.0, -1.0]), ([0.05, 0.95], [3.6, 0.0])):
        assert value(problem, lambda seen, w=mix: agent.eval(seen, np.array(w))) == pytest.approx(expected)
