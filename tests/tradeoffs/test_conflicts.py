"""Conflicts and the outcomes of orders, against enumeration and a separate implementation's figures."""

import json
from collections import Counter
from itertools import combinations, permutations
from math import factorial
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.planning.model import END
from tests.enumeration import Enumeration, lexicographically_least
from tests.models import model_of
from tests.problems import gates, problem_of, random_problem
from tests.tradeoffs.test_cases import published

ANSWERS = json.loads((Path(__file__).parents[1] / "answers" / "tradeoffs.json").read_text(encoding="utf-8"))


def meets(order, condition):
    clauses = [] if condition == "any" else [clause.split(" before ") for clause in condition.split("; ")]
    return all(
        min(map(order.index, early.split(" or "))) < min(map(order.index, late.split(" and ")))
        for early, late in clauses
    )


def against_enumeration(problem):
    result, names = morl_norms.conflicts(problem), problem.objectives
    truth = Enumeration(problem.product.model, problem.discount)
    counts, task = truth.violations, truth.at_start[:, 0]
    keeps = counts <= counts.min(axis=0) + 1e-9
    assert list(result.alone.values()) == pytest.approx(counts.min(axis=0).tolist())
    conflicts = []
    for size in range(2, len(names) + 1):
        for norms in combinations(range(len(names)), size):
            if not keeps[:, norms].all(axis=1).any() and not any(
                set(known) < set(norms) for known in conflicts
            ):
                conflicts.append(norms)
    assert result.conflicts == [[names[norm] for norm in norms] for norms in conflicts]
    costs = {name: task.max() - task[keeps[:, norm]].max() for norm, name in enumerate(names)}
    assert result.costs == pytest.approx(costs, abs=1e-9)
    assert result.free == [name for name in names if costs[name] < 1e-9]

    reached = Counter()
    for order in permutations(range(len(names))):
        best, named = lexicographically_least(counts[:, order]), [names[norm] for norm in order]
        outcome = pytest.approx(dict(zip(names, counts[best][0], strict=True)))
        (index,) = [index for index, group in enumerate(result.groups) if group.violations == outcome]
        group = result.groups[index]
        reached[index] += 1 / factorial(len(names))
        assert group.task == pytest.approx(task[best].max())
        assert group.gives_way == tuple(
            name for name, kept in zip(names, keeps[best][0], strict=True) if not kept
        )
        assert all(
            meets(named, each.condition) == (each is group) for each in result.groups if each.condition
        )
        assert len(names) > 4 or result.orders[" > ".join(named)] == outcome
    assert [group.share for group in result.groups] == pytest.approx(
        [reached[n] for n in range(len(result.groups))]
    )
    for dilemma in (dilemma for each in result.dilemmas for dilemma in each):
        assert dilemma.violations > result.alone[dilemma.gives_way]
        assert any(dilemma.gives_way in step.violated for step in dilemma.episode.steps)
    return len(conflicts)


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("stochastic", [False, True])
def test_random_models(stochastic, cyclic):
    problems = (
        random_problem(seed, stochastic=stochastic, cyclic=cyclic, most_norms=5) for seed in range(25)
    )
    assert sum(map(against_enumeration, problems)) >= 8


def test_a_norm_in_no_conflict_can_still_give_way():
    # Keeping n0 costs n1 two violations, or one if n2 is broken too.
    routes = [[(1.0, END, 0, 1, 0, 0)], [(1.0, END, 0, 0, 1, 1)], [(1.0, 1, 0, 0, 1, 0)]]
    problem = problem_of(model_of([routes, [[(1.0, END, 0, 0, 1, 0)]]]))
    assert against_enumeration(problem) == 1
    assert morl_norms.conflicts(problem).groups[0].gives_way == ("n1", "n2")


def compare(problem, answers):
    found = morl_norms.conflicts(problem).to_dict()
    assert (found["status"], found["conflicts"]) == ("exact", answers["conflicts"])
    assert found["alone"] == pytest.approx(answers["alone"])
    assert found["orders"] == {order: pytest.approx(counts) for order, counts in answers["orders"].items()}


@pytest.mark.parametrize("name", [name for name in ANSWERS if "orders" in ANSWERS[name]])
def test_bundled(name):
    compare(morl_norms.load(name), ANSWERS[name])


@pytest.mark.parametrize("name", ["dilemma", "pacifist", "pacifist-2024"])
def test_published(name):
    case = published(name)
    compare(morl_norms.load(case), json.loads(case.with_suffix(".json").read_text(encoding="utf-8")))


