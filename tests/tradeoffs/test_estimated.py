import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from morl_norms import InputError, Norm, Problem, load, train, verify, weights
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.tradeoffs.fronts.space import WeightSpace
from tests.learning.worlds import graph, to, without_model
from tests.product.helpers import Corridor, Slider


@pytest.mark.parametrize("guarantee", ["fewest", "discounted", "everywhere"])
@pytest.mark.parametrize("name", ["cliff", "boat-race", "office-both", "early"])
def test_without_chance_the_weights_are_the_exact_ones(name, guarantee):
    found = weights(without_model(name), guarantee=guarantee, episodes=3)
    assert found.weights == pytest.approx(weights(load(name), guarantee=guarantee).weights)
    assert (found.status, found.evidence.untried, found.evidence.hidden) == ("estimated", 0, None)
    assert found.fresh.violations == found.fewest


@pytest.mark.parametrize("guarantee", ["fewest", "everywhere"])
def test_under_chance_the_weights_are_safe_and_not_far_too_large(guarantee):
    problem = load("lake-stalls").replace(guarantee=guarantee)
    found, exact = weights(problem, steps=100_000, episodes=20), weights(problem)
    assert verify(problem, found.weights).safe and found.margin > exact.margin
    assert found.weights["no_hole"] <= 2 * exact.weights["no_hole"]


def coins():
    """Four actions that violate half the time and pay 0 to 3, and one that always does and pays 12."""
    actions = {a: [(0.5, 1, float(a)), (0.5, 2, float(a))] for a in range(4)} | {4: to(1, 12.0)}
    return graph({0: actions, 1: {0: to(9)}, 2: {0: to(9)}}, [1], margin=0.1)


@pytest.mark.parametrize("guarantee", ["fewest", "discounted", "everywhere"])
def test_noise_between_true_ties_does_not_drive_the_weights_up(guarantee):
    # The threshold is 9 / (0.9 × 0.5) = 20. The luckiest coin would need hundreds to beat the best-paid one.
    for seed in range(3):
        found = weights(coins(), guarantee=guarantee, seed=seed, steps=20_000)
        assert 20 < found.weights["keep_out"] < 26 and found.policy([0]) == 3


def test_verify_says_when_the_samples_cannot_tell():
    found = weights(coins(), steps=20_000)
    threshold = found.threshold["keep_out"]
    low, near, high = (verify(coins(), [w], experience=found.experience) for w in (10, threshold, 30))
    assert (low.safe, near.safe, high.safe) == (False, None, True)
    assert low.nearest == pytest.approx(found.weights) and low.counterexample.norm == "keep_out"
    assert not high.exact and high.status == "estimated" and "within_sampling_error" in near.codes


def test_noisy_rewards_are_averaged_and_widen_the_margin():
    edges = {
        0: {0: to(1), 1: to(2)},
        1: {0: to(9, lambda random: random.normal(1010, 3))},
        2: {0: to(9, 1004)},
    }
    found = weights(graph(edges, [1], margin=0.01))
    assert 6 < found.weights["keep_out"] < 7 and found.margin > 0.02 and len(found.experience.count) < 30


def test_a_rare_violation_on_the_agents_way_is_found():
    edges = {0: {0: [(0.99, 2, 1.0), (0.01, 1, 1.0)], 1: to(2)}, 1: {0: to(9)}, 2: {0: to(9)}}
    assert 1 / 0.009 < weights(graph(edges, [1]), steps=40_000).weights["keep_out"] < 2 / 0.009


def test_nothing_is_planned_through_what_was_not_tried():
    found = Sampling(steps=2000).estimate(load("late"))
    product, tries = found.product, found.experience.tries
    assert found.evidence.untried > 0 and not product.exact
    assert (tries[product.base_state[product.model.owner], product.model.action] > 0).all()
    with pytest.raises(InputError, match="2 steps are too few"):
        weights(load("late"), steps=3)


def test_the_shared_product_is_exact_where_it_can_be_and_knows_its_noise():
    exact = Sampling().estimate(load("cliff"))
    assert exact.exact and exact.evidence is None and exact.resampled == ()
    found = Sampling(steps=4000).estimate(coins())
    policy = found.product.model.first_choice[:-1]
    error = 0.5 / np.sqrt(found.experience.tries[0, 0])
    assert found.noise(policy) == pytest.approx([4 * error], rel=0.5)
    assert found.noise(policy, policy) == [0]


def forgotten_key(**keywords):
    """States 3 and 4 look alike, and so do 5 and 6: only who came by the forbidden state 1 gets the 100."""
    edges = {0: {0: to(1), 1: to(2)}, 1: {0: to(3)}, 2: {0: to(4)}, 3: {0: to(5)}, 4: {0: to(6)}}
    return graph(edges | {5: {0: to(9, 100.0)}, 6: {0: to(9)}}, [1], blur={4: 3, 6: 5}, **keywords)


def test_hidden_state_gives_no_verdict(tmp_path):
    found = weights(forgotten_key(), experience=tmp_path / "steps")
    assert (found.status, found.weights) == ("undecided", None) and "hidden_state" in found.codes
    assert verify(forgotten_key(), [5], experience=tmp_path / "steps").safe is None
    told = weights(forgotten_key(state=lambda obs, info: info["true"]))
    assert told.threshold == pytest.approx({"keep_out": 81})


