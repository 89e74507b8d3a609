"""No controller gets round a shield, by exact evaluation on random models."""

import itertools

import numpy as np
import pytest

import morl_norms
from morl_norms import InputError
from morl_norms.planning.model import END
from tests.enumeration import Enumeration, dense, undiscounted
from tests.models import model_of
from tests.problems import problem_of, random_problem


def offered(shield, state):
    """A state's offers, and each action's choice. These norms have no memory and read no label."""
    product = shield.problem.product
    offers = shield.table.look_up((product.base_observation(state), frozenset(), (), 0), lambda: None)
    first, stop = product.model.first_choice[state : state + 2]
    return offers, dict(zip(product.model.action[first:stop].tolist(), range(first, stop), strict=True))


def counts_of(model, chances, discount):
    """From the start, for a matrix with each state's chance of each choice."""
    moves, rewards = dense(model)
    moves, counts = chances @ moves, -(chances @ rewards)[:, 1:]
    totals = undiscounted(discount * moves, counts)
    return model.start[model.starts] @ totals[model.starts]


@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
@pytest.mark.parametrize(("stochastic", "cyclic"), list(itertools.product([False, True], repeat=2)))
def test_every_controller_has_exactly_the_fewest(stochastic, cyclic, guarantee):
    judged = 0
    for seed in range(30):
        problem = random_problem(seed, stochastic=stochastic, cyclic=cyclic, guarantee=guarantee)
        model, shield = problem.product.model, morl_norms.shield(problem)
        measure, each = 1.0 if guarantee == "fewest" else problem.discount, np.eye(model.n_choices)
        policies = Enumeration(model, problem.discount).policies
        everyones = np.array([counts_of(model, each[policy], measure) for policy in policies])
        fewest = min(everyones.round(10).tolist())
        allowed = [
            [choices[a] for a in offers] for offers, choices in (offered(shield, s) for s in model.states)
        ]
        if np.isinf(fewest).any():
            assert ("no_finite_bound" in shield.codes, shield.status) == (True, "bounded")
            most = np.max(
                [
                    counts_of(model, each[[*policy]], problem.discount)
                    for policy in itertools.product(*allowed)
                ],
                axis=0,
            )
            assert [*shield.bound.values()] == pytest.approx(most, abs=1e-9)
            continue
        judged += 1
        uniform = np.array([each[choices].mean(axis=0) for choices in allowed])
        # The controller that seeks violations is among the deterministic ones.
        for chances in (uniform, *(each[list(policy)] for policy in itertools.product(*allowed))):
            assert counts_of(model, chances, measure) == pytest.approx(fewest, abs=1e-9)
        assert (shield.status, [*shield.bound.values()]) == ("guaranteed", pytest.approx(fewest, abs=1e-9))
        # It rules out nothing that a compliant policy does from the start.
        compliant = policies[np.isclose(everyones, fewest, rtol=0, atol=1e-9).all(axis=1)]
        assert all(policy[s] in allowed[s] for policy in compliant for s in model.starts)
        moves, rewards = dense(model)
        inverses = np.linalg.inv(np.eye(model.n_states) - problem.discount * moves[compliant])
        best = (model.start @ inverses * rewards[compliant][..., 0]).sum(axis=1).max()
        assert shield.task == pytest.approx(best, abs=1e-9)
    assert judged >= 15


def worst(shield, norm, depth):
    """The most violations within so many steps, over every way of spending the credit."""
    model, known = shield.problem.product.model, {}

    def after(state, left, steps):
        if state == END or not steps:
            return 0.0
        if (key := (state, steps, *left)) not in known:
            (offers, choices), credit, totals = offered(shield, state), shield.new_credit(), []
            credit.left = left
            for action in credit.allowed(offers):
                credit.left = left
                credit.spend(offers, action)
                outcomes = range(*model.first_outcome[choices[action] : choices[action] + 2])
                onward = [after(model.successor[o], credit.left, steps - 1) for o in outcomes]
                counts = model.charges[model.charge[outcomes], norm] + shield.count_discount * np.array(
                    onward
                )
                totals.append(model.probability[outcomes] @ counts)
            known[key] = max(totals)
        return known[key]

    return sum(model.start[state] * after(state, shield.new_credit().left, depth) for state in model.starts)


@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
@pytest.mark.parametrize("cyclic", [False, True])
def test_the_worst_controller_keeps_the_budgets(cyclic, guarantee):
    tempted = 0
    for seed in range(30):
        problem = random_problem(seed, stochastic=True, cyclic=cyclic, guarantee=guarantee, most_norms=2)
        strict = morl_norms.shield(problem)
        if "no_finite_bound" in strict.codes:
            continue
        budgets = {name: count + 0.3 for name, count in strict.bound.items()}
        shield = morl_norms.shield(problem, at_most=budgets)
        assert (shield.status, shield.bound) == ("guaranteed", budgets)
        for norm, budget in enumerate(budgets.values()):
            most = worst(shield, norm, 7)
            assert most <= budget + 1e-9
            tempted += most > budget - 0.3 + 1e-6
    assert tempted >= 5


def forks():
    """Three forks in a row. The short way pays and violates one time in four; the last fork's pays most."""
    return [
        [[(1.0, onward, 0, 0)], [(0.25, onward, pay, 1), (0.75, onward, pay, 0)]]
        for onward, pay in ((1, 1), (2, 1), (END, 5))
    ]


def test_a_safer_action_adds_credit_and_the_weights_policy_is_never_hindered():
    problem = problem_of(model_of(forks()), 1.0, at_most={"n0": 0.6})
    env = morl_norms.make(problem, shield=True)
    # The weights' policy takes the last short way alone, and leaves 0.35.
    assert env.reset(seed=0)[0]["credit"] == pytest.approx([0.35])
    steps = [env.step(1) for _ in range(3)]
    assert [step[4]["shielded"] for step in steps] == [False, True, False]
    assert [step[0]["credit"][0] for step in steps] == pytest.approx([0.1, 0.1, 0.1])
    env.reset()
    assert [env.step(0)[0]["credit"][0] for _ in range(3)] == pytest.approx([0.35, 0.35, 0.6])


def test_the_replacement_is_best_for_the_task_in_the_long_run():
    now, later = [(1.0, END, 1, 0)], [(1.0, 1, 0, 0)]
    problem = problem_of(
        model_of([[[(1.0, END, 9, 1)], now, later], [[(1.0, END, 50, 1)], [(1.0, END, 3, 0)]]])
    )
    shield = morl_norms.shield(problem)
    shield.reset(0, {})
    assert (shield.allowed().tolist(), shield.correct(0), shield.correct(1)) == ([False, True, True], 2, 1)


def test_budgets_that_no_policy_keeps_are_refused():
    problem = problem_of(model_of([[[(0.5, END, 1, 1), (0.5, END, 1, 0)]]]), at_most={"n0": 0.1})
    with pytest.raises(InputError, match="none was found"):
        morl_norms.shield(problem)


def test_a_slack_is_a_budget():
    shield = morl_norms.shield(problem_of(model_of(forks()), 1.0), slack=0.5)
    assert (shield.status, shield.bound) == ("bounded", {"n0": pytest.approx(0.375)})
    assert worst(shield, 0, 3) == pytest.approx(0.25)
