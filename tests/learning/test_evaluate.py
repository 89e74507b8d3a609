import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, evaluate, load, train
from morl_norms.learning.policies.episodes import interval
from tests.learning.worlds import Graph, to
from tests.product.helpers import Slider


def test_sampled_and_exact_values_agree():
    problem = load("lake-deadline")
    policy = train(problem, steps=50_000, checkpoints=()).policy
    exact, sampled = evaluate(problem, policy), evaluate(problem, policy, episodes=1000)
    assert exact.exact and not sampled.exact
    for name, value in {"task": exact.task, **exact.violations}.items():
        low, high = sampled.intervals[name]
        assert low < value < high < low + 0.08
    down = evaluate(problem, lambda cell: 1, deterministic=True)
    low, high = evaluate(problem, lambda cell: np.int64(1)).intervals["arrive"]
    assert down.exact and low < down.violations["arrive"] < high
    assert evaluate(problem, policy.__call__, observes="product", deterministic=True).task == exact.task


class Detour:
    """Steps back once at cell 25, which no function of the observation can do."""

    def reset(self):
        self.done = False

    def __call__(self, cell):
        if cell == 25 and not self.done:
            self.done = True
            return 3
        return 0 if cell == 36 else 2 if cell == 35 else 1


def test_a_controller_with_state_is_sampled():
    result = evaluate(load("cliff"), Detour(), episodes=5)
    assert (result.exact, result.violations) == (False, {"keep_back": 11})
    with pytest.raises(InputError, match="two actions at observation 25"):
        evaluate(load("cliff"), Detour(), deterministic=True)


def test_a_controller_gets_the_mask_and_one_that_ignores_it_is_sampled():
    def first_allowed(observation, info):
        return info["action_mask"].argmax()

    exact, heedless = (evaluate(load("late"), c, deterministic=True) for c in (first_allowed, lambda obs: 0))
    assert exact.exact and not heedless.exact and heedless.task == pytest.approx(exact.task)


def by_taxis_mask(cell, info):
    return np.flatnonzero(info["action_mask"])[-1]


def forgiving(cell, info):
    try:
        return 0 * int(info["prob"])
    except KeyError:
        return 4


@pytest.mark.parametrize(
    ("controller", "exact"),
    [
        (by_taxis_mask, False),
        (forgiving, False),
        (lambda cell, info: 0 if "violated" in info else 4, False),
        (lambda cell, info: 0 if len(dict(info)) > 2 else 4, False),
        (lambda cell, info: 0, True),
    ],
)
def test_exact_evaluation_never_rests_on_another_info_than_real_steps_give(controller, exact, monkeypatch):
    monkeypatch.setattr("morl_norms.commands.evaluate.EPISODES", 5)
    problem = Problem("Taxi-v4", [Norm("keep_out", forbid="lot")], 0.5, labels={"lot": [3]})
    result, real = evaluate(problem, controller, deterministic=True), evaluate(problem, controller)
    assert (result.exact, result.task) == (exact, pytest.approx(real.task))


def test_continuous_actions_and_endless_episodes():
    problem = Problem(Slider(), [Norm("slow", forbid="fast")], 0.5, events={"fast": "info.speed > 0.5"})
    result = evaluate(problem, lambda obs: [1.0 if obs[0] < 3 else 0.0], episodes=3, longest=20)
    assert (result.task, result.violations, result.ends) == (1.75, {"slow": 3}, 0)
    assert "truncated" in result.codes


def test_truncation_does_not_let_a_duty_go_uncounted():
    norms = [Norm("go_home", oblige="home", by_end=True)]
    problem = Problem(Graph({0: {0: to(0), 1: to(1)}}), norms, 0.9, labels={"home": [1]})
    assert evaluate(problem, lambda cell: 1, episodes=2).violations == {"go_home": 0}
    assert evaluate(problem.replace(horizon=9), lambda cell: 0, episodes=2).violations == {"go_home": 1}
    for endless, longest in ((problem, None), (problem.replace(horizon=9), 5)):
        with pytest.raises(InputError, match="horizon"):
            evaluate(endless, lambda cell: 0, episodes=2, longest=longest)


@pytest.mark.parametrize(
    ("controller", "message"),
    [(lambda obs: 7, "7 is no action"), (lambda obs: 1 / 0, "ZeroDivisionError"), (3, "must be a function")],
)
def test_a_bad_controller_is_refused(controller, message):
    with pytest.raises(InputError, match=message):
        evaluate(load("cliff"), controller)


@pytest.mark.parametrize("chance", [0.002, 0.02, 0.5])
def test_intervals_cover_also_where_violations_are_rare(chance):
    samples = (np.random.default_rng(0).random((500, 100)) < chance) * 1.0
    bounds = np.array([interval(row, counts=True) for row in samples])
    assert ((bounds[:, 0] <= chance) & (chance <= bounds[:, 1])).mean() >= 0.95
    assert interval(np.zeros(300), counts=True) == (0, pytest.approx(0.0122, abs=1e-4))