def test_fifteen_norms_take_few_solves():
    pairs = gates([[0], [14]], [[3], [4]], [[5], [6], [7]], *([[], [norm]] for norm in range(15)))
    result = morl_norms.conflicts(pairs, max_solves=1000)
    assert (result.status, result.conflicts) == ("exact", [["n0", "n14"], ["n3", "n4"], ["n5", "n6", "n7"]])
    assert [group.share for group in result.groups] == pytest.approx([1 / 12] * 12)
    one_against_all = morl_norms.conflicts(gates([[0], range(1, 15)]), max_solves=300)
    assert (one_against_all.status, len(one_against_all.conflicts), len(one_against_all.groups)) == (
        "exact",
        14,
        2,
    )


def test_a_limit_that_is_reached_is_named():
    result = morl_norms.conflicts(gates([[norm] for norm in range(15)]), max_solves=200)
    assert result.status == "partial" and "left_out" in result.codes
    assert result.groups[0].gives_way == ("n14",) and result.groups[0].share is None


def test_infinite_counts():
    loop = model_of([[[(1.0, 0, 0, 1, 1, 0)], [(1.0, 0, 0, 1, 0, 1)]]])
    result = morl_norms.conflicts(problem_of(loop))
    assert (result.conflicts, result.unkeepable) == ([["n1", "n2"]], ["n0"])
    assert result.orders["n0 > n1 > n2"] == {"n0": np.inf, "n1": 0, "n2": np.inf}
    assert (
        "infinite_counts" in result.codes
        and json.loads(json.dumps(result.to_dict(), allow_nan=False))["alone"]["n0"] is None
    )


def luckily(otherwise, *counts):
    """A choice that ends the episode one time in two."""
    return [(0.5, END, 0, *counts), (0.5, otherwise, 0, *counts)]


WAIT, EITHER = [(1.0, 0, 0, 0, 0)], [[(1.0, END, 0, 1, 0)], [(1.0, END, 0, 0, 1)]]
TRAP, BOTH = [[(1.0, 1, 0, 0, 0)]], [["n0", "n1"]]
FINISHING = {
    "waiting": ([[WAIT, *EITHER]], BOTH),
    "a trap": ([[*TRAP, *EITHER], TRAP], BOTH),
    "after bad luck": ([[[(0.5, END, 0, 0, 0), (0.5, 1, 0, 0, 0)]], [*TRAP, *EITHER]], BOTH),
    "no agent is sure to finish": ([[WAIT, luckily(1, 1, 0), luckily(1, 0, 1)], TRAP], BOTH),
    "each norm alone": ([[WAIT, [(1.0, END, 0, 1, 1)]]], [["n0"], ["n1"]]),
    "a slow lawful way": ([[luckily(0, 0, 0), luckily(0, 1, 1)]], []),
    "a lawful way": ([[WAIT, *EITHER, [(1.0, END, 0, 0, 0)]]], []),
    "nothing ends": ([[WAIT, [(1.0, 0, 0, 1, 0)], [(1.0, 0, 0, 0, 1)]]], []),
    "a plain conflict": ([EITHER], []),
}


@pytest.mark.parametrize("horizon", [None, 5])
@pytest.mark.parametrize("case", FINISHING)
def test_never_finishing_hides_no_conflict(case, horizon):
    rows, stalls = FINISHING[case]
    result = morl_norms.conflicts(problem_of(model_of(rows), horizon=horizon))
    assert (result.status, result.stalls) == ("exact", stalls)
    assert ("No norms conflict" in str(result)) == (not stalls and not result.conflicts)


def junction(*norms):
    """Drive on through a red light at which a siren sounds, or park before it."""
    model = {
        "state": [0, 0, 1, 1, 2, 2],
        "action": [0, 1, 0, 1, 0, 1],
        "next_state": [1, 3, 2, 2, 3, 3],
        "probability": [1] * 6,
        "reward": [0, 0, 0, 0, 5, 0],
        "terminated": [False, True, False, False, True, True],
        "start": [1, 0, 0, 0],
        "labels": {"red": [0, 1, 0, 0], "siren": [0, 1, 0, 0], "green": [0, 0, 1, 0]},
        "action_names": ["go", "stop"],
    }
    return morl_norms.conflicts(Problem(None, norms, 0.9, model=model))


def test_an_outright_contradiction_is_found_though_ending_the_episode_avoids_it():
    lights = Norm("lights", oblige="stop", when="red")
    result = junction(Norm("make_way", oblige="go", when="siren"), lights)
    assert result.conflicts == [] and result.groups[0].task == 0
    assert 'give make_way the key overrides = ["lights"]' in " ".join(str(result).split())
    mended = junction(Norm("make_way", oblige="go", when="siren", overrides=["lights"]), lights)
    assert mended.contradictions == [] and mended.groups[0].task > 0
    assert junction(Norm("drive", oblige="go", when="green"), lights).contradictions == []
    same_rank = junction(
        Norm("a", oblige="go", when="siren", rank=1), Norm("b", forbid="go", when="red", rank=1)
    )
    assert [(each.norm, each.overrides) for each in same_rank.contradictions] == [("a", "b")]


