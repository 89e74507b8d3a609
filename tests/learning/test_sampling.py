"""What sampling promises: rare outcomes show, every step is kept, budgets hold, and errors are stated."""

import random
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from morl_norms import Experience, Norm, Problem, evaluate, load, pareto, verify, weights
from morl_norms.progress import listening
from morl_norms.reporting.layout import shown
from tests.learning.worlds import Counting, Graph, graph, to, without_model

SHARED = np.random.default_rng(5)
LUCK = {
    "np_random": lambda env: env.np_random.random(),
    "nested": lambda env: env.parts[0].dice.random(),
    "legacy": lambda env: env.legacy.rand(),
    "module's own": lambda env: SHARED.random(),
    "random": lambda env: random.random(),
    "np.random": lambda env: np.random.rand(),
    "on the spot": lambda env: np.random.default_rng().random(),
    "Random on the spot": lambda env: random.Random().random(),
}


class Pier(gym.Env):
    """Twelve planks. Jumping is forbidden, and from the ninth it finds a purse of 1,000 now and then."""

    action_names = ("walk", "jump")
    observation_space, action_space = spaces.Discrete(13), spaces.Discrete(2)

    def __init__(self, luck, chance=0.01):
        self.luck, self.chance = luck, chance
        self.parts, self.legacy = [SimpleNamespace(dice=random.Random(1))], np.random.RandomState(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.plank = 0
        return 0, {}

    def step(self, jump):
        found = jump and self.plank == 8 and LUCK[self.luck](self) < self.chance
        self.plank += 1
        return self.plank, 1000.0 * found - jump, self.plank == 12, False, {}


def pier(luck, chance=0.01):
    return Problem(Pier(luck, chance), [Norm("no_jumping", forbid="jump")], 0.9, max_runs=0)


@pytest.mark.parametrize("luck", LUCK)
def test_a_step_that_draws_is_repeated_until_a_rare_outcome_would_have_shown(luck):
    found = weights(pier(luck, chance=0), episodes=0)
    assert found.experience.tries[8, 1] >= 459 and 0 < found.evidence.unseen <= 0.01
    watched = luck in ("np_random", "nested", "legacy", "module's own")
    assert (found.experience.draws.sum() == 1) == watched


def test_a_rare_jackpot_off_every_good_policys_way_is_priced():
    found = [weights(pier("np_random"), seed=seed, steps=60_000) for seed in range(8)]
    assert all(each.weights["no_jumping"] > 9 for each in found)


def test_steps_that_draw_nothing_are_not_repeated():
    found = weights(without_model("office"), steps=1_000_000, episodes=0)
    assert found.evidence.unseen == 0 and found.evidence.steps < 10_000


def test_the_headline_says_what_a_short_run_could_have_missed():
    found = weights(pier("np_random", chance=0), steps=400, episodes=0)
    tries = found.experience.tries[8, 1]
    assert (1 - found.evidence.unseen) ** tries == pytest.approx(0.01)
    assert f"{100 * found.evidence.unseen:.2g}%" in found.summary()[0]


def test_an_explicit_budget_is_spent_on_steps_and_resets_and_every_step_is_kept():
    found = weights(without_model("lake-stalls"), steps=60_000)
    assert found.evidence.steps == Counting.steps and found.fresh.episodes > 20
    assert found.evidence.steps + found.evidence.episodes == 60_000


@pytest.mark.parametrize("steps", [3_000, 30_000])
def test_a_rerun_gives_the_same_answer(steps, tmp_path):
    for seed in range(4):
        first = weights(pier("np_random"), steps=steps, seed=seed, experience=tmp_path / f"{seed}")
        again = weights(pier("np_random"), experience=tmp_path / f"{seed}")
        assert (again.status, again.weights, again.evidence.new_steps) == (first.status, first.weights, 0)


class Wearing(Graph):
    """The way that is safe at first leads through the forbidden state once it has been used enough."""

    def step(self, action):
        self.used = getattr(self, "used", 0) + 1
        return super().step(0 if self.used > 600 and self.state == 0 else action)


def test_a_refuted_estimate_stays_refuted_on_a_rerun(tmp_path):
    edges = {0: {0: to(1), 1: to(2)}, 1: {0: to(9, 10.0)}, 2: {0: to(9, 4.0)}}
    problem = graph(edges, [1], state=lambda obs: obs).replace(env=Wearing(edges))
    assert weights(problem, steps=600, episodes=0, experience=tmp_path / "steps").ok
    first = weights(problem, episodes=2_000, experience=tmp_path / "steps")
    assert first.status == "undecided" and first.evidence.refuted and first.evidence.new_steps == 4_000
    assert weights(problem, experience=tmp_path / "steps").status == "undecided"
    assert verify(problem, [100], experience=tmp_path / "steps").safe is None


def test_samples_never_prove_that_no_weights_exist():
    assert weights(load("cliff"), at_most={"keep_back": 0}).ok
    edges = {0: {0: to(1)}, 1: {0: to(9)}}
    found = weights(graph(edges, [1]), at_most={"keep_out": 0.5})
    assert (found.status, found.fewest) == ("undecided", {"keep_out": 1})


def test_a_sampled_front_is_within_its_error_of_the_true_one():
    edges = {0: {0: [(0.2, 1, 5.0), (0.8, 2, 5.0)], 1: to(2, 1.0)}, 1: {0: to(9)}, 2: {0: to(9)}}
    rough, fine = (pareto(graph(edges, [1]), steps=steps) for steps in (4_000, 100_000))
    for found in (rough, fine):
        assert abs(found.front[-1]["keep_out"] - 0.18) <= found.error["keep_out"]
        assert found.vertices[0].error == {"task": 0, "keep_out": 0} and found.hypervolume_error > 0
    assert fine.error["keep_out"] < rough.error["keep_out"] / 3


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(0.123456, 0.0123, "0.123 ± 0.012"), (0.123456, 0.06, "0.12 ± 0.06"), (1234.5, 420, "1200 ± 400")],
)
def test_a_figure_has_no_more_digits_than_its_error_supports(value, error, text):
    assert shown(value, error) == text