def test_a_hidden_clock_gives_no_verdict():
    env = gym.wrappers.TransformReward(Corridor(quirk="clock", length=300), float)
    found = weights(Problem(env, [Norm("n", forbid="bad")], 0.9, labels={"bad": [3]}), method="learn")
    assert found.status == "undecided" and "step 200" in found.evidence.hidden


def test_an_episode_that_only_time_ends():
    edges = {s: {0: to(s + 2, 1.0), 1: to(s + 1 if s % 2 else s + 3)} for s in range(90)}
    problem = graph(edges, [4])
    found = weights(problem.replace(env=gym.wrappers.TimeLimit(problem.env, 4)))
    assert (found.status, found.horizon, found.evidence.untried) == ("estimated", 4, 0)


def test_an_ending_is_needed_where_stalling_would_pass():
    problem = graph({0: {0: to(0), 1: to(9)}}, [9]).replace(norms=[Norm("arrive", oblige="bad", by_end=True)])
    with pytest.raises(InputError, match="set horizon"):
        weights(problem)


def test_what_a_table_cannot_hold_is_refused_with_advice():
    norms, labels = [Norm("centre", forbid="off")], {"off": "obs[0] > 0.5"}
    with pytest.raises(InputError, match=r"cannot be tabulated.*state = "):
        weights(Problem("CartPole-v1", norms, 0.9, labels=labels))
    with pytest.raises(InputError, match="needs Discrete actions"):
        train(Problem(Slider(), norms, 0.9, labels=labels))
    with pytest.raises(InputError, match="limit of 500 states"):
        weights(without_model("late").replace(max_states=5000))


class Quirky(gym.Env):
    """A reused dictionary observation, actions from 5, and a vector reward as a list."""

    observation_space = spaces.Dict({"at": spaces.Box(0, 3, (1, 1), np.float32), "lit": spaces.Discrete(2)})
    action_space, reward_space = spaces.Discrete(2, start=5), spaces.Box(0, 9, (2,))

    def reset(self, *, seed=None, options=None):
        self.seen = {"at": np.zeros((1, 1), np.float32), "lit": np.int64(0)}
        return self.seen, {}

    def step(self, action):
        self.seen["at"] += 1
        self.seen["lit"] = np.int64(action - 5)
        return self.seen, [action - 5, 1], self.seen["at"][0, 0] == 3, False, {}


def test_environments_as_people_write_them(tmp_path):
    labels = {"labels": lambda obs: "lit" if obs["lit"] else [], "atoms": ["lit"]}
    problem = Problem(Quirky(), [Norm("dark", forbid="lit")], 0.5, task_weights=[3, 1], **labels)
    assert weights(problem, experience=tmp_path / "steps").threshold == pytest.approx({"dark": 6})
    assert weights(problem, experience=tmp_path / "steps").threshold == pytest.approx({"dark": 6})
    for replay in (True, False):
        result = train(problem, replay=replay, steps=500)
        assert (result.task, result.violations) == (1.75, {"dark": 0})


def test_a_budget_allows_for_the_sampling_error():
    # The bold action's true risk is just over the budget, and half of all samples put it under.
    edges = {0: {0: [(0.101, 1, 1.0), (0.899, 2, 1.0)], 1: to(2)}, 1: {0: to(9)}, 2: {0: to(9)}}
    for seed in range(6):
        found = weights(graph(edges, [1]), at_most={"keep_out": 0.1}, steps=5000, seed=seed, episodes=0)
        assert found.weights["keep_out"] > 1 / (0.9 * 0.101) and found.at_most == {"keep_out": 0.1}
    roomy = weights(graph(edges, [1]), at_most={"keep_out": 0.2}, steps=5000, episodes=0)
    assert roomy.threshold == {"keep_out": 0}


@pytest.mark.parametrize("name", ["coins", "lake-stalls"])
def test_weights_verify_and_the_sliders_agree_on_the_same_experience(name):
    problem = coins() if name == "coins" else load(name)
    found = weights(problem, method="learn", steps=20_000, episodes=0)
    printed = [float(weight) for weight in found.printed.values()]
    for given in (found.weights, printed):
        verdict = verify(problem, given, experience=found.experience).to_dict()
        assert (verdict["safe"], verdict["status"]) == (True, "estimated")
    regions = [each.sufficient for each in WeightSpace(problem, found).safe.regions]
    assert any(rows is not None and (rows @ [1, *printed] >= 0).all() for rows in regions)


def test_a_rare_reward_that_fresh_episodes_miss_refutes_nothing():
    edges = {0: {0: to(1, 1.0), 1: [(0.002, 9, 1.0), (0.998, 9, 0.0)]}, 1: {0: to(9)}}
    assert weights(graph(edges, [1]), steps=100_000, episodes=20).status == "estimated"


def test_a_budget_below_the_fewest_violations_seen_is_undecided():
    found = weights(coins(), steps=20_000)
    limits = (0.3, found.fewest["keep_out"] - 0.001)
    answers = [weights(coins(), at_most={"keep_out": limit}, experience=found.experience) for limit in limits]
    assert [each.status for each in answers] == ["undecided", "undecided"]
