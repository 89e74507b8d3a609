"""Tables from a start and a function."""

import enum
import itertools
import os
import subprocess
import sys
from dataclasses import dataclass
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import InputError, Norm, Problem, table_from_function
from morl_norms.progress import listening


@dataclass(frozen=True)
class Place:
    cell: int
    bag: frozenset = frozenset({"map", "key"})


class Pair(NamedTuple):
    cell: int
    floor: int = 0


Room = enum.Enum("Room", "HALL GARDEN SHOP")

FORMS = {
    "numbers": ([-3, 40, 7], "40"),
    "tuples": ([(0, False), (5, True), (2, False)], "(5, True)"),
    "strings": (["hall", "garden", "shop"], "garden"),
    "nested": ([((0, 0), "a"), ((0, 1), "b"), None], "((0, 1), 'b')"),
    "named": ([Pair(0), Pair(1), Pair(2)], "Pair(cell=1, floor=0)"),
    "sets": ([frozenset(), frozenset("ba"), frozenset("c")], "{'a', 'b'}"),
    "dataclasses": ([Place(0), Place(1), Place(2)], "Place(cell=1, bag={'key', 'map'})"),
    "enums": (list(Room), "GARDEN"),
}
KEEP_OFF = [Norm("keep_off", forbid="grass")]


def walk(states, **keywords):
    """Across the grass to the shop pays 10 on the second step. Going round pays 4 at once."""
    hall, garden, shop = states

    def transitions(state, action):
        if state == garden:
            return [(1, shop, 10, True, "arrive")] if action == "cut" else []
        return [(1, garden, 0, False)] if action == "cut" else [(1, shop, 4, True, ["arrive"])]

    return table_from_function(hall, transitions, ["cut", "round"], **keywords)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("where", ["table list", "table test", "table function", "list", "test", "event"])
def test_any_hashable_state_gives_the_threshold(form, where):
    states, said = FORMS[form]
    garden = states[1]
    of_table, of_problem = {
        "table list": ({"grass": [garden]}, {}),
        "table test": ({"grass": lambda state: state == garden}, {}),
        "table function": (lambda state: ["grass"] if state == garden else None, {}),
        "list": (None, {"labels": {"grass": [garden]}}),
        "test": (None, {"labels": {"grass": lambda obs: obs == garden}}),
        "event": (None, {"events": {"grass": lambda obs, action, reward, after: obs == garden}}),
    }[where]
    problem = Problem(norms=KEEP_OFF, discount=0.5, model=walk(states, labels=of_table), **of_problem)
    found = morl_norms.weights(problem)
    assert found.status == "guaranteed"
    assert found.threshold["keep_off"] == pytest.approx((0.5 * 10 - 4) / 0.5)
    assert any(problem.product.describe(state).startswith(said) for state in range(2))


@pytest.mark.parametrize("form", FORMS)
def test_the_live_product_and_learning(form):
    states = FORMS[form][0]
    norms = [*KEEP_OFF, Norm("soon", oblige="arrive", within=3)]
    problem = Problem(norms=norms, discount=0.9, model=walk(states), labels={"grass": [states[1]]})
    env = morl_norms.make(problem)
    env.reset(seed=0)
    seen, *_ = env.step(0)
    assert seen in env.observation_space
    assert problem.layout.split(seen)[0] == states[1]
    assert env.action_masks().tolist() == [True, False]
    assert env.step(0)[1].tolist() == [10, -1, 0]
    trained = morl_norms.train(problem, steps=2000)
    assert morl_norms.evaluate(problem, trained.policy).task == pytest.approx(4)
    assert morl_norms.evaluate(problem, trained.policy, episodes=3).task == pytest.approx(4)


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_policy_knows_its_table(form, tmp_path):
    def problem(grass):
        states = FORMS[form][0]
        return Problem(norms=KEEP_OFF, discount=0.9, model=walk(states, labels={"grass": [states[grass]]}))

    morl_norms.train(problem(1), steps=2000).policy.save(tmp_path / "policy")
    assert morl_norms.evaluate(problem(1), tmp_path / "policy").task == pytest.approx(4)
    with pytest.raises(InputError, match="another problem"):
        morl_norms.evaluate(problem(2), tmp_path / "policy")


def test_the_table_is_the_same_in_every_process():
    code = (
        "import morl_norms; from morl_norms.changes.fingerprint import Digest;"
        "step = lambda s, a: [(0.2, s | {x}, ord(x), len(s) > 1, x) for x in set('abcde')];"
        "print(Digest()(morl_norms.table_from_function(frozenset(), step, 1)))"
    )
    digests = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(digests) == 1


