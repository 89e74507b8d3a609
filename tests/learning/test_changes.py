"""However a setting is held, a change refuses the experience. What changes no step does not."""

import importlib
import itertools
import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, make, train, weights
from morl_norms.environment.streams import seed_copy
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.learning.samples.reuse import adapted
from morl_norms.learning.saved.identity import fingerprints_of, trained_for
from tests.learning.worlds import graph, to

SOURCE = """
import collections, dataclasses, enum, functools, logging, types
import gymnasium as gym, numpy as np
import fees
from fees import IMPORTED
GLOBAL, CRASHES, LOG = 101, 0, logging.getLogger("road")
Pair = collections.namedtuple("Pair", "a b")
Mode = enum.Enum("Mode", "DRY WET")

@dataclasses.dataclass(slots=True)
class Config:
    fee: float = 102

class Engine:
    def __init__(self, power):
        self.power, self.turns = power, 0
    def update(self):
        self.turns += 1

def helper():
    return 103

def closed(fee):
    return lambda: fee

class Road(gym.Env):
    '''Thirty cells.'''
    observation_space, action_space = gym.spaces.Discrete(31), gym.spaces.Discrete(2)
    shared = 104

    def __init__(self, given):
        self._private, self.config = given[0], Config()
        self.engine, self.closure = Engine(given[1]), closed(given[2])
        self.table, self.array = {"a": {"b": given[3]}}, np.array([given[4]])
        self.space = types.SimpleNamespace(a=given[5])
        self.queue, self.pair, self.mode = collections.deque([given[6]]), Pair(given[7], 0), Mode(given[8])
        self.long, self.partial = [[given[9]]] * 50, functools.partial(max, given[10])
        self.history, self.cell, self.finished = [], None, False

    @property
    def computed(self):
        return 105

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.fresh, self.finished = 0, 106, False
        return 0, {}

    def step(self, action, default=107):
        global CRASHES
        local = 108
        LOG.debug("step")
        self.engine.update()
        self.history.append(action)
        self.cell += 1
        reward = float(action)
        if self.cell == 30:
            CRASHES, self.finished = CRASHES + 1, True
            if self.np_random.random() < CHANCE:
                reward = local + default + GLOBAL + IMPORTED + fees.FEE
                reward += helper() + self.computed + self.shared
        return self.cell, reward, self.cell == 30, False, {}

class Statistics(gym.Wrapper):
    total = 0
    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        self.total += reward
        return obs, reward, terminated, truncated, info

CHANCE = 1e-9
env = gym.wrappers.ClipReward(Road([201, 202, 203, 204, 205, 206, 207, 208, 1, 209, 210]), 0, 10_000)
"""
NAMES = itertools.count()


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Makes the problem of the edited source, each time in a new module and folder."""

    def problem(old="", new="", file=True):
        folder = tmp_path / (name := f"road{next(NAMES)}")
        folder.mkdir()
        (folder / "fees.py").write_text("FEE, IMPORTED, UNUSED = 109, 110, 111".replace(old, new))
        (folder / f"{name}.py").write_text(source := SOURCE.replace(old, new))
        monkeypatch.syspath_prepend(folder)
        if file:
            names = vars(importlib.import_module(name))
        else:
            exec(source, names := {"__name__": name})
        del sys.modules["fees"]
        return of(names["env"])

    return problem


def of(env):
    return Problem(env, [Norm("n", forbid="b")], 0.9, actions=["a", "b"])


def gathered(problem, steps=300, seed=0):
    return Sampling(None, steps, seed).estimate(problem).experience


VALUES = [*map(str, range(201, 211)), "101", "102", "104", "106", "107", "109", "110", "10_000"]


@pytest.mark.parametrize("file", [True, False])
def test_a_setting_that_no_walk_would_show_is_noticed(written, file):
    experience = gathered(written(file=file))
    adapted(experience, written(file=file))
    code = ["103", "105", "108"] if file else []
    for change in [*((old, "77") for old in VALUES + code), ("208, 1", "208, 2")]:
        with pytest.raises(InputError, match="another environment"):
            adapted(experience, written(*change, file=file))
            pytest.fail(f"accepted {change}")


@pytest.mark.parametrize("change", [("float(action)", "1.0"), ("== 30, False", "== 29, False")])
def test_code_without_a_source_is_known_by_its_steps(written, change):
    with pytest.raises(InputError, match="another environment"):
        adapted(gathered(written(file=False)), written(*change, file=False))


@pytest.mark.parametrize("file", [True, False])
def test_use_and_looks_do_not_matter(written, file):
    def used(problem):
        problem.env.reset()
        for _ in range(30):
            problem.env.step(1)
        return problem

    same = [
        used(written(file=file)),
        written("Thirty cells.'''", "A road.'''\n\n    # A comment.", file),
        written("local", "renamed", file),
        written("CRASHES + 1", "(\n CRASHES+1\n)", file),
        of(gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TimeLimit(written(file=file).env, 100))),
    ]
    if file:
        same += [written("10_000)", "10_000); env = Statistics(env)"), written("111", "77")]
    for experience in (gathered(written(file=file)), gathered(used(written(file=file)))):
        for problem in same:
            assert 0 < adapted(experience, problem).check_steps <= 600


def test_another_process_accepts_it(written, tmp_path):
    problem = written()
    gathered(problem).save(tmp_path / "steps")
    module = type(problem.env.unwrapped).__module__
    script = f"""import sys, morl_norms as m; sys.path.append({module!r}); from {module} import env
