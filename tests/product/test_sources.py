"""A table is a model only if it describes the steps that a learner would take."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import morl_norms
from morl_norms import verify, weights
from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError
from morl_norms.norms import Norm
from morl_norms.problem import Problem, make
from tests.product.helpers import HOLES, Corridor, lake

NEAR = [Norm("keep_off", forbid="near")]


def bare(env, **keywords):
    return Problem(env, [], 0.9, **keywords)


class Idle(gym.Wrapper):
    pass


class GenerousLake(FrozenLakeEnv):
    def step(self, action):
        return super().step(action)


class Gated(Corridor):
    def action_masks(self):
        return [self.cell != 2 and not (self.quirk == "tired" and self.clock > 20), True]


class Reporting(Corridor):
    label_names = ("near",)

    def info(self):
        return {"labels": ["near"] * (self.cell == 3)}


class Described(Reporting):
    def __init__(self, **changes):
        super().__init__()
        self.changes = changes

    def tabular_model(self):
        state, action = np.divmod(np.arange(8, dtype=np.uint8), 2)
        table = {"state": state, "action": action, "next_state": state + action, "probability": np.ones(8)}
        table |= {"reward": state + action == 4, "terminated": state + action == 4, "start": np.eye(5)[0]}
        return table | {"labels": {"near": np.arange(5) == 3}} | self.changes


class Overriding(Described):
    def step(self, action):
        return super().step(action)


def slippery(quirk=None):
    env = Corridor(quirk=quirk)
    env.P[1][1] = [(0.9, 2, 0.0, False), (0.1, 0, 0.0, False)]
    return env


@pytest.mark.parametrize(
    ("make_env", "states"),
    [
        (lambda: gym.make("Taxi-v4", is_rainy=True), 400),
        (lambda: Idle(gym.wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1"))), 11),
        (lambda: Corridor(first=-2), 4),
        (slippery, 4),
        (lambda: Corridor(quirk="own limit"), 4),
        (Described, 4),
    ],
)
def test_honest_tables_are_models(make_env, states):
    assert bare(make_env()).product.model.n_states == states


@pytest.mark.parametrize(
    ("make_env", "reason"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (lambda: gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), abs), "wrapper TransformReward"),
        (lambda: gym.wrappers.StickyAction(gym.make("FrozenLake-v1"), 1e-9), "wrapper StickyAction"),
        (lambda: gym.wrappers.Autoreset(gym.make("morl_norms/Merchant-v0")), "wrapper Autoreset"),
        (GenerousLake, "GenerousLake overrides step"),
        (Overriding, "Overriding overrides step"),
        (lambda: Corridor(60, quirk="bonus"), "led to 58 with reward 1"),
        (lambda: Corridor(quirk="clock"), "terminated=True"),
        (lambda: Corridor(quirk="rare start"), "initial_state_distrib"),
        (lambda: slippery("even chances"), "other chances"),
        (lambda: slippery("stale chances"), "other chances"),
        (lambda: Corridor(quirk="rare fine"), "reward -1000"),
        (lambda: Corridor(quirk="pit"), "truncated the episode at step .*no time limit"),
        (lambda: Gated(quirk="tired"), r"action_masks\(\) allows"),
        (lambda: Described(observations=np.array([0, 1, 1, 3, 4])), "hides part of the state"),
        (lambda: Described(labels={"near": np.arange(5) == 2}), "has the labels"),
        (lambda: Described(start=np.eye(5)[1]), "no start"),
        (lambda: gym.make("CartPole-v1"), "neither"),
    ],
)
def test_tables_that_may_differ_from_step_are_not(make_env, reason):
    import morl_norms_envs  # noqa: F401

    problem = bare(make_env()).replace(max_runs=0)
    assert not problem.has_model
    with pytest.raises(InputError, match=f"no model.*{reason}"):
        _ = problem.product


def test_masks_are_read_for_every_state():
    assert bare(Gated()).product.model.action.tolist() == [0, 1, 0, 1, 1, 0, 1]


def forgiving(obs, info):
    try:
        return ["near"] * (info["distance"] < 2)
    except KeyError:
        return []


@pytest.mark.parametrize(
    ("env", "keywords"),
    [
        (Reporting(), {}),
        (Corridor(), {"labels": {"near": "info.distance < 2"}}),
        (Corridor(), {"labels": lambda obs, info: {"near": info.get("distance", 9) < 2}, "atoms": ["near"]}),
        (Corridor(), {"labels": forgiving, "atoms": ["near"]}),
    ],
)
def test_labels_from_info_take_enumeration_if_a_norm_reads_them(env, keywords):
    problem = Problem(env, NEAR, 0.9, **keywords)
    assert "info" in problem.replace(max_runs=0).why_no_model
    assert problem.replace(norms=[], max_runs=0).has_model
    assert problem.table.labels["near"].tolist()[:4] == [False, False, False, True]
    live = make(problem)
    live.reset()
    assert [live.step(1)[1][1] < 0 for _ in range(4)] == [False, False, False, True]


def test_a_function_with_a_memory_leaves_no_model():
    calls = itertools.count()
    assert not lake(labels={"hole": lambda obs: obs in HOLES or next(calls) > 1000}).has_model


def test_a_patched_class_is_no_longer_trusted(monkeypatch):
    step, calls = FrozenLakeEnv.step, itertools.count()

    def tiring(self, action):
        obs, reward, *rest = step(self, action)
        return obs, reward - (next(calls) > 1000), *rest

    monkeypatch.setattr(FrozenLakeEnv, "step", tiring)
    assert not lake().has_model


@pytest.mark.parametrize(
    ("make_env", "edit", "name"),
    [
        (FrozenLakeEnv, lambda env: env.P[0].update({2: [(1.0, 1, 100.0, False)]}), "P"),
        (FrozenLakeEnv, lambda env: env.initial_state_distrib.fill(1 / 16), "initial_state_distrib"),
        (Described, lambda env: setattr(env, "last", 3), "last"),
    ],
)
def test_an_edit_after_the_table_was_read_is_refused(make_env, edit, name):
    problem = bare(env := make_env())
    assert problem.has_model
    env.reset(seed=3)
    env.step(1)
    assert problem.has_model
    edit(env)
    for use in (make, morl_norms.pareto):
        with pytest.raises(InputError, match=f"{name} was changed.*new Problem"):
            use(problem)


def test_an_atom_that_nothing_supplies_is_an_error():
    with pytest.raises(InputError, match="'hole', but the environment never reports it"):
        lake(labels=None, atoms=["hole"])


def test_observations_are_named_without_numpy_types():
    assert (
        in_words({"at": np.array([0, 3]), "has": (np.int64(1), True)}) == "{'at': [0, 3], 'has': (1, True)}"
    )


def test_a_norm_that_nothing_can_violate_is_pointed_out():
    norms = [Norm("keep_off", forbid="second"), Norm("idle", forbid="nowhere")]
    problem = Problem(Corridor(), norms, 0.9, labels={"second": [1], "nowhere": "obs > 99"})
    assert [each.facts["norms"] for each in weights(problem).diagnoses if each.code == "never_violated"] == [
        ["idle"]
    ]


@pytest.mark.parametrize("edit", [lambda cells: cells.add(2), lambda cells: cells.clear()])
@pytest.mark.parametrize("whole", [False, True])
def test_labels_that_changed_since_the_table_was_read_are_refused(edit, whole):
    cells = {1}
    rules = {"labels": lambda obs: ["off"] * (obs in cells), "atoms": ["off"]}
    rules = rules if whole else {"labels": {"off": lambda obs: obs in cells}}
    problem = Problem(Corridor(), [Norm("keep_off", forbid="off")], 0.9, **rules)
    found = weights(problem)
    assert verify(problem, found.weights).safe
    edit(cells)
    with pytest.raises(InputError, match="'off' no longer holds where it did"):
        verify(problem, found.weights)
