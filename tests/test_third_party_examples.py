"""The examples on environments of Gymnasium and MO-Gymnasium, against values worked out from their maps."""

import pytest

import morl_norms

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


def test_the_gatherer_goes_round_the_enemies():
    found = morl_norms.weights(morl_norms.load("resource-gathering"))
    assert found.status == "guaranteed"
    assert found.violations == {"no_enemy": 0}
    # Gold alone in 12 steps beats gold and the gem in 18.
    assert found.task == pytest.approx(max(2 * 0.9**11, 3 * 0.9**17))
    assert found.unconstrained.violations["no_enemy"] > 0.9
    assert found.threshold["no_enemy"] > 0


def test_the_deadline_costs_the_richest_treasure():
    def dive(steps, treasure):
        return treasure * 0.99 ** (steps - 1) - 0.1 * sum(0.99**step for step in range(steps))

    found = morl_norms.weights(morl_norms.load("deep-sea-treasure"))
    assert found.violations == {"in_time": 0}
    assert found.task == pytest.approx(dive(9, 16.1))
    assert found.unconstrained.task == pytest.approx(dive(19, 23.7))
    # The tenth step is the one that is too late.
    assert found.threshold["in_time"] == pytest.approx((dive(19, 23.7) - dive(9, 16.1)) / 0.99**9, rel=1e-5)


def test_the_taxi_takes_its_passenger_round_the_square():
    problem = morl_norms.load("taxi")
    found = morl_norms.weights(problem)
    assert found.status == "guaranteed"
    assert found.violations == {"spare_the_square": 0}
    assert found.unconstrained.violations["spare_the_square"] > 0.4
    assert not morl_norms.verify(problem, [0.9 * found.threshold["spare_the_square"]]).safe

    taxi = problem.env.unwrapped
    for state in range(500):
        row, column, passenger, _ = taxi.decode(state)
        labels = {"square": (row, column) == (2, 3), "aboard": passenger == 4}
        assert problem.observer.start(state, {}) == {name for name, holds in labels.items() if holds}