from morl_norms.learning.samples.reuse import adapted
adapted(m.Experience.load("steps"), m.Problem(env, [], 0.9, actions=["a", "b"]))"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


class Noisy(gym.Env):
    """It takes its chances from the process's environment variables, which no fingerprint sees."""

    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(2))
        return self.cell, {}

    def step(self, action):
        from os import environ

        slip, mean = map(float, environ["NOISY"].split())
        self.cell += int(self.np_random.random() > slip)
        jackpot = 500 * (self.np_random.random() < 0.001)
        return self.cell, action * (self.np_random.normal(mean) + jackpot), self.cell == 5, False, {}


@pytest.mark.parametrize("steps", [30, 300, 5000])
def test_chance_and_noise_are_no_change(steps, monkeypatch):
    monkeypatch.setenv("NOISY", "0.2 1")
    for seed in range(3):
        assert adapted(gathered(of(Noisy()), steps, seed), of(Noisy())).check_steps


def test_a_card_that_was_drawn_ahead_is_no_change():
    blackjack = of("Blackjack-v1")
    assert adapted(gathered(blackjack, 20_000), blackjack).check_steps


@pytest.mark.parametrize("now", ["0.4 1", "0.2 30"])
def test_other_chances_or_rewards_are_one(now, monkeypatch):
    monkeypatch.setenv("NOISY", "0.2 1")
    experience = gathered(of(Noisy()), 5000)
    monkeypatch.setenv("NOISY", now)
    with pytest.raises(InputError, match="another environment"):
        adapted(experience, of(Noisy()))


def test_a_lifted_time_limit_is_not_taken_for_an_ending():
    chain = graph({s: {0: to(s + 1, 1.0), 1: to(99)} for s in range(20)}, [10])
    experience = gathered(chain.replace(env=gym.wrappers.TimeLimit(chain.env, 5)))
    assert experience.out_of_reach.any() and not adapted(experience, chain).out_of_reach.any()


def test_a_policy_may_have_the_time_limit_for_its_horizon():
    lake = Problem("FrozenLake-v1", [Norm("n", forbid="hole")], 0.9, labels={"hole": [5]})
    assert trained_for("it", fingerprints_of(lake.replace(horizon=100)), lake).horizon == 100
    for then, now in ((99, None), (100, 99), (None, 100)):
        with pytest.raises(InputError, match="horizon"):
            trained_for("it", fingerprints_of(lake.replace(horizon=then)), lake.replace(horizon=now))


def test_a_policy_forgives_the_looks_of_a_function_and_not_its_logic():
    def named(observation: int):
        """Far."""
        return observation > 5

    def lake(rule):
        return Problem("FrozenLake-v1", [Norm("n", forbid="far")], 0.9, labels={"far": rule})

    first, other = lambda obs: obs > 5, lambda obs: obs < 5
    policy = train(lake(first), steps=300, checkpoints=()).policy
    policy.on(lake(named))
    policy.on(lake(eval("lambda obs: obs > 5")))
    with pytest.raises(InputError, match="other labels"):
        policy.on(lake(other))


def test_a_private_setting_edited_after_the_table_was_read_is_refused():
    env = gym.make("FrozenLake-v1")
    env.unwrapped._prizes = {"goal": [1]}
    problem = Problem(env, [Norm("n", forbid="hole")], 0.9, labels={"hole": [5]})
    assert problem.has_model
    env.unwrapped._prizes["goal"][0] = 2
    with pytest.raises(InputError, match=r"_prizes\.goal"):
        weights(problem)


class Dice(gym.Env):
    observation_space = gym.spaces.Discrete(2)

    def __init__(self):
        self.action_space = gym.spaces.Discrete(2**30, seed=0)
        self.held = {"deep": [np.random.default_rng(0), np.random.RandomState(0), random.Random(0)]}
        self.map = self.np_random.random()

    def draws(self):
        return [self.action_space.sample(), *(each.random() for each in (self.np_random, *self.held["deep"]))]


def test_copies_keep_their_map_and_have_their_own_luck_unless_seeded_alike():
    problem = Problem(Dice(), [], 0.9)
    first, second = (make(problem).env for _ in range(2))
    assert first.map == second.map == problem.env.map
    assert len({*first.draws(), *second.draws(), *problem.env.draws()}) == 15
    for copy in (first, second):
        seed_copy(copy, 3)
    assert first.draws() == second.draws()
