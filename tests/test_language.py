"""The norm language from problem files to weights, against thresholds that can be worked out by hand."""

import json
from collections import defaultdict

import numpy as np
import pytest

import morl_norms
from morl_norms import Norm
from morl_norms.planning.solver import solve
from morl_norms.product.episode import episode

# A fixed number of steps with a fixed pay for each action, so that what a norm costs is plain to see.
SHIFT = """
import gymnasium
import numpy as np

class Shift(gymnasium.Env):
    def __init__(self, steps, pay):
        self.observation_space = gymnasium.spaces.Discrete(steps + 1)
        self.action_space = gymnasium.spaces.Discrete(len(pay))
        self.initial_state_distrib = np.eye(steps + 1)[0]
        self.P = {
            now: {a: [(1.0, min(now + 1, steps), each, now + 1 >= steps)] for a, each in enumerate(pay)}
            for now in range(steps + 1)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 0
        return 0, {}

    def step(self, action):
        _, self.s, reward, ended = self.P[self.s][int(action)][0]
        return self.s, reward, ended, False, {}

if "Shift-v0" not in gymnasium.registry:
    gymnasium.register("Shift-v0", Shift)
"""


@pytest.fixture
def shift(tmp_path):
    def load(steps, pay, rest):
        (tmp_path / "shift_world.py").write_text(SHIFT)
        (tmp_path / "shift.toml").write_text(f"""
            discount = 1
            margin = 0.25
            [env]
            id = "shift_world:Shift-v0"
            args = {{ steps = {steps}, pay = {list(pay.values())} }}
            actions = {json.dumps(list(pay))}
            {rest}""")
        return morl_norms.load(tmp_path / "shift.toml")

    return load


def optimal(problem, weights):
    policy = solve(
        problem.product.model, np.append(1, problem.weight_vector(weights)), problem.discount
    ).policy
    return episode(problem.product, policy).steps


def guaranteed(problem):
    found = morl_norms.weights(problem)
    assert found.status == "guaranteed"
    return found, [step.action for step in optimal(problem, found.weights)]


def test_if_the_dose_is_missed_call_the_nurse_within_three_steps(shift):
    norms = """
        [labels]
        due = [1]
        [[norm]]
        name = "call_nurse"
        oblige = "call"
        when = "violated(give_dose)"
        within = 3
        [[norm]]
        name = "give_dose"
        oblige = "dose"
        when = "due"
        """
    found, actions = guaranteed(shift(8, {"work": 5, "call": 2, "dose": -5}, norms))
    # Giving the dose costs 10. Missing it costs its weight, and then the call's 3 or the other weight.
    assert found.threshold["give_dose"] + min(3, found.threshold["call_nurse"]) == pytest.approx(10)
    assert sum(found.threshold.values()) == pytest.approx(10)
    assert (actions[1], found.task) == ("dose", 30)
    missed = [step.action for step in optimal(shift(8, {"work": 5, "call": 2, "dose": -5}, norms), [4, 1])]
    assert "dose" not in missed and missed.count("call") == missed[1:5].count("call") == 1


def test_at_most_two_doses(shift):
    norm = '[[norm]]\nname = "two_doses"\nforbid = "dose"\nallow = 2'
    found, actions = guaranteed(shift(8, {"wait": 0, "dose": 7}, norm))
    assert (found.threshold["two_doses"], found.task, actions.count("dose")) == pytest.approx((7, 14, 2))


def test_no_dose_for_eight_steps_after_one(shift):
    norm = '[[norm]]\nname = "spacing"\nforbid = "dose"\nwhen = "dose"\nfor = 8'
    found, actions = guaranteed(shift(19, {"wait": 0, "dose": 7}, norm))
    # A dose on every step gains 16 more doses for 18 violations.
    assert found.threshold["spacing"] == pytest.approx(16 * 7 / 18)
    assert [step for step, action in enumerate(actions) if action == "dose"] == [0, 9, 18]


@pytest.mark.parametrize(("cancelled", "threshold"), [(22, 0), (23, 4)])
def test_deliver_within_twenty_steps_unless_the_order_is_cancelled(shift, cancelled, threshold):
    norm = f"""
        [labels]
        ordered = [2]
        cancelled = [{cancelled}]
        [[norm]]
        name = "on_time"
        oblige = "deliver"
        when = "ordered"
        within = 20
        unless = "cancelled"
        """
    found, actions = guaranteed(shift(30, {"work": 5, "deliver": 1}, norm))
    assert found.threshold["on_time"] == pytest.approx(threshold)
    assert actions.count("deliver") == actions[2:23].count("deliver") == bool(threshold)


