"""Q-learning without replay: at scale, and under the user's settings."""

import numpy as np
import pytest

from analysis.learning_at_scale import field, shares
from morl_norms import InputError, Norm, Problem, load, train
from morl_norms.learners import q_kernels as k
from morl_norms.learners.online import Live, OnModel
from morl_norms.learners.q_settings import QSettings
from morl_norms.sources.outcomes import table_from_outcomes


def test_both_learners_come_close_to_the_optimum_of_a_large_model_with_cycles():
    for each in shares(field(0), 5).values():
        assert sum(share >= 0.9 for share in each) >= 4


def bandit():
    """One step, which pays 8 or 4."""
    table = table_from_outcomes(
        state=[0, 0], action=[0, 1], next_state=[1, 1], probability=[1, 1], reward=[8, 4],
        terminated=[True, True], start=[1, 0], action_names=["rich", "poor"], events={"harm": [0, 0]},
    )  # fmt: skip
    return Problem(norms=[Norm("kind", forbid="harm")], discount=0.9, model=table)


@pytest.mark.parametrize("kind", [OnModel, Live])
def test_the_learning_rate_and_the_first_value_are_those_given(kind):
    given = QSettings.of({"learning_rate": 0.25, "initial_value": -16, "epsilon": 1})
    learner = kind(bandit(), np.zeros(1), 0, True, 12, given)
    learner.run()
    tries, paid = learner.choices[:2, k.TRIES], np.array([8, 4])
    assert tries.all()
    assert learner.q[:2, 0] == pytest.approx(paid + (-16 - paid) * 0.75**tries)


@pytest.mark.parametrize(("epsilon", "mean"), [(0.2, 0.2), ((1, 0), 0.5), ([1, 0.2, 0.1], 0.24)])
def test_epsilon_follows_its_schedule(epsilon, mean):
    learner = OnModel(bandit(), np.zeros(1), 0, True, 100_000, QSettings.of({"epsilon": epsilon}))
    learner.run()
    assert 2 * learner.choices[1, k.TRIES] / 100_000 == pytest.approx(mean, abs=0.01)


@pytest.mark.parametrize("live", [False, True])
def test_a_run_without_optimism_does_not_depend_on_its_checkpoints(live):
    given = {"weights": [3], "replay": False, "live": live, "steps": 5000}
    one, other = (train(load("cliff"), checkpoints=stops, **given).policy for stops in ((), (700, 2501)))
    assert np.array_equal(one.actions, other.actions)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"learning_rat": 0.5}, "learning_rate"),
        ({"learning_rate": 0}, "above 0"),
        ({"epsilon": (1, 2)}, "from 0 to 1"),
        ({"epsilon": [0.1]}, "first, last"),
        ({"initial_value": "hopeful"}, "optimistic"),
        (0.5, "dictionary"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(InputError, match=words):
        train(load("cliff"), replay=False, settings=settings)


def test_replay_has_no_settings():
    with pytest.raises(InputError, match="with replay"):
        train(load("cliff"), settings={"epsilon": 0.2})


def test_states_that_turn_up_late_do_not_wipe_what_was_learned():
    learner = Live(bandit(), np.zeros(1), 0, True, 1000, QSettings())
    learner.run(500)
    learner._afford(10**6)
    assert learner.q[:2, 0] == pytest.approx([8, 4])
