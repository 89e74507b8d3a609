"""Weights for budgets and slacks, against the list of every policy and against linear programs."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from morl_norms import evaluate, load, verify, weights
from morl_norms.planning.model import END
from tests.enumeration import CLOSE, Enumeration, dense
from tests.models import model_of, slippery_grid
from tests.problems import problem_of, random_problem

FAMILIES = pytest.mark.parametrize(
    ("guarantee", "cyclic"), [*product(["fewest", "discounted"], [False, True])]
)


def counts_of(truth, guarantee):
    return truth.violations if guarantee == "fewest" else -truth.at_start[:, 1:]


def worst_optimal(truth, guarantee, penalties):
    scores = truth.at_start @ [1.0, *penalties.values()]
    return counts_of(truth, guarantee)[scores >= scores.max() - CLOSE].max(axis=0)


def check_answer(problem, truth):
    """What every answer promises, with weights or without."""
    found = weights(problem)
    assert found.status in ("guaranteed", "bounded", "impossible")
    worst = worst_optimal(truth, found.guarantee, found.weights or found.closest)
    assert list(found.bound.values()) == pytest.approx(worst, rel=1e-7, abs=CLOSE)
    for each in found.alternatives:
        assert list(each.bound.values()) == pytest.approx(worst_optimal(truth, each.guarantee, each.weights))
        assert verify(problem, each.weights, slack=each.slack).safe
    if found.ok:
        assert (worst <= np.array(list((found.at_most or found.least).values())) + CLOSE).all()
        assert verify(problem, found.weights).safe
        assert verify(problem, {name: float(text) for name, text in found.printed.items()}).safe
    elif np.isfinite(worst).all():
        (advice,) = (each.facts for each in found.diagnoses if each.code == "reachable_budgets")
        assert weights(problem, **advice).ok
    return found


@FAMILIES
def test_by_default_there_is_a_bound_and_it_is_the_worst_optimal_policys(guarantee, cyclic):
    for seed in range(40):
        problem = random_problem(seed, stochastic=True, cyclic=cyclic, guarantee=guarantee)
        check_answer(problem, Enumeration(problem.product.model, problem.discount))


@FAMILIES
def test_a_slack_counts_from_the_fewest_and_from_the_agent_without_norms(guarantee, cyclic):
    for seed in range(25):
        problem = random_problem(seed, stochastic=True, cyclic=cyclic, guarantee=guarantee, slack=0.2)
        found = check_answer(problem, Enumeration(problem.product.model, problem.discount))
        if found.guarantee == "fewest":
            for name, fewest in found.fewest.items():
                free = found.unconstrained.violations[name]
                assert found.at_most[name] == pytest.approx(
                    fewest + 0.2 * max(fewest, 1 if free == np.inf else free)
                )


@FAMILIES
def test_weights_are_found_for_budgets_if_any_exist_and_leave_the_task_the_most(guarantee, cyclic):
    answered = 0
    for seed in range(40):
        rng = np.random.default_rng([seed, cyclic])
        problem = random_problem(seed, stochastic=True, cyclic=cyclic, guarantee=guarantee, margin=0.01)
        truth = Enumeration(problem.product.model, problem.discount)
        counts = counts_of(truth, guarantee)
        limits = np.maximum(np.minimum(rng.choice(counts), 5) + rng.uniform(-0.1, 0.5, counts.shape[1]), 0)
        found = check_answer(
            problem.replace(at_most=dict(zip(problem.objectives, limits, strict=True))), truth
        )
        within = (counts <= limits + CLOSE).all(axis=1)
        truth.compliant, truth.endless = within, False
        assert found.ok or truth.least_sum(0.01) is None
        if found.ok:
            truth.compliant = within & (truth.at_start[:, 0] > found.task + 1e-7)
            assert truth.least_sum(0.01) is None
        answered += found.ok
    assert answered >= 20


def occupancy_optimum(model, discount, limits):
    """The best task within limits on the discounted counts, over how often each choice is made."""
    moves, rewards = dense(model)
    flow = np.eye(model.n_states)[model.owner].T - discount * moves.T
    return -linprog(-rewards[:, 0], -rewards[:, 1:].T, limits, flow, model.start).fun


def best_on_a_grid(model, discount, limits, margin):
    """The most that any weights of a grid earn within the limits, with policy iteration for all at once."""
    moves, rewards = dense(model)
    axis = np.geomspace(margin, 300, {2: 100, 3: 24, 4: 11}[len(limits)])
    mixes = np.array(list(product([1.0], *[axis] * len(limits))))
    policies, before = np.tile(model.first_choice[:-1], (len(mixes), 1)), None
    while not np.array_equal(policies, before):
        values = np.linalg.solve(np.eye(model.n_states) - discount * moves[policies], rewards[policies])
        worth = mixes @ rewards.T + discount * np.einsum("psk,pk->ps", values, mixes) @ moves.T
        worth[np.arange(len(mixes))[:, None], policies] += CLOSE
        before, policies = policies, model.first_choice[:-1] + worth.reshape(len(mixes), -1, 3).argmax(axis=2)
    at_start = values[:, 0]
    return at_start[(-at_start[:, 1:] <= limits).all(axis=1), 0].max(initial=-np.inf)


@pytest.mark.parametrize("seed", range(12))
def test_several_budgets_reach_the_linear_program_and_a_grid_of_weights(seed):
    rng, n_states, n_norms = np.random.default_rng(seed), 12, 2 + seed % 3

    def outcomes():
        return [
            (chance, rng.integers(n_states), rng.uniform(0, 5), *(rng.random(n_norms) < 0.3))
            for chance in rng.dirichlet(np.ones(3))
        ]

    problem = problem_of(
        model_of([[outcomes() for _ in range(3)] for _ in range(n_states)]), guarantee="discounted"
    )
    model = problem.product.model
    moves, rewards = dense(model)
    careful = model.first_choice[:-1] + rewards[:, 1:].sum(axis=1).reshape(-1, 3).argmax(axis=1)
    limits = (
        0.1 - 1.15 * np.linalg.solve(np.eye(model.n_states) - 0.9 * moves[careful], rewards[careful])[0, 1:]
    )
    problem = problem.replace(at_most=dict(zip(problem.objectives, limits, strict=True)), margin=0.01)

    found = weights(problem)
    assert found.randomised_task == pytest.approx(occupancy_optimum(model, 0.9, limits), rel=1e-7)
    assert found.task >= 0.99 * best_on_a_grid(model, 0.9, limits, 0.01)
    assert verify(problem, found.weights).safe
    run = evaluate(problem, found.randomised)
    assert run.ok and run.task == pytest.approx(found.randomised_task)


def test_a_lottery_spends_what_no_single_policy_can():
    careful, bold, reckless = [(1, END, 0, 0)], [(0.9, END, 4, 0), (0.1, END, 4, 1)], [(1, END, 13, 1)]
    found = weights(problem_of(model_of([[careful, bold, reckless]])), at_most={"n0": 0.55}, margin=1)
    assert (found.threshold["n0"], found.weights["n0"]) == pytest.approx((10, 11))
    assert found.randomised_task == pytest.approx((4 + 13) / 2)


@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
@pytest.mark.parametrize("limit", [0.01, 0.05, 0.3])
@pytest.mark.parametrize("skipped", [["walked"], ["walked", "bisected"]])
def test_the_walk_for_one_norm_agrees_with_bisection_and_the_front(guarantee, limit, skipped, monkeypatch):
    problem = load("lake").replace(guarantee=guarantee, at_most={"no_hole": limit})
    quick = weights(problem)
    for name in skipped:
        monkeypatch.setattr(f"morl_norms.tradeoffs.criteria.budgets.{name}", lambda *_: None)
    assert weights(problem).weights == pytest.approx(quick.weights)


def test_a_tie_counts_at_its_worst_even_round_a_loop():
    # At a weight of 1, lapping for ever ties with leaving.
    problem = problem_of(model_of([[[(1, END, 0, 0)], [(1, 0, 1, 1)]]]), at_most={"n0": 100})
    assert verify(problem, [1.0]).bound == {"n0": np.inf}
    assert [verify(problem, [weight]).safe for weight in (1.0, 1.001)] == [False, True]


def test_a_budget_can_be_kept_where_strict_compliance_violates_for_ever():
    wait, leave = [(1, 0, 1, 0, 1)], [(1, END, 0, 1, 0)]
    found = weights(problem_of(model_of([[wait, leave]])), at_most={"n0": 2, "n1": 2})
    assert found.fewest == {"n0": 0, "n1": np.inf}
    assert found.bound == {"n0": 1, "n1": 0}
    assert list(found.threshold.values()) == pytest.approx([0, 1])


def test_a_large_grid_gets_a_bound_near_the_fewest():
    problem = problem_of(slippery_grid(30), 0.99)
    found = weights(problem)
    assert (found.status, found.slack) == ("bounded", 0.01)
    assert found.fewest["n0"] < found.bound["n0"] <= found.at_most["n0"]
    assert verify(problem, found.weights).safe
    assert not verify(problem, [0.98 * found.threshold["n0"]]).safe


def test_counts_that_never_end_are_bounded_by_the_discounted_measure():
    leaky = model_of([[[(0.9, 0, 0, 0), (0.1, 0, 0, 1)], [(0.5, 0, 1, 0), (0.5, 0, 1, 1)]]])
    found = weights(problem_of(leaky))
    assert (found.status, found.guarantee, found.bound) == ("bounded", "discounted", {"n0": pytest.approx(1)})
    assert "discounted_measure" in found.codes
    assert weights(problem_of(leaky), slack=0).status == "impossible"
