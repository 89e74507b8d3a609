import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import Norm, Problem, make, table_from_arrays
from morl_norms.product import builder
from morl_norms.product.behaviour import behaviour
from morl_norms.sources.simulation import TableEnv
from tests.product.helpers import Corridor, lake

ARRIVE = Norm("arrive", oblige="end", by_end=True)
NO_REST = Norm("no_rest", forbid="stay")


def clocked(length=5):
    """Its table does not show that it truncates at step 9."""
    return Corridor(length, quirk="own limit")


class Opaque(gym.Wrapper):
    """It leaves the problem without a model."""

    def step(self, action):
        return self.env.step(action)


def corridor(env, norms=(NO_REST,), **keywords):
    return Problem(env, norms, 0.9, actions=["stay", "go"], labels={"end": [env.unwrapped.last]}, **keywords)


def limited(limit, length=5):
    return gym.wrappers.TimeLimit(Corridor(length), limit)


def tabled(table, limit, norms=()):
    return Problem(gym.wrappers.TimeLimit(TableEnv(table), limit), norms, 0.9, model=table)


@pytest.mark.parametrize(
    ("env", "horizon"), [(limited(3), 3), (limited(4), None), (clocked(11), 9), (clocked(10), None)]
)
def test_a_limit_that_puts_a_state_out_of_reach_is_the_horizon_and_results_say_so(env, horizon):
    problem = corridor(env)
    found = morl_norms.weights(problem)
    assert found.status == "guaranteed"
    assert found.horizon == make(problem).horizon == horizon
    for result in (found, morl_norms.verify(problem, found.weights), morl_norms.verify(problem, [0])):
        assert ("time_limit_is_horizon" in result.codes) == bool(horizon)


def test_a_monitors_state_can_be_the_one_out_of_reach():
    assert corridor(limited(10), [Norm("rest_little", forbid="stay", allow=6)]).effective_horizon is None
    assert corridor(limited(10), [Norm("rest_little", forbid="stay", allow=7)]).effective_horizon == 10


def test_a_reward_past_the_limit_does_not_lower_the_weight():
    """Grabbing pays 4 at once. Waiting pays 50 on step 6, and the limit is 5."""
    moves, rewards = np.zeros((7, 2, 7)), np.zeros((7, 2))
    moves[np.arange(6), 0, np.arange(1, 7)] = moves[:6, 1, 6] = 1
    rewards[0, 1], rewards[5, 0] = 4, 50
    moves[6, :, 6] = 1
    table = table_from_arrays(moves, rewards, 0, terminal=[6], actions=["wait", "grab"])
    norms = [Norm("patient", forbid="grab")]
    assert morl_norms.weights(tabled(table, 5, norms)).threshold["patient"] == pytest.approx(4)
    assert morl_norms.weights(tabled(table, 6, norms)).threshold["patient"] == 0


@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
def test_a_limit_is_the_horizon_where_the_fewest_violations_would_be_infinite(guarantee):
    no_step = Norm("no_step", forbid="go")
    stuck = corridor(limited(20), [no_step, NO_REST], guarantee=guarantee)
    assert morl_norms.weights(stuck).fewest == {"no_step": 0, "no_rest": 20}
    assert corridor(limited(20), [NO_REST, no_step], guarantee=guarantee).effective_horizon is None
    assert corridor(limited(20), [no_step, NO_REST, Norm("stay_out", forbid="end")]).effective_horizon == 20


def test_the_product_that_settles_the_horizon_is_kept(monkeypatch):
    built, explore = [], builder._explore
    monkeypatch.setattr(builder, "_explore", lambda *given: built.append(1) or explore(*given))
    make(corridor(Corridor()))
    assert not built
    morl_norms.weights(corridor(limited(9)))
    assert len(built) == 1


def test_a_product_that_is_too_large_only_beyond_the_limit_is_solved():
    problem = corridor(limited(6), [Norm("rest_little", forbid="stay", allow=500)], max_states=100)
    assert morl_norms.weights(problem).horizon == 6