@pytest.mark.parametrize("earlier", [0, 3_000])
def test_two_runs_on_one_file_keep_the_steps_of_both(earlier, tmp_path):
    path, runs, problem = tmp_path / "steps", [], pier("np_random", 0.3)

    def run(steps):
        runs.append(weights(problem, steps=steps, experience=path, episodes=0).evidence.new_steps)

    def meanwhile(stage, done, total):
        if stage == "Exploring" and done > earlier and len(runs) == bool(earlier):
            with listening(lambda *_: None):
                run(5_000)

    if earlier:
        run(earlier)
    with listening(meanwhile):
        run(10_000)
    assert len(runs) == 2 + bool(earlier) and Experience.load(path).steps == sum(runs)


class Lane(Graph):
    """It truncates by a clock of its own, which it does not declare."""

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.age += 1
        observation, reward, terminated, _, info = super().step(action)
        return observation, reward, terminated, self.age == 6, info


@pytest.mark.parametrize("horizon", [None, 20])
@pytest.mark.parametrize("limited", [Lane, lambda edges: gym.wrappers.TimeLimit(Graph(edges), 6)])
def test_samples_find_the_limit_that_hides_the_lawful_reward(limited, horizon, tmp_path):
    edges = {0: {0: to(1), 1: to(50, 0.0)}, 50: {0: to(99, 10.0)}, 9: {0: to(99, 100.0)}}
    edges |= {cell: {0: to(cell + 1)} for cell in range(1, 9)}
    problem = graph(edges, [50], horizon=horizon).replace(env=limited(edges))
    found = weights(problem)
    lifted = horizon and limited is not Lane
    assert (found.horizon, found.threshold) == (
        (20, {"keep_out": 0}) if lifted else (6, pytest.approx({"keep_out": 10}))
    )
    found.policy.save(tmp_path / "policy")
    assert evaluate(problem, tmp_path / "policy", episodes=3).violations == {"keep_out": 0}


def test_samples_count_a_duty_at_a_clock_that_was_not_declared():
    edges = {0: {0: to(0, 1.0), 1: to(1)}, 1: {0: to(9)}}
    problem = Problem(Lane(edges), [Norm("arrive", oblige="home", by_end=True)], 0.9, labels={"home": [1]})
    found = weights(problem)
    assert found.horizon == 6 and found.unconstrained.violations == {"arrive": 1}
    assert found.violations == found.fresh.violations == {"arrive": 0}
