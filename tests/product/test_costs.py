"""Norms that count a number: live, in models, and in experience."""

import copy
import pickle
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import morl_norms
from morl_norms import Norm, Permission, Problem
from morl_norms.errors import InputError
from morl_norms.learning.samples.experience import Experience
from morl_norms.norms import compile_norms
from morl_norms.norms.costs import Cost
from tests.norms.reference import letters
from tests.product.helpers import Slider, lake

HEAT = Norm("heat", cost="info.heat")


class Kiln(gym.Env):
    """Three firings. A slow one pays 1. A fast one pays 2, and heats by 0.5 or, 1 time in 4, by 4.5."""

    action_names = ("slow", "fast")

    def __init__(self, noisy=False, scale=1.0):
        self.observation_space, self.action_space = spaces.Discrete(4), spaces.Discrete(2)
        self.noisy, self.scale = noisy, scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.fired = 0
        return 0, {}

    def step(self, action):
        self.fired += 1
        heat = 0.0
        if action and self.noisy:
            heat = self.np_random.exponential(1.5)
        elif action:
            heat = 4.5 if self.np_random.random() < 0.25 else 0.5
        return self.fired, 1.0 + action, self.fired == 3, False, {"heat": np.float32(heat * self.scale)}


def kiln(*norms, **arguments):
    return Problem(lambda: Kiln(**arguments), norms or [HEAT], 1.0)


@pytest.mark.parametrize("once", [False, True])
def test_a_cost_counts_its_size_on_every_short_trace(once):
    norms = [Norm("n", cost="reward", when="!Y a", unless="b", once=once), Norm("m", forbid="violated(n)")]
    book = compile_norms(norms, [Permission(permit="a", excepts=["n"])], atoms="ab")
    for trace in product(product(letters("ab"), [0.0, 2.5]), repeat=3):
        states, before, spent = (0,) * len(book.sizes), (), False
        for letter, size in trace:
            due = 0 if spent or "a" in before or "b" in letter else min(size, 1) if once else size
            counted, excused = (0, due) if "a" in letter else (due, 0)
            assert not book.finish(states, letter).counts.any()
            states, counts, free, _ = book.step(states, letter, costs={"n": size})
            assert (counts.tolist(), free.tolist()) == ([counted, counted > 0], [excused, 0])
            before, spent = letter, spent or (once and counted > 0)


def test_a_step_without_its_cost_is_not_taken_for_free():
    problem = kiln()
    with pytest.raises(InputError, match="does not say how large"):
        problem.rulebook.step((), ["fast"])
    with pytest.raises(InputError, match="does not say how large"):
        problem.tracker().advance(1, frozenset(), frozenset(), False)


def test_live_with_continuous_actions_a_rank_and_a_price():
    norms = [
        Norm("speed", cost="max(0, info.speed - 0.25)", rank=1),
        Norm("jerk", cost=lambda obs, action, reward, next_obs: abs(next_obs[1] - obs[1]), rank=1),
        Norm("fuel", cost="abs(action)", weight=2),
    ]
    env = morl_norms.make(Problem(Slider, norms, 0.9))
    env.reset(seed=0)
    env.step(np.float32([0.25]))
    _, reward, _, _, info = copy.deepcopy(env).step(np.float32([-0.75]))
    assert info["violated"] == {"speed": 0.5, "jerk": 1.0, "fuel": 0.75}
    assert reward.tolist() == [-0.75 - 1.5, -1.5]


def test_an_enumerated_simulator_has_the_exact_costs():
    result = morl_norms.weights(kiln())
    assert result.status == "guaranteed"
    assert result.threshold["heat"] == pytest.approx(1 / 1.5)
    assert result.unconstrained.violations == {"heat": pytest.approx(4.5)}
    chance = morl_norms.weights(kiln(Norm("heat", cost="info.heat > 1", once=True)))
    assert chance.unconstrained.violations == {"heat": pytest.approx(1 - 0.75**3)}


def test_on_a_table_a_cost_equals_the_prohibitions_that_it_adds_up():
    """The monitor of `first` makes the product differ from the table."""
    first = Norm("first", forbid="up", allow=1)
    sized = lake([Norm("n", cost="2 * (action == 1) + 0.5 * (next_obs == 4)"), first])
    parts = lake([Norm("down", forbid="down"), Norm("at", forbid="e"), first], events={"e": [4]})
    one, other = sized.product.model, parts.product.model
    assert not sized.found.runs
    assert np.array_equal(one.charges[one.charge], other.charges[other.charge] @ [[2, 0], [0.5, 0], [0, 1]])


