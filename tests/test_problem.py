import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, RewardMachine
from morl_norms.problem import Problem, make
from morl_norms.problem_file import load
from morl_norms.sources.arrays import table_from_arrays
from tests.product.helpers import NO_HOLE, lake

RANKED = [
    Norm("a", forbid="left", rank=1),
    Norm("b", forbid="up", rank=1),
    Norm("toll", forbid="down", weight=2),
    NO_HOLE,
    Norm("c", forbid="right", rank=2),
]
ARRIVE = [Norm("arrive", oblige="goal", by_end=True)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"discount": 1.5}, "discount must be a number above 0 and at most 1, got 1.5"),
        ({"discount": np.nan}, "discount"),
        ({"discount": True}, "discount"),
        ({"discount": "0.9"}, "discount"),
        ({"margin": 0}, "margin must be a number above 0"),
        ({"horizon": 2.5}, "horizon must be a whole number"),
        ({"guarantee": "fewst"}, "did you mean 'fewest'"),
        ({"norms": ["hole"]}, "norms must be a list"),
        ({"norms": [Norm("x", forbid="hol")]}, "did you mean 'hole'"),
        ({"labels": {"hole": [16]}}, "label 'hole' lists 16, which is no observation"),
        ({"labels": {"hole": [1.5]}}, "lists 1.5"),
        ({"labels": {"hole": 5}}, "must be a list of observations"),
        ({"labels": {"hole": [5], "left": [0]}}, "'left' is both an action and"),
        ({"labels": {"hole": [5], "start": [0]}}, "'start' is both"),
        ({"events": {"hole": "reward < 0"}}, "'hole' is both"),
        ({"labels": lambda obs, info: []}, "needs atoms"),
        ({"labels": lambda: "hole", "atoms": ["hole"]}, r"must take \(obs, info\)"),
        ({"actions": ["left", "right"]}, "needs 4 names"),
        ({"actions": ["a", "a", "b", "c"]}, "'a' twice"),
        ({"task_weights": [1, 2]}, "task_weights needs one number"),
        ({"env": "FrozenLak-v1"}, "did you mean 'FrozenLake-v1'"),
        ({"env": 3}, "env must be"),
        ({"env": None}, "an env or a model"),
    ],
)
def test_bad_input_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        lake(**keywords)


def test_weights_go_by_objective_or_member():
    problem = lake(RANKED)
    assert problem.objectives == ("a+b", "no_hole", "c")
    for weights in ({"c": 3, "b": 1, "no_hole": 2}, {"a+b": 1, "no_hole": 2, "c": 3}, np.arange(1, 4)):
        assert problem.weight_vector(weights).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"a": 1, "no_hol": 1, "c": 1}, "did you mean 'no_hole'"),
        ({"a": 1, "c": 1}, "none is given for 'no_hole'"),
        ({"a": 1, "b": 2, "no_hole": 1, "c": 1}, "share one weight"),
        ({"toll": 1}, "fixed price"),
        ([1, -1, 1], "'no_hole' must be.*at least 0, got -1"),
        ([1, np.inf, 1], "got inf"),
        ([1, 1], "one number for each"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        lake(RANKED).weight_vector(weights)


def test_replace_keeps_what_it_can():
    problem = lake()
    product = problem.product
    assert problem.replace(margin=2, guarantee="discounted").product is product
    assert problem.replace(horizon=3).product.table is product.table
    assert problem.replace(discount=1).product.horizon == 100
    for changed in (
        problem.replace(labels={"hole": [5]}),
        dataclasses.replace(problem, labels={"hole": [5]}),
    ):
        assert changed.product.table.labels["hole"].sum() == 1


def test_reordering_moves_ranks_as_wholes():
    problem = lake(RANKED, env=gym.make("FrozenLake-v1", max_episode_steps=-1))
    turned = problem.reordered(["c", "no_hole", "b"])
    assert turned.objectives == ("c", "no_hole", "a+b")
    before, after = problem.product.model, turned.product.model
    assert (before.charges[before.charge][:, ::-1] == after.charges[after.charge]).all()
    assert (before.task == after.task).all()
    with pytest.raises(InputError, match="lacks 'no_hole'"):
        problem.reordered(["c", "a"])


def test_an_ending_comes_from_the_time_limit_only_where_it_is_needed():
    assert lake().effective_horizon is None
    assert load("dilemma").effective_horizon is None
    assert lake(ARRIVE).effective_horizon == lake(discount=1).effective_horizon == 100
    assert lake(ARRIVE, horizon=7).effective_horizon == 7
    assert lake(ARRIVE, env=gym.make("FrozenLake-v1", max_episode_steps=9)).product.step_number.max() == 8
    assert Problem("CartPole-v1", [], 1).effective_horizon == 500
    with pytest.raises(InputError, match=r"the norm 'arrive' needs every episode to end.*set horizon"):
        _ = lake(ARRIVE, env="CliffWalking-v1").product


def test_a_vector_task_is_kept_or_combined():
    rewards = {"gold": [[3.0]], "time": [[-1.0]]}
    table = table_from_arrays([[[1.0]]], rewards, actions=["dig"])
    problem = Problem(None, [Norm("toll", forbid="dig", weight=0.5)], 0.9, model=table)
    assert problem.task_names == ("gold", "time", "prices")
    assert problem.product.model.task.tolist() == [[3, -1, -0.5]]
    combined = problem.replace(task_weights={"time": 2, "gold": 10}).product
    assert combined.model.task.tolist() == [[27.5]]
    assert combined.by_component.task.tolist() == [[3, -1, -0.5]]
    assert combined.model.charges.shape[1] == 0


def test_a_discount_of_zero_is_refused():
    # Nothing after the first step would matter to the learner, so no weight could make it comply.
    with pytest.raises(InputError, match="above 0"):
        load("cliff").replace(discount=0)


def test_a_classic_bolt_adds_to_the_reward_in_both_products():
    problem = load("cliff").replace(task=RewardMachine.restraining_bolt("G !edge", 3))
    env = make(problem)
    env.reset(seed=0)
    assert env.step(0)[1][0] == problem.product.step(0).reward == -1 + 3
