"""Chance or state that enumeration cannot see leaves no model, however rarely it matters."""

import itertools
import os
import pickle
import random
import secrets
import sys
import time
import uuid
from collections import deque
from functools import cached_property
from random import random as imported

import gymnasium as gym
import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.progress import listening
from tests.sources.simulators import Crossing, crossing

RARE = 1e-4
SHARED = np.random.default_rng(0)
MEMORY, COUNT = {"runs": 0}, 0


def in_a_dictionary(env):
    MEMORY["runs"] += 1
    return MEMORY["runs"] % 10_000 == 0


def in_a_global(env):
    global COUNT
    COUNT += 1
    return COUNT % 10_000 == 0


def in_the_class(env):
    type(env).runs = getattr(type(env), "runs", 0) + 1
    return type(env).runs % 10_000 == 0


def in_a_default(env, runs=deque()):  # noqa: B006
    runs.append(1)
    return len(runs) % 10_000 == 0


def in_the_function(env):
    in_the_function.runs = getattr(in_the_function, "runs", 0) + 1
    return in_the_function.runs % 10_000 == 0


def in_a_closure():
    runs = 0

    def crashes(env):
        nonlocal runs
        runs += 1
        return runs % 10_000 == 0

    return crashes


def forgiving(env):
    try:
        return env.np_random.normal() > 3.7
    except BaseException:
        return False


def trying_again(env):
    while (cell := env.np_random.integers(25)) < 5:
        pass
    return cell == 5


