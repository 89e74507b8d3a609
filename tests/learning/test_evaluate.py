import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, evaluate, load, train
from morl_norms.learning.episodes import interval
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


def test_continuous_actions_and_endless_episodes():
    problem = Problem(Slider(), [Norm("slow", forbid="fast")], 0.5, events={"fast": "info.speed > 0.5"})
    result = evaluate(problem, lambda obs: [1.0 if obs[0] < 3 else 0.0], episodes=3, longest=20)
    assert (result.task, result.violations, result.ends) == (1.75, {"slow": 3}, 0)
    assert "were truncated" in str(result)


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