def test_the_lake_as_a_function_is_the_lake():
    lake = gym.make("FrozenLake-v1")
    keys = {"norms": [Norm("dry", forbid="hole")], "discount": 0.95, "labels": {"hole": [5, 7, 11, 12]}}
    table = table_from_function(0, lambda state, action: lake.unwrapped.P[state][action], 4)
    own, given = (morl_norms.weights(Problem(lake, **keys, model=model)) for model in (None, table))
    assert given.status == own.status == "guaranteed"
    assert given.threshold == pytest.approx(own.threshold, abs=1e-9)
    firm = gym.make("FrozenLake-v1", is_slippery=False)
    assert "does not follow its table" in Problem(firm, **keys, model=table).why_no_model


class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 2, (1,), np.int64), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return np.array([0]), {}

    def step(self, action):
        self.cell += action
        return np.array([self.cell]), action, self.cell == 2, False, {}


def test_observe_joins_states_to_an_environment():
    def transitions(state, action):
        return [(1, Place(state.cell + action), action, state.cell + action == 2)]

    table = table_from_function(Place(0), transitions, 2, observe=lambda state: [state.cell])
    keys = {"norms": KEEP_OFF, "discount": 0.9, "labels": {"grass": "obs[0] == 1"}}
    assert Problem(Corridor(), **keys, model=table).has_model
    assert Problem(**keys, model=table).product.describe(0).startswith("Place(cell=0")
    blind = table_from_function(Place(0), transitions, 2, observe=lambda state: [0])
    assert "hides part of the state" in Problem(**keys, model=blind).why_no_model


def test_starts_vectors_and_unused_actions():
    def transitions(state, action):
        assert state in "ab"
        return [(1, "end", (ord(state), -1), True, {"never": False}), (0, "lost", 0, False)] * (action == 0)

    with listening(lambda *report: reports.append(report)):
        reports = []
        table = table_from_function(
            {"b": 0.75, "a": 0.25, "c": 0}, transitions, 3, reward_names=["pay", "time"]
        )
    assert reports
    assert (table.states, table.start.tolist()) == (["a", "b", "end"], [0.25, 0.75, 0])
    assert table.reward.tolist() == [[97, -1], [98, -1]]
    problem = Problem(norms=[Norm("no", forbid="never")], discount=0.9, model=table)
    assert (problem.task_names, problem.env.action_space.n) == (("pay", "time"), 3)


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (lambda: 1 / 0, r"state 'a' with action 'go': ZeroDivisionError.*test_function.py, line"),
        (lambda: (1 / 0 for _ in "x"), "state 'a' with action 'go': ZeroDivisionError"),
        (lambda: None, r"or \[\] to rule the action out"),
        (lambda: (1, "b", 0, True), "one entry is 1"),
        (list, "no action an outcome in state 'a'"),
        (lambda: [(0.5, "b", 0, True)], "sum to 0.5"),
        (lambda: [(0, "b", 0, True)], "sum to 0,"),
        (lambda: [("b", 1, 0, True)], "a probability must be"),
        (lambda: [(-1, "b", 0, True), (2, "b", 0, True)], "a probability must be"),
        (lambda: [(1, ["b"], 0, True)], "must be hashable"),
        (lambda: [(1, object(), 0, True)], "differs from its copy"),
        (lambda: [(1, "b", np.nan, True)], "a reward must be"),
        (lambda: [(0.5, "b", 0, True), (0.5, "b", (1, 2), True)], "needs 1 components"),
        (lambda: [(1, "b", True, 5)], "terminated must be true or false"),
        (lambda: [(1, "b", 0, True, False)], "fifth entry must give names"),
        (lambda: [(1, "b", 0, True, [3])], "fifth entry must give names"),
        (lambda: ((0.5**n, n, 0, True) for n in itertools.count(1)), "more than 50 states"),
        (lambda: itertools.repeat((0, "b", 0, True)), "max_states outcomes"),
    ],
)
def test_bad_outcomes(outcomes, message):
    with pytest.raises(InputError, match=message):
        table_from_function("a", lambda state, action: outcomes(), ["go"], max_states=50)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": {"a": 0.5}}, "start: the probabilities sum to 0.5"),
        ({"start": ["a"]}, "start: a state must be hashable"),
        ({"actions": {"x", "y"}}, "in their order"),
        ({"actions": "go"}, "must be a list"),
        ({"actions": 0}, "whole number"),
        ({"transitions": {}}, "must be a function"),
        ({"labels": {"wet": "b"}}, "must be a list"),
        ({"labels": {"wet": ["c"]}}, "lists no state that can be reached"),
        ({"labels": {"wet": lambda state: state.x}}, "labels, in state 'a': AttributeError"),
        ({"labels": {"wet": lambda state: state}}, "must be true or false"),
        ({"reward_names": ["x", "y"]}, "needs 2 components"),
    ],
)
def test_bad_arguments(keywords, message):
    given = {"start": "a", "transitions": lambda state, action: [(1, "b", 0, True)], "actions": 1}
    with pytest.raises(InputError, match=message):
        table_from_function(**given | keywords)
