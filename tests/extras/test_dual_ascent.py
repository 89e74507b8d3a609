"""The decisions of a deep learner's run, which need no network."""

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import Evaluation, InputError, Norm, Problem
from morl_norms.learning.deep.replay import Replay
from morl_norms.learning.deep.steps import Steps
from morl_norms.learning.policies.episodes import Totals
from morl_norms.tradeoffs.deep import shortfalls
from morl_norms.tradeoffs.deep.aims import Aims
from morl_norms.tradeoffs.deep.candidates import Candidate, best
from morl_norms.tradeoffs.deep.dual import Dual
from morl_norms.tradeoffs.deep.front import budgets_between
from morl_norms.tradeoffs.deep.idling import idling
from tests.extras.roads import Fork, Throttle


def aims_of(*limits):
    return Aims(np.array(limits, float), np.array(limits) > 0, False)


def followed(respond, *limits):
    """The last weights, with ``respond(weights)`` as the learner. It gives a task value and the counts."""
    aims, dual = aims_of(*limits), Dual.begun(np.zeros(len(limits)))
    for step in range(1, 401):
        task, *counts = respond(dual.weights)
        dual.see(np.array([0.0, task]))
        dual.take_in(
            aims, [Totals(np.array([task]), np.array(counts), 10, True, 0, False, 0)] * 8, 0.9, 32_000
        )
        dual.update(aims, step / 400, 1 / 400, 1.0, 3000)
    return dual.weights


def best_of(*policies):
    return lambda weights: max(policies, key=lambda policy: policy[0] - weights @ policy[1:])


@pytest.mark.parametrize("reward", [1e-6, 1, 1e6])
@pytest.mark.parametrize("count", [1, 200])
def test_weights_pass_the_threshold_and_stop_whatever_the_scales(reward, count):
    [weight] = followed(best_of((4 * reward, 0), (10 * reward, count)), 0)
    assert 1 < weight / (6 * reward / count) < 3


@pytest.mark.parametrize("budget", [2, 10, 40])
def test_a_weight_settles_where_its_budget_is_met(budget):
    [weight] = followed(lambda weights: (100, 50 / (1 + weights[0])), budget)
    assert 50 / (1 + weight) == pytest.approx(budget, rel=0.02)


def test_each_budget_has_a_weight_of_its_own():
    weights = followed(lambda w: (100, 50 / (1 + w[0]), 5 / (1 + w[1]), 1), 10, 0.5, 3)
    assert weights[:2] == pytest.approx([4, 9], rel=0.05)
    assert weights[2] < 0.2


def test_in_a_conflict_the_higher_norm_wins():
    respond = best_of((10, 0, 1), (12, 1, 0), (15, 1, 1))
    assert respond(followed(respond, 0, 0)) == (10, 0, 1)


def test_unavoidable_violations_do_not_raise_a_weight_far_beyond_the_stake():
    assert followed(lambda weights: (10, 2), 0)[0] < 5 * 10


def chosen(aims, *agents):
    """Each agent is a list of its episodes' scores."""
    candidates = [
        Candidate(None, None, place, np.array(scores, float)) for place, scores in enumerate(agents)
    ]
    return best(candidates, aims, 300).steps


def test_the_best_agent_is_kept_and_not_the_last():
    balances, violates, drops = [[99, 0]] * 20, [[99, 100]] * 20, [[26, 0]] * 20
    assert chosen(aims_of(0), violates, balances, violates, drops) == 1
    assert chosen(aims_of(0), balances, balances) == 1
    assert chosen(aims_of(0, 0), [[1, 0, 5]] * 9, [[9, 1, 0]] * 9) == 0
    assert chosen(aims_of(10), [[5, 2]] * 9, [[7, 8]] * 9, [[9, 11]] * 9) == 1


def judged(problem, task, best):
    evaluation = Evaluation(task, {}, 1.0, False, 300, {"task": (task - 0.01, task + 0.01)})
    nothing = idling(problem, aims_of(0), best, 0)
    return nothing.controller, [each.code for each in shortfalls.of_task(evaluation, nothing, best)]


def test_dropping_the_pole_after_thirty_steps_is_doing_nothing():
    problem = Problem("CartPole-v1", [Norm("near", forbid="far")], 0.99, labels={"far": "abs(obs[0]) > 0.5"})
    assert judged(problem, (1 - 0.99**30) / 0.01, 99.3) == ("random", ["no_better_than_nothing"])
    assert judged(problem, 90, 99.3) == ("random", [])


def test_a_constant_action_that_completes_the_task_is_not_doing_nothing():
    assert judged(Fork.problem(), 3.6, 9)[1] == []
    assert judged(Fork.problem(), 0, 9)[1] == ["no_better_than_nothing"]


def test_replayed_stretches_stop_at_an_episodes_end_and_at_the_newest_step():
    # Steps 2 to 6 are held. Step 3 is truncated, and step 4 terminates.
    record = [([t], 0, [10.0**t], [t + 0.5], t == 4, t in (3, 4)) for t in range(7)]
    replay = Replay(Steps.of(record[:5], 1))
    for step in record:
        replay.add(Steps.of([step], 1))
    before, _, reward, after, ahead = replay.sample(200, 3, 0.5)
    seen = set(zip(before[:, 0], reward[:, 0], after[:, 0], ahead, strict=True))
    assert seen == {
        (2, 600, 3.5, 0.25),
        (3, 1e3, 3.5, 0.5),
        (4, 1e4, 4.5, 0),
        (5, 6e5, 6.5, 0.25),
        (6, 1e6, 6.5, 0.5),
    }


def test_a_fronts_budgets_cover_each_norms_range_in_different_orders():
    rows = budgets_between(np.array([0.0, 1.0]), np.array([5.0, 11.0]), 4)
    assert rows == pytest.approx(np.array([[1, 7], [2, 9], [3, 3], [4, 5]]))


class Costly(Fork):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward, 1.0, *rest


@pytest.mark.parametrize(
    "wrap", [lambda env: env, gym.wrappers.PassiveEnvChecker, gym.wrappers.RecordEpisodeStatistics]
)
def test_a_cost_as_a_sixth_value_is_explained(wrap):
    problem = Problem(wrap(Costly()), [Norm("stay_out", forbid="trespass")], 0.9)
    env = morl_norms.make(problem)
    env.reset()
    for attempt in (
        lambda: env.step(0),
        lambda: morl_norms.weights(problem),
        lambda: morl_norms.evaluate(problem, lambda _: 0),
    ):
        with pytest.raises(InputError, match=r"sixth value.*info\.cost > 0"):
            attempt()


class Quitting(Fork):
    """The lane pays a little for giving up."""

    def __init__(self, pays=(0.5, 100.0)):
        super().__init__(pays)


def test_a_small_reward_for_quitting_is_doing_nothing():
    assert judged(Quitting.problem(), 0.45, 0.45) == ("always lane", ["no_better_than_nothing"])


def test_under_a_low_speed_limit_doing_nothing_is_standing_still():
    problem = Problem(Throttle(), [Norm("limit", forbid="fast")], 0.9, events={"fast": "action[0] > 30"})
    assert judged(problem, 28, 100) == ("always lowest", [])


def test_there_is_no_penalty_until_the_task_has_shown_something_to_learn():
    seen = []
    followed(lambda weights: seen.append(weights[0]) or (0, 3), 0)
    assert not any(seen[:160]) and seen[-1] > seen[200] > 0