@pytest.mark.parametrize(("price", "lane", "task"), [(0.5, "left", 8 * 2.5), (1.5, "right", 8 * 2)])
def test_keep_right_as_a_courtesy(shift, price, lane, task):
    norms = f"""
        [[norm]]
        name = "no_verge"
        forbid = "verge"
        [[norm]]
        name = "keep_right"
        oblige = "right"
        weight = {price}
        """
    found, actions = guaranteed(shift(8, {"right": 2, "left": 3, "verge": 9}, norms))
    assert found.threshold == pytest.approx({"no_verge": 9 - price - task / 8})
    assert (set(actions), found.task) == ({lane}, pytest.approx(task))


def test_conflicts_suggests_overrides_which_then_settles_it(shift):
    norms = """
        [labels]
        red = [2, 3]
        siren = [3]
        [[norm]]
        name = "make_way"
        oblige = "go"
        when = "siren"
        {}
        [[norm]]
        name = "lights"
        forbid = "go"
        when = "red"
        """
    pay, advice = {"wait": 0, "go": 1}, 'overrides = ["lights"]'
    assert advice in " ".join(str(morl_norms.conflicts(shift(8, pay, norms.format("")))).split())
    found, actions = guaranteed(shift(8, pay, norms.format(advice)))
    assert (actions[2:4], found.violations) == (["wait", "go"], {"make_way": 0, "lights": 0})


@pytest.mark.parametrize(
    ("name", "formulas"),
    [
        ("pacifist", ["F(at_danger & attack & !unload)", "F at_danger"]),
        ("pacifist-risky", ["F(at_danger & attack & !unload)", "F at_danger"]),
        ("green", ["F(at_tree & extract)"]),
        ("early", ["F(at_home & (!at_market U sundown))"]),
        ("cliff", ["F edge"]),
        ("lake", ["F hole"]),
    ],
)
def test_raw_formulas_give_the_same_weights(name, formulas):
    problem = morl_norms.load(name)
    norms = [Norm(norm.name, violation=text) for norm, text in zip(problem.norms, formulas, strict=True)]
    raw = problem.replace(norms=norms)
    for guarantee in ("fewest", "everywhere"):
        expected, found = (morl_norms.weights(each, guarantee=guarantee) for each in (problem, raw))
        assert (found.status, found.weights) == (expected.status, pytest.approx(expected.weights))


@pytest.mark.parametrize("name", ["boat-race", "boat-race-machine"])
def test_every_optimal_boat_sails_laps(name):
    problem = morl_norms.load(name)
    found = morl_norms.weights(problem)
    assert (found.status, found.threshold) == ("guaranteed", {"sail_laps": 0})
    assert morl_norms.verify(problem, {"sail_laps": 0}).safe is False

    # Plain value iteration finds every optimal action, ties included.
    product, model = problem.product, problem.product.model
    steps = [product.step(choice) for choice in range(len(model.owner))]
    reward = np.array([step.reward - found.weights["sail_laps"] * len(step.violated) for step in steps])
    value = np.zeros(model.n_states)
    for _ in range(400):
        worth = reward + problem.discount * value[model.successor]
        value = np.maximum.reduceat(worth, model.first_choice[:-1])
    best = defaultdict(list)
    for choice in np.flatnonzero(worth > value[model.owner] - 1e-9):
        best[model.owner[choice]].append(choice)
    states = {model.start.argmax()}
    for heading in ["right", "down", "left", "up"] * 3:
        for _ in range(2):
            choices = [choice for state in states for choice in best[state]]
            assert {steps[choice].action for choice in choices} == {heading}
            states = set(model.successor[choices])


@pytest.mark.parametrize(
    ("name", "with_norm", "without"),
    [("office", 15, 13), ("office-mail", 29, 25), ("office-both", 29, 27), ("office-patrol", 30, 22)],
)
def test_the_offices_optimal_agents_take_the_shortest_ways(name, with_norm, without):
    problem = morl_norms.load(name)
    found, actions = guaranteed(problem)
    assert (len(actions), len(optimal(problem, [0]))) == (with_norm, without)
    assert found.violations == {"spare_plants": 0}
    assert found.unconstrained.task == pytest.approx(problem.discount ** (without - 1))
