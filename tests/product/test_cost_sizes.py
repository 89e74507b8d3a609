"""No answer may depend on the unit in which a cost is measured."""

import numpy as np
import pytest

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.norms import RewardMachine
from tests.product.test_costs import Kiln, kiln

SCALES = [2.0**-30, 2.0**30]  # which change no rounding


def heat(at_most):
    return Norm("heat", cost="info.heat", at_most=at_most)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(("budget", "task"), [(2, 3), (5, 6)])
def test_the_weights_scale_with_it(scale, budget, task):
    plain, scaled = (morl_norms.weights(kiln(heat(budget * each), scale=each)) for each in (1, scale))
    assert (scaled.status, scaled.agent.task) == ("guaranteed", task)
    assert scaled.weights["heat"] * scale == pytest.approx(plain.weights["heat"])


def test_a_margin_that_is_lost_in_the_weight_proves_nothing_impossible():
    problem = kiln(heat(2e-9), scale=1e-9)
    assert morl_norms.weights(problem, margin=0.02).status == "undecided"
    assert morl_norms.weights(problem).status == "guaranteed"


@pytest.mark.parametrize("scale", SCALES)
def test_a_sampled_bound_scales_with_it(scale):
    plain, scaled = (
        morl_norms.verify(kiln(heat(9 * each), noisy=True, scale=each), {"heat": 0.1 / each}, steps=2000)
        for each in (1, scale)
    )
    assert plain.safe and scaled.safe
    assert scaled.bound["heat"] / scale == pytest.approx(plain.bound["heat"])


@pytest.mark.parametrize("scale", SCALES)
def test_an_interval_scales_with_it(scale):
    plain, scaled = (
        morl_norms.evaluate(kiln(Norm("n", cost=f"{each} * reward")), lambda obs: 0, episodes=20)
        for each in (1, scale)
    )
    assert plain.intervals["n"][1] > 3
    assert np.divide(scaled.intervals["n"], scale) == pytest.approx(plain.intervals["n"])


def test_clean_episodes_leave_room_for_a_machines_largest_payment():
    """One fast firing in 100 episodes would be ten times the budget."""
    norm = Norm("n", machine=RewardMachine([(0, 0, "fast", -1000)]), at_most=1)
    result = morl_norms.evaluate(kiln(norm), lambda obs: 0, episodes=100)
    assert result.intervals["n"] == (0, pytest.approx(1000 * (1 - 0.025 ** (1 / 100))))
    assert result.codes == ("budget_not_shown",)


class NoisyPay(Kiln):
    def step(self, action):
        observation, reward, terminated, truncated, _ = super().step(action)
        noise, size = self.np_random.normal(0, 1000), self.np_random.uniform(2, 8)
        return observation, reward + noise, terminated, truncated, {"heat": size}


def test_a_noisy_reward_does_not_hide_the_noise_of_a_cost():
    seen = morl_norms.weights(Problem(NoisyPay, [heat(20)], 1.0), steps=4000).experience
    # Near outcomes are merged, and errors come from what is left of the variance, which is 3.
    assert np.cov(seen.costs["heat"], fweights=seen.count) > 2