@pytest.mark.parametrize("limit", [12, 200, 361, 100_000, 10**9])
@pytest.mark.parametrize("leak", [0.2, 1e-3, 1e-5, 1e-9])
@pytest.mark.parametrize("periodic", [False, True])
def test_the_chance_of_ending_is_that_within_the_limit(limit, leak, periodic):
    """State 0 is left soon, 1 to 4 leak, 5 is a trap and 6 the end."""
    moves = np.zeros((7, 7))
    moves[0, :2] = moves[5, 5] = moves[6, 6] = 1
    moves[1:5, 1:5] = np.roll(np.eye(4), 1, axis=1) if periodic else np.random.default_rng(0).random((4, 4))
    moves[4, 5:] = leak, 2 * leak
    moves /= moves.sum(axis=1, keepdims=True)
    product = tabled(table_from_arrays(moves[:, None], np.zeros((7, 1)), 0, terminal=[6]), limit).product
    ends = behaviour(product, product.model.first_choice[:-1], 0.9).ends
    assert ends == pytest.approx(np.linalg.matrix_power(moves, limit)[0, 6], abs=1e-9 + 1e-15 * limit)


def test_an_agent_that_is_always_too_slow_gives_up():
    """A leap reaches any cell at once, but walking takes nine steps."""
    moves = np.zeros((10, 2, 10))
    moves[np.arange(10), 0, np.minimum(np.arange(1, 11), 9)], moves[:, 1] = 1, 0.1
    table = table_from_arrays(moves, moves[:, :, 9], 0, terminal=[9], actions=["walk", "leap"])
    for limit, ends in ((8, 0), (9, 1)):
        found = morl_norms.weights(tabled(table, limit, [Norm("on_foot", forbid="leap")]))
        assert (found.horizon, found.time_limit, found.agent.ends) == (None, limit, ends)
        assert ("gives_up" in found.codes) == (not ends)


@pytest.mark.parametrize("horizon", [None, 9, 15])
@pytest.mark.parametrize("wrap", [lambda env: env, Opaque, lambda env: gym.wrappers.TimeLimit(env, 50)])
@pytest.mark.parametrize("duty", [ARRIVE, Norm("arrive", compliance="F end")])
def test_running_out_an_environments_own_clock_counts_the_duty(duty, wrap, horizon):
    problem = corridor(wrap(clocked()), [duty], horizon=horizon)
    assert morl_norms.evaluate(problem, lambda obs: 0, episodes=3).violations == {"arrive": 1}
    assert morl_norms.evaluate(problem, lambda obs: 1, episodes=3).violations == {"arrive": 0}
    if wrap is not Opaque:
        assert problem.time_limit == problem.product.horizon == 9


def test_a_declared_clock_is_known_without_a_table():
    env = clocked()
    env.max_episode_steps = 9
    assert [corridor(Opaque(env), horizon=n).effective_horizon for n in (None, 4, 15)] == [None, 4, 9]


def test_a_duty_needs_the_limit_where_an_episode_that_surely_ends_may_outlast_it():
    moves = np.array([[[0.5, 0.5]], [[0.0, 1.0]]])
    table = table_from_arrays(moves, np.zeros((2, 1)), 0, terminal=[1], labels={"end": [1]})
    assert morl_norms.weights(tabled(table, 3, [ARRIVE])).fewest == {"arrive": pytest.approx(1 / 8)}
    assert tabled(table, 100_000, [ARRIVE]).effective_horizon is None


def test_a_caller_that_abandons_episodes_can_have_their_duties_counted():
    env = make(corridor(Opaque(Corridor()), [ARRIVE]))
    env.episode.stop_at(2)
    env.reset()
    assert [env.step(0)[4]["violated"] for _ in range(2)] == [{}, {"arrive": 1}]


def test_lifting_the_limit_gives_the_answer_without_it():
    slow = [Norm("arrive", oblige="goal", within=150)]
    assert lake(slow).effective_horizon == 100
    assert lake(slow, env=gym.make("FrozenLake-v1", max_episode_steps=-1)).effective_horizon is None


@pytest.mark.parametrize("horizon", [None, 40])
def test_minigrids_clock_is_a_time_limit(horizon):
    pytest.importorskip("minigrid")
    env = gym.make("MiniGrid-Empty-5x5-v0", max_steps=7)
    problem = Problem(env, [ARRIVE], 0.9, events={"end": "reward > 0"}, horizon=horizon)
    assert problem.effective_horizon == 7
    assert morl_norms.evaluate(problem, lambda obs: 0, episodes=2).violations == {"arrive": 1}
