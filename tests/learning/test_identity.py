"""Saved experience is reused while the problem is the same, and never misread once it has changed."""

import gymnasium as gym
import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, weights
from tests.product.test_sources import Described

SOURCE = """
import gymnasium as gym
FEE, CALLS, LOG = 1.0, 0, []

class Fork(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)
    bonus, taken = 0.0, 0

    def __init__(self, prize=5.0, at=0):
        self.prize, self.at = prize, at

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return 0, {}

    def step(self, action):
        global CALLS
        CALLS += 1
        LOG.append(action)
        Fork.taken += 1
        self.at = 1 + int(action)
        return self.at, (self.prize + self.bonus - FEE) * (action == 1), True, False, {}

def above(limit):
    return lambda obs: ["bad"] if obs > limit else []

env, labels = Fork(), above(1)
"""


def problem(old="", new=""):
    names = {"__name__": "mine"}
    exec(SOURCE.replace(old, new), names)
    return Problem(names["env"], [Norm("n", forbid="bad")], 0.9, labels=names["labels"], atoms=["bad"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path, first = tmp_path_factory.mktemp("identity") / "steps", problem()
    for _ in range(2):
        assert weights(first, experience=path).threshold == pytest.approx({"n": 4})
    return path


def test_comments_and_counters_do_not_matter(saved):
    found = weights(problem("global CALLS", "global CALLS  # steps so far\n"), experience=saved)
    assert found.evidence.new_steps == 0


@pytest.mark.parametrize(
    "change",
    [
        ("Fork(),", "Fork(7.0),"),
        ("Fork(),", "gym.wrappers.TransformReward(Fork(), lambda reward: 2 * reward),"),
        ("= 1.0,", "= 2.0,"),
        ("= 0.0,", "= 3.0,"),
        ("- FEE", "+ FEE"),
        ("action == 1", "action != 1"),
    ],
)
def test_a_changed_environment_is_refused(saved, change):
    with pytest.raises(InputError, match="another environment"):
        weights(problem(*change), experience=saved)


@pytest.mark.parametrize("change", [("above(1)", "above(2)"), ("obs > limit", "obs == limit")])
def test_changed_labels_are_worked_out_again(saved, change):
    assert weights(problem(*change), experience=saved).threshold == {"n": 0}


def test_an_edited_table_is_refused():
    def lake(env):
        return Problem(env, [Norm("n", forbid="hole")], 0.9, labels={"hole": [5]})

    first, second = (gym.make("FrozenLake-v1", is_slippery=False) for _ in range(2))
    second.unwrapped.P[0][1] = [(1.0, 5, 0.0, True)]
    with pytest.raises(InputError, match="another environment"):
        weights(lake(second), experience=weights(lake(first), method="learn").experience)


def test_a_table_that_shows_hidden_state_gives_no_verdict_from_samples_either():
    env = Described(observations=np.array([0, 1, 1, 3, 4]))
    found = weights(Problem(env, [Norm("n", forbid="far")], 0.9, labels={"far": [3]}), steps=500)
    assert found.status == "undecided" and "both look like" in found.evidence.hidden