ESCAPES = {
    "a continuous draw": (lambda env: env.np_random.normal() > 3.7, "normal"),
    "one that is caught": (forgiving, "normal"),
    "Python's": (lambda env: random.gauss(0, 1) > 3.7, "calculates"),
    "arithmetic": (lambda env: env.np_random.random() * 10_000 < 1, "calculates"),
    "a function of it": (lambda env: np.sqrt(env.np_random.random()) < 0.01, "ufunc|calculates"),
    "a conversion": (lambda env: float(env.np_random.random()) < RARE, "calculates"),
    "two of them": (lambda env: env.np_random.random() < env.np_random.uniform(0, RARE), "calculates"),
    "many at once": (lambda env: env.np_random.random(500)[0] < RARE, "at once"),
    "a wide draw": (lambda env: env.np_random.integers(2**32) < 2**32 * RARE, "values"),
    "trying again": (trying_again, "without end"),
    "the bits": (lambda env: env.np_random.bit_generator.random_raw() < 2**64 * RARE, "library"),
    "a library's": (lambda env: stats.bernoulli.rvs(RARE), "library"),
    "on the spot": (lambda env: np.random.default_rng().random() < RARE, "on the spot"),
    "imported": (lambda env: default_rng().random() < RARE, "on the spot"),
    "by its class": (lambda env: np.random.Generator(np.random.PCG64()).random() < RARE, "on the spot"),
    "legacy": (lambda env: np.random.RandomState().rand() < RARE, "on the spot"),
    "Random": (lambda env: random.Random().random() < RARE, "on the spot"),
    "secrets": (lambda env: secrets.randbelow(10_000) == 0, "on the spot"),
    "urandom": (lambda env: os.urandom(2) < b"\0\7", "on the spot"),
    "uuid": (lambda env: uuid.uuid4().int % 10_000 == 0, "on the spot"),
    "the clock": (lambda env: time.time_ns() // 1000 % 10_000 == 0, "clock"),
    "a seed of its own": (lambda env: random.seed(4) or random.random() < RARE, "seed"),
    "a dictionary": (in_a_dictionary, "MEMORY"),
    "a global": (in_a_global, "COUNT"),
    "the class": (in_the_class, "Crossing"),
    "the function": (in_the_function, "runs|in_the_function"),
    "a default": (in_a_default, "in_a_default"),
    "a closure": (in_a_closure(), "runs"),
}


@pytest.mark.parametrize("name", ESCAPES)
@pytest.mark.parametrize("first", [1, RARE], ids=["always", "seldom"])
def test_an_escape_is_named(name, first):
    escape, cause = ESCAPES[name]
    problem = crossing(lambda env: env.np_random.random() < first and escape(env))
    with pytest.raises(morl_norms.InputError, match=f"cannot be enumerated.*({cause})"):
        morl_norms.weights(problem, method="exact")


def setting(**values):
    return lambda env, *_: vars(env).update({key: make() for key, make in values.items()})


def drawn_once(env, seed):
    if not hasattr(env, "icy"):
        env.icy = env.np_random.random() < RARE


def wearing(env, seed):
    env.episodes = getattr(env, "episodes", 0) + 1


def seeding(env, seed):
    env.own = np.random.default_rng(7)


def keeping(env, seed):
    env.luck = env.np_random.random()


def hiding(env, seed):
    env.luck = env.np_random.integers(2)


@pytest.mark.parametrize(
    ("crashes", "keywords", "cause"),
    [
        (lambda env: next(env.turns) == 9999, {"prepare": setting(turns=itertools.count)}, "'turns' holds"),
        (lambda env: env.icy, {"begin": drawn_once}, "'icy'"),
        (lambda env: env.episodes % 10_000 == 0, {"begin": wearing}, "'episodes'"),
        (lambda env: env.own.random() < RARE, {"begin": seeding}, "seed of its own"),
        (lambda env: env.luck < RARE, {"begin": keeping}, "keeps it"),
        (lambda env: env.own[0].random() < RARE, {"prepare": setting(own=lambda: (default_rng(0),))}, "seed"),
        (lambda env: env.luck and env.np_random.random() < RARE, {"begin": hiding}, "hides.*'luck'"),
    ],
)
def test_state_that_escapes_is_named(crashes, keywords, cause):
    with pytest.raises(morl_norms.InputError, match=f"cannot be enumerated.*{cause}"):
        morl_norms.weights(crossing(crashes, **keywords), method="exact")


def own(kind):
    return lambda env, seed: setattr(env, "own", kind()(seed))


@pytest.mark.parametrize(
    ("crashes", "keywords"),
    [
        (lambda env: env.np_random.random() < RARE, {}),
        (lambda env: random.random() < RARE, {"begin": lambda env, seed: random.seed(seed)}),
        (lambda env: np.random.random() < RARE, {"begin": lambda env, seed: np.random.seed(seed)}),
        (lambda env: imported() < RARE, {}),
        (lambda env: SHARED.random() < RARE, {}),
        (lambda env: env.draw() < RARE, {"prepare": setting(draw=lambda: random.Random(0).random)}),
        (lambda env: env.own.random() < RARE, {"begin": own(lambda: np.random.default_rng)}),
        (lambda env: env.own.random() < RARE, {"begin": own(lambda: np.random.RandomState)}),
        (lambda env: env.own.random() < RARE, {"begin": own(lambda: random.Random)}),
        (lambda env: vars(env)["risk"] > env.np_random.random(), {"prepare": setting(risk=lambda: RARE)}),
    ],
)
def test_a_rare_crash_is_priced_exactly_wherever_its_generator_is(crashes, keywords):
    found = morl_norms.weights(crossing(crashes, **keywords))
    assert found.status == "guaranteed"
    assert found.threshold["safe"] == pytest.approx(1 / RARE, rel=1e-9)


@pytest.mark.parametrize("size", [3, 3000])
def test_a_change_deep_in_what_seemed_constant_is_state(size):
    def crashes(env):
        if env.np_random.random() < RARE:
            env.floor["tiles"][-1][0] = "wet"
        return env.floor["tiles"][-1][0] == "wet"

    def dry(env, seed):
        if env.floor["tiles"][-1][0] == "wet":
            env.floor["tiles"][-1][0] = "dry"

    floor = setting(floor=lambda: {"tiles": [["dry"] for _ in range(size)]})
    assert "depends on 'floor'" in crossing(crashes, prepare=floor, begin=dry).why_no_model


@pytest.mark.parametrize("when", ["prepare", "begin"])
def test_a_list_that_is_added_to_under_one_name_and_read_under_another_is_state(when):
    def crashes(env):
        if env.np_random.random() < RARE:
            env.log.append("crack")
        return len(env.ice["cracks"]) > 1

    def share(env, *_):
        env.ice = {"cracks": []}
        env.log = env.ice["cracks"]

    assert not crossing(crashes, **{when: share}).has_model


class Gritted(Crossing):
    @cached_property
    def gritted(self):
        return False


class Weather:
    @cached_property
    def icy(self):
        return SHARED.random() < RARE


class Dice(random.Random):
    pass


def through_a_view(env):
    env.flat[0] = env.np_random.random() < RARE
    return env.grid[0, 0]


def viewing(env, seed):
    env.grid = np.zeros((2, 2), bool)
    env.flat = env.grid.ravel()


def reporting(env):
    env.score += 1
    env.report["score"] = env.score
    return env.np_random.random() < RARE


@pytest.mark.parametrize(
    "env",
    [
        Gritted(lambda env: not env.gritted and env.np_random.random() < RARE),
        Crossing(lambda env: Weather().icy),
        Crossing(through_a_view, begin=viewing),
        Crossing(through_a_view, prepare=lambda env: viewing(env, None)),
        Crossing(reporting, prepare=setting(report=dict), begin=setting(score=int)),
        Crossing(lambda env: env.np_random.choice(4, p=np.float32([1, 3333, 3333, 3333]) / 10_000) == 0),
        gym.wrappers.TimeAwareObservation(
            gym.wrappers.TimeLimit(Crossing(lambda env: random.random() < RARE), 5)
        ),
    ],
    ids=[
        "cached",
        "a helper's cached",
        "view",
        "view from the start",
        "kept report",
        "single precision",
        "time aware",
    ],
)
def test_ordinary_ways_of_writing_keep_their_rare_crash(env):
    found = morl_norms.weights(Problem(env, [Norm("safe", forbid="crash")], 0.9))
    assert (found.status, found.threshold["safe"]) == ("guaranteed", pytest.approx(1 / RARE))


def test_a_generator_of_the_users_own_class_is_noticed():
    problem = crossing(lambda env: env.dice.random() < RARE, prepare=setting(dice=Dice))
    assert "generator with a class" in problem.why_no_model


def everything(env):
    modules = [dict(vars(each)) for each in (random, np.random, time, os, sys.modules[__name__])]
    return modules, type(env), pickle.dumps({**vars(env), "crashes": None}), random.Random.seed


@pytest.mark.parametrize("crashes", [lambda env: random.random() < 0.5 or SHARED.random() < 0.5, in_a_global])
def test_everything_is_left_as_it_was(crashes):
    def generators():
        return pickle.dumps((random.getstate(), np.random.get_state(), SHARED))

    env = Crossing(crashes)
    env.reset(seed=3)
    env.step(0)
    before = everything(env), generators()
    assert Problem(env, [Norm("safe", forbid="crash")], 0.9).has_model == (crashes is not in_a_global)
    assert (everything(env), generators()) == before


class Endless(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(2**40), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.way = 0
        return 0, {}

    def step(self, action):
        self.way = (30 * self.way + 10 * action + self.np_random.integers(10)) % 2**40
        return self.way, 0.0, False, False, {}


def test_what_is_far_too_large_is_given_up_early_and_shows_progress():
    stages = []
    with listening(lambda *each: stages.append(each)):
        assert "limit of 2,000,000 runs" in Problem(Endless(), [], 0.9).why_no_model
    assert 0 < stages[-1][1] < 100_000


def test_ctrl_c_stops_it_and_undoes_the_takeover():
    def interrupt(*_):
        raise KeyboardInterrupt

    before = dict(vars(random))
    with pytest.raises(KeyboardInterrupt), listening(interrupt):
        morl_norms.pareto(Problem(Endless(), [], 0.9))
    assert vars(random) == before