def test_a_cost_from_info_enumerates_an_environment_that_has_a_table():
    problem = lake([Norm("n", cost="info.prob")], horizon=2)
    assert problem.has_model and problem.found.runs
    assert problem.table.costs["n"].max() == pytest.approx(1 / 3)


@pytest.mark.parametrize("noisy", [False, True])
def test_samples_estimate_it_and_saved_experience_keeps_it(noisy, tmp_path):
    problem = kiln(noisy=noisy)
    assert problem.has_model != noisy
    result = morl_norms.weights(problem, method="learn", steps=20_000)
    free, seen = result.unconstrained, result.experience
    assert result.status == "estimated"
    assert abs(free.violations["heat"] - 4.5) <= free.error["violations"]["heat"] < 0.5
    assert len(seen.count) < 500

    seen.save(path := tmp_path / "seen.npz")
    assert np.array_equal(Experience.load(path).costs["heat"], seen.costs["heat"])
    again = morl_norms.weights(kiln(noisy=noisy), experience=path, steps=0)
    assert again.unconstrained.violations == pytest.approx(free.violations)
    with pytest.raises(InputError, match="cost of 'heat' is worked out from info"):
        morl_norms.weights(kiln(Norm("heat", cost="2 * info.heat"), noisy=noisy), experience=path, steps=0)


def test_experience_with_other_costs_than_the_environments_is_refused():
    seen = morl_norms.weights(kiln(), method="learn", steps=2000).experience
    seen.costs["heat"][:] /= 2
    with pytest.raises(InputError, match="another environment"):
        morl_norms.weights(kiln(), experience=seen, steps=0)


def test_experience_is_read_anew_for_a_cost_that_needs_no_info():
    seen = morl_norms.weights(kiln(Norm("n", forbid="fast")), method="learn").experience
    result = morl_norms.weights(kiln(Norm("n", cost="3 * (reward - 1)")), experience=seen, steps=0)
    assert result.unconstrained.violations == {"n": 9}


def test_a_policy_learns_a_cost_and_belongs_to_it(tmp_path):
    priced = kiln(HEAT, Norm("idle", forbid="slow", weight=0.1))
    trained = morl_norms.train(priced.replace(norms=[HEAT]))
    trained.policy.save(path := tmp_path / "policy.npz")
    assert morl_norms.evaluate(kiln(), path).violations == {"heat": 0}
    with pytest.raises(InputError, match="other costs"):
        morl_norms.evaluate(kiln(Norm("heat", cost="2 * info.heat")), path)


def test_replacing_a_cost_measures_anew():
    doubled = kiln().replace(norms=[Norm("heat", cost="2 * info.heat")])
    assert doubled.table.costs["heat"].max() == 9


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ("-reward", "at least 0, got -[12]"),
        (lambda *_: float("nan"), "got nan"),
        (lambda *_: float("inf"), "got inf"),
        (lambda *_: None, "got None"),
        ("info.hate", "did you mean 'heat'"),
        ("info.heat +", "cannot read"),
        (3, "`weight`"),
    ],
)
def test_a_bad_cost_is_named(cost, message):
    with pytest.raises(InputError, match=f"norm 'n'.*{message}"):
        morl_norms.weights(kiln(Norm("n", cost=cost)))


def test_an_allowance_is_no_budget():
    with pytest.raises(InputError, match="`at_most` is its budget"):
        Norm("n", cost="reward", allow=5)


def test_a_problem_file_names_an_expression_or_a_function(tmp_path):
    (tmp_path / "costs.py").write_text("def fall(obs, action, reward, next_obs):\n    return -1 - reward\n")
    (path := tmp_path / "cliff.toml").write_text(
        'discount = 0.9\n[env]\nid = "CliffWalking-v1"\n'
        '[[norm]]\nname = "a"\ncost = "costs.py:fall"\n[[norm]]\nname = "b"\ncost = "-1 - reward"\n'
    )
    env = morl_norms.make(morl_norms.load(path))
    env.reset(seed=0)
    assert env.step(1)[4]["violated"] == {"a": 99, "b": 99}


def test_a_cost_pickles():
    copied = pickle.loads(pickle.dumps(Cost("heat", 2.5)))
    assert (copied, copied.norm, copied.size) == (Cost("heat", 2.5), "heat", 2.5)
