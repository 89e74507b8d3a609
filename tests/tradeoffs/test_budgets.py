"""Weights for a budget equal those that come from listing every policy."""

from contextlib import suppress

import numpy as np
import pytest
from scipy.optimize import linprog

from morl_norms import load, weights
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.model import END
from morl_norms.tradeoffs.budgets.search import search_within_budget
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.limits import with_budget
from tests.enumeration import Enumeration
from tests.models import model_of, random_model, slippery_grid


def compare(seed, guarantee, cyclic):
    rng = np.random.default_rng([seed, cyclic])
    model = random_model(rng, stochastic=True, cyclic=cyclic, n_norms=rng.integers(1, 3))
    strict, truth = Goal(model, 0.9, guarantee), Enumeration(model, 0.9, guarantee)
    counts = truth.violations if guarantee == "fewest" else -truth.at_start[:, 1:]
    limits, norm = strict.compliance.least.copy(), rng.integers(model.n_norms)
    limits[norm] = max(min(limits[norm], 5) + rng.uniform(-0.1, 1), 0)
    truth.compliant, truth.endless = (counts <= limits + 1e-9).all(axis=1), False

    found = search_within_budget(with_budget(strict, {norm: limits[norm]}), 0.01)
    least = truth.least_sum(0.01)
    assert (found.minimal is None) == (least is None)
    if least is not None:
        assert found.minimal.weights.sum() == pytest.approx(least, rel=1e-6)
        assert found.threshold.sum() == pytest.approx(truth.least_sum(0.0), rel=1e-6, abs=1e-7)
        assert truth.safe(found.minimal.weights)
    if least is not None and guarantee == "discounted":
        best = linprog(-truth.at_start[:, 0], counts.T, limits + 1e-10, np.ones((1, len(counts))), [1.0])
        assert found.randomised == pytest.approx(-best.fun, abs=1e-6)
    return least is not None


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
def test_random_models(guarantee, cyclic):
    assert sum(compare(seed, guarantee, cyclic) for seed in range(25)) >= 10


def test_a_lottery_spends_what_no_single_policy_can():
    careful, bold, reckless = [(1, END, 0, 0)], [(0.9, END, 4, 0), (0.1, END, 4, 1)], [(1, END, 13, 1)]
    found = search_within_budget(
        with_budget(Goal(model_of([[careful, bold, reckless]]), 0.9, "fewest"), {0: 0.55}), 1.0
    )
    assert found.threshold == pytest.approx([10])
    assert found.minimal.weights == pytest.approx([11])
    assert found.randomised == pytest.approx((4 + 13) / 2)


@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
@pytest.mark.parametrize("limit", [0.01, 0.05, 0.3])
def test_the_walk_for_one_norm_agrees_with_the_whole_front(guarantee, limit, monkeypatch):
    problem = load("lake").replace(guarantee=guarantee)
    with monkeypatch.context() as patch:
        patch.setattr("morl_norms.tradeoffs.budgets.search.targets", None)
        quick = weights(problem, at_most={"no_hole": limit})
    monkeypatch.setattr("morl_norms.tradeoffs.budgets.search._walked", lambda *_: None)
    whole = weights(problem, at_most={"no_hole": limit})
    assert quick.threshold == pytest.approx(whole.threshold)
    assert quick.weights == pytest.approx(whole.weights)


@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
def test_bisection_keeps_the_budget_by_the_list_of_all_policies(guarantee, monkeypatch):
    monkeypatch.setattr("morl_norms.tradeoffs.budgets.search.targets", lambda *_: ([], False))
    excess = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        model = random_model(rng, stochastic=True, cyclic=False, n_norms=2)
        truth = Enumeration(model, 0.9, guarantee)
        counts = truth.violations if guarantee == "fewest" else -truth.at_start[:, 1:]
        limits = counts[truth.compliant][0] + rng.uniform(0.05, 0.5, 2)
        truth.compliant = (counts <= limits + 1e-9).all(axis=1)
        with suppress(Undecided):
            found = search_within_budget(
                with_budget(Goal(model, 0.9, guarantee), dict(enumerate(limits))), 0.01
            )
            assert not found.exhaustive
            assert truth.safe(found.minimal.weights)
            excess.append(found.minimal.weights.sum() / truth.least_sum(0.01))
    assert len(excess) >= 30
    assert np.median(excess) == pytest.approx(1)


def test_a_front_too_long_to_walk_gives_nearly_the_same_weight(monkeypatch):
    goal = Goal(slippery_grid(12), 0.95, "discounted")
    free = goal.counts(goal.solve(np.zeros(1)).policy)[0]
    budget = with_budget(goal, {0: (free + goal.compliance.least[0]) / 2})
    exact = search_within_budget(budget, 0.01)
    for module in ("budgets.walk", "penalties.targets"):
        monkeypatch.setattr(f"morl_norms.tradeoffs.{module}.most_solves", lambda _: 1)
    near = search_within_budget(budget, 0.01)
    assert exact.exhaustive and not near.exhaustive
    assert near.minimal.weights == pytest.approx(exact.minimal.weights, rel=0.02)


def test_a_budget_can_be_kept_where_strict_compliance_violates_for_ever():
    wait, leave = [(1, 0, 1, 0, 1)], [(1, END, 0, 1, 0)]
    strict = Goal(model_of([[wait, leave]]), 0.9, "fewest")
    assert strict.endless.tolist() == [1]
    found = search_within_budget(with_budget(strict, {0: 2, 1: 2}), 0.01)
    assert found.policy.tolist() == [1]
    assert found.threshold == pytest.approx([0, 1])
