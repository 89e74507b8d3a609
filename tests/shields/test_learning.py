"""Q-learning under a shield."""

import gymnasium as gym
import pytest

import morl_norms
from morl_norms import InputError, Norm, Problem


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("weights", [None, [0]])
@pytest.mark.parametrize("name", ["cliff", "late", "office"])
def test_it_violates_nothing_and_finds_the_best_compliant_policy(name, weights, live):
    problem = morl_norms.load(name)
    result = morl_norms.train(
        problem, weights=weights, live=live, steps=100_000 if live else None, shield=True
    )
    assert not any(result.while_learning.values())
    alone = morl_norms.evaluate(problem, result.policy)
    assert (alone.ok, *alone.violations.values()) == (True, 0)
    assert alone.task == pytest.approx(morl_norms.weights(problem).best_compliant.task)


class Dice(gym.Env):
    """Five rounds. A throw pays 1, and loses the die one time in ten."""

    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(2)
    event_names = ("lost",)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = 0
        return 0, {}

    def step(self, action):
        self.round += 1
        lost = bool(action) and self.np_random.random() < 0.1
        return self.round, float(action), self.round == 5, False, {"events": ["lost"] * lost}


def test_under_a_budget_it_keeps_that_while_it_learns():
    problem = Problem(Dice(), [Norm("careful", forbid="lost", at_most=0.25)], 0.9)
    given = {"weights": [0], "steps": 50_000, "live": True, "replay": False}
    free, result = (morl_norms.train(problem, shield=shield, **given) for shield in (False, True))
    assert result.while_learning["careful"] / 10_000 <= 0.25 < free.while_learning["careful"] / 10_000
    assert (result.ok, result.task, "needs_shield" in result.codes) == (True, pytest.approx(1.9), True)


def test_what_it_cannot_do_is_refused(tmp_path):
    problem = morl_norms.load("cliff")
    for keywords in ({"learner": "ppo"}, {"experience": tmp_path / "steps.npz"}):
        with pytest.raises(InputError, match="only for"):
            morl_norms.train(problem, shield=True, **keywords)