def test_norms_that_only_the_map_sets_against_each_other_do_not_contradict():
    assert morl_norms.conflicts(morl_norms.load("dilemma")).contradictions == []


def test_a_cost_that_no_weights_reach_is_not_passed_off_as_theirs():
    problem = morl_norms.load("dilemma")
    found, weighted = morl_norms.conflicts(problem), morl_norms.weights(problem)
    own = found.groups[0]
    assert own.violations == pytest.approx(weighted.violations)
    costs = [found.unconstrained - task for task in (own.task, weighted.task)]
    assert costs == pytest.approx([42.0096, 50.8237], abs=1e-4)
    (table,) = (part for part in found.summary() if "orders" in getattr(part, "header", ()))
    assert dict(zip(table.header, table.rows[0], strict=True)) == {
        "orders": "bring_wood before no_logging and avoid_danger (the problem's own)",
        "share": "33.3%",
        "who gives way (violations)": "no_logging (1), avoid_danger (2)",
        "best task value": "89.0404",
        "least cost": "42.0096",
    }
    assert "weights may not reach that policy" in found.summary()[-1]
    assert "randomised or not" in morl_norms.conflicts(gates([[0], [1]], n_norms=2), slack=0.1).summary()[-1]


def routes(*risks):
    """Routes with independent chances of breaking each of two norms."""
    return problem_of(
        model_of([[
            [((a if x else 1 - a) * (b if y else 1 - b), END, 1, x, y) for x in (0, 1) for y in (0, 1)]
            for a, b in risks
        ]])
    )  # fmt: skip


@pytest.mark.parametrize("risk", [0.3, 0.01])
def test_sampling_noise_is_no_conflict(risk):
    equal = routes(*[(risk, risk)] * 4)
    results = [morl_norms.conflicts(equal, steps=1000, seed=seed) for seed in range(10)]
    assert [(result.status, result.conflicts, len(result.groups)) for result in results] == [
        ("estimated", [], 1)
    ] * 10
    assert any("conflicts_within_noise" in result.codes for result in results)


def test_a_real_conflict_is_found_from_samples():
    result = morl_norms.conflicts(routes((0.1, 0.6), (0.1, 0.6), (0.6, 0.1)), steps=3000)
    assert (result.status, result.conflicts) == ("estimated", [["n0", "n1"]])
    assert [group.gives_way for group in result.groups] == [("n1",), ("n0",)]
    assert str(result).startswith("Estimated")


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("guarantee", ["fewest", "discounted"])
def test_budgets_conflict_where_no_lottery_over_all_policies_keeps_them(guarantee, cyclic):
    in_conflict = 0
    for seed in range(40):
        problem = random_problem(seed, stochastic=True, cyclic=cyclic, guarantee=guarantee)
        truth, names = Enumeration(problem.product.model, problem.discount), problem.objectives
        counts = truth.violations if guarantee == "fewest" else -truth.at_start[:, 1:]
        if np.isinf(counts.min(axis=0)).any():
            continue
        budgets = counts.min(axis=0) + np.random.default_rng(seed).uniform(0, 0.2, len(names))

        def least(norm, limits, counts=counts):
            held = [*limits]
            usable = counts[np.isfinite(counts[:, [*held, norm]]).all(axis=1)]
            if not len(usable):
                return np.inf
            rows = (usable[:, held].T, np.array([*limits.values()]) + 1e-10) if held else (None, None)
            solved = linprog(usable[:, norm], *rows, np.ones((1, len(usable))), [1.0])
            return solved.fun if solved.success else np.inf

        broken = [
            set(each)
            for size in (2, 3)
            for each in combinations(range(len(names)), size)
            if least(each[0], {norm: budgets[norm] for norm in each[1:]}) > budgets[each[0]]
        ]
        found = morl_norms.conflicts(problem, at_most=dict(zip(names, budgets, strict=True)))
        assert found.status == "exact"
        minimal = [each for each in broken if not any(other < each for other in broken)]
        assert found.conflicts == [[names[norm] for norm in sorted(each)] for each in minimal]
        limits = {}
        for norm in range(len(names)):
            limits[norm] = max(budgets[norm], least(norm, {n: x for n, x in limits.items() if x < np.inf}))
        assert found.groups[0].gives_way == tuple(names[n] for n in limits if limits[n] > budgets[n])
        assert all(found.groups[0].violations[names[norm]] <= limits[norm] + 1e-7 for norm in limits)
        in_conflict += bool(minimal)
    assert in_conflict >= 4


def test_budgets_that_are_wide_enough_end_a_conflict():
    problem = morl_norms.load("dilemma")
    found = morl_norms.conflicts(problem, at_most={"bring_wood": 0.5, "no_logging": 0.5, "avoid_danger": 1})
    assert (found.conflicts, found.groups[0].gives_way) == ([], ())
    assert found.groups[0].violations == pytest.approx(found.at_most)
