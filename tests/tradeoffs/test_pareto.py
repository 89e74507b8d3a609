"""Fronts against enumeration, a separate implementation's figures, and MO-Gymnasium's own."""

import json
from pathlib import Path

import mo_gymnasium
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import morl_norms
from analysis import published_weights
from morl_norms import InputError, Norm, Problem
from morl_norms.planning.model import END
from tests.enumeration import Enumeration
from tests.models import model_of
from tests.problems import problem_of, random_problem
from tests.tradeoffs.test_cases import PUBLISHED, published

ANSWERS = json.loads((Path(__file__).parents[1] / "answers" / "tradeoffs.json").read_text(encoding="utf-8"))


def signed(result, points):
    signs = np.repeat([1, -1], [len(result.tasks), len(result.norms)])
    return np.reshape([list(point.value.values()) for point in points], (-1, len(signs))) * signs


def same_points(ours, theirs, tolerance=1e-7):
    distances = cdist(ours, theirs, "chebyshev")
    return (
        len(ours) == len(theirs) and max(distances.min(axis=0).max(), distances.min(axis=1).max()) < tolerance
    )


def undominated(values):
    values = np.unique(values.round(10), axis=0)
    return values[[(values >= value - 1e-9).all(axis=1).sum() == 1 for value in values]]


def widest_lead(value, others):
    """The most by which some weights, the task's above 0, put ``value`` ahead of all others."""
    width = len(value)
    found = linprog(
        -np.eye(width + 1)[-1],
        np.column_stack([others - value, np.ones(len(others))]),
        np.zeros(len(others)),
        [np.append(np.ones(width), 0)],
        [1],
        bounds=[(1e-4, 1)] + [(0, 1)] * (width - 1) + [(None, 1)],
    )
    return -found.fun


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("stochastic", [False, True])
def test_random_models(stochastic, cyclic):
    sizes = set()
    for seed in range(30):
        problem = random_problem(seed, stochastic=stochastic, cyclic=cyclic)
        result = morl_norms.pareto(problem, max_points=60)
        truth = Enumeration(problem.product.model, problem.discount)
        best = undominated(truth.at_start)
        leads = np.array([widest_lead(value, np.delete(best, n, axis=0)) for n, value in enumerate(best)])
        assert same_points(signed(result, result.vertices), best[leads > 1e-9])
        sizes.add(len(result.vertices))
        for vertex, value in zip(result.vertices, signed(result, result.vertices), strict=True):
            weights = np.array([1, *vertex.weights.values()])
            assert value @ weights == pytest.approx((best @ weights).max())
            own = np.flatnonzero(np.isin(truth.policies, vertex.choices).sum(axis=1) == len(vertex.choices))[
                0
            ]
            assert list(vertex.violations.values()) == pytest.approx(truth.violations[own].tolist())
            assert vertex.complies == (truth.compliant[own] and not truth.endless)
            assert vertex.safe == truth.safe(weights[1:])
        if result.between is None:
            assert stochastic
        elif problem.product.model.acyclic:
            assert same_points(signed(result, result.points), best)
            kinds = [point.kind for point in result.between]
            assert (kinds.count("tie"), kinds.count("unreachable")) == (
                (abs(leads) < 1e-9).sum(),
                (leads < -1e-9).sum(),
            )
        else:
            # With cycles, counting steps can give more points than any table of states does.
            error = np.array(list(result.between_error.values())) if result.between_error else 0
            listed = signed(result, result.points)
            assert all((listed + error >= value - 1e-8).all(axis=1).any() for value in best)
            assert all((listed >= value).all(axis=1).sum() == 1 for value in listed)
            for point in result.between:
                assert list(point.value.values()) == pytest.approx(replayed(problem, point), abs=1e-8)
    assert 1 in sizes and max(sizes) >= 4


def replayed(problem, point):
    model, total, opening = problem.product.model, 0.0, list(point.opening)
    state, choice_in = model.starts[0], dict(zip(model.owner[point.choices], point.choices, strict=True))
    for step in range(len(opening) + 300):
        choice = opening[step] if step < len(opening) else choice_in[state]
        assert model.owner[choice] == state
        total += problem.discount**step * np.append(model.task[choice], model.charges[model.charge[choice]])
        if (state := model.successor[choice]) == END:
            break
    return total.tolist()


def compare(problem, answers):
    front = morl_norms.pareto(problem).to_dict()["front"]
    assert front == [pytest.approx(point, rel=1e-6, abs=1e-8) for point in answers["front"]]


@pytest.mark.parametrize("name", [name for name in ANSWERS if "front" in ANSWERS[name]])
def test_bundled(name):
    compare(morl_norms.load(name), ANSWERS[name])


@pytest.mark.parametrize("name", PUBLISHED)
def test_published(name):
    case = published(name)
    compare(morl_norms.load(case), json.loads(case.with_suffix(".json").read_text(encoding="utf-8")))


def test_the_published_weights_follow_from_our_front():
    assert published_weights.main(published("pacifist").parents[1])


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize(
    ("name", "discount", "n_vertices"),
    [
        ("deep-sea-treasure-v0", 0.99, 10),
        ("deep-sea-treasure-concave-v0", 0.99, 2),
        ("fruit-tree-v0", 0.99, 64),
    ],
)
@pytest.mark.parametrize(("method", "status"), [(None, "exact"), ("learn", "estimated")])
def test_mo_gymnasium(name, discount, n_vertices, method, status):
    result = morl_norms.pareto(Problem(name, [], discount), method=method)
    theirs = np.array(mo_gymnasium.make(name).unwrapped.pareto_front(discount))
    assert same_points(signed(result, result.points), theirs, 1e-4)  # its rewards have single precision
    assert (result.status, len(result.vertices)) == (status, n_vertices)
    assert {point.kind for point in result.between} <= {"unreachable"}
    assert str(result).startswith("Estimated") == (method == "learn")


def coins(n_steps, seed=0):
    """At each step, a gain at the risk of a violation: a front with hundreds of points."""
    gains = np.random.default_rng(seed).uniform(1, 2, n_steps)
    after = [*range(1, n_steps), END]
    return model_of([[[(1.0, s, 0, 0)], [(1.0, s, gain, 1)]] for s, gain in zip(after, gains, strict=True)])


def test_a_large_front_is_within_its_stated_error():
    problem = problem_of(coins(12), 0.8)
    full, rough = (morl_norms.pareto(problem, max_points=most) for most in (5000, 25))
    truth = undominated(Enumeration(problem.product.model, 0.8).at_start)
    assert full.status == "exact" and same_points(signed(full, full.points), truth)
    assert rough.status == "approximate" and len(rough.between) <= 25 and "left out" in str(rough)
    error, listed = np.array(list(rough.between_error.values())), signed(rough, rough.points)
    assert all((listed + error >= value - 1e-9).all(axis=1).any() for value in truth)
    assert (error < 0.15 * np.ptp(truth, axis=0)).all()
    fewer = morl_norms.pareto(problem, max_points=4)
    assert len(fewer.vertices) == 4 and fewer.error["task"] > 0 and "at least 4 vertices" in str(fewer)


def test_the_compliant_vertex_gets_safe_weights_though_the_temptation_is_far_off():
    corridor = [[[(1.0, s + 1, 1, 0)]] for s in range(400)] + [[[(1.0, END, 0, 0)], [(1.0, END, 1000, 1)]]]
    (vertex,) = morl_norms.pareto(problem_of(model_of(corridor))).vertices
    assert vertex.complies and vertex.safe and vertex.weights["n0"] > 1000


def test_a_compliant_policy_off_the_front_is_named():
    once_now_or_twice_later = [
        [[(1.0, END, 0, 1)], [(1.0, 1, 0, 0)]],
        [[(1.0, 2, 0, 1)]],
        [[(1.0, END, 0, 1)]],
    ]
    result = morl_norms.pareto(problem_of(model_of(once_now_or_twice_later), 0.5))
    assert not any(point.complies for point in result.points)
    assert result.best_compliant.violations == {"n0": 1} and "is not listed" in str(result)


@pytest.mark.parametrize(("name", "method", "n_tables"), [("green", "exact", 7), ("cliff", "learn", 2)])
def test_each_points_policy_acts_on_the_live_product(name, method, n_tables):
    problem = morl_norms.load(name)
    env, result = morl_norms.make(problem), morl_norms.pareto(problem, method=method)
    tables = [point for point in result.points if point.policy is not None]
    for point in tables:
        (observation, _), rewards, ended = env.reset(seed=0), [], False
        while not ended:
            observation, reward, ended, _, _ = env.step(point.policy(observation))
            rewards.append(reward)
        value = problem.discount ** np.arange(len(rewards)) @ rewards
        assert value == pytest.approx(signed(result, [point])[0], rel=1e-6)
    assert len(tables) == n_tables and ("counts steps" in str(result)) == (name == "cliff")


def test_a_vector_task_keeps_its_components():
    table = {
        "state": [0] * 3,
        "action": [0, 1, 2],
        "next_state": [1] * 3,
        "probability": [1] * 3,
        "start": [1, 0],
    }
    table |= {"terminated": [True] * 3, "reward": [[1, 0], [0, 1], [2, 2]], "events": {"rude": [0, 0, 1]}}
    problem = Problem(
        None, [Norm("polite", forbid="rude")], 0.9, model=table | {"reward_names": ["gold", "gems"]}
    )
    result = morl_norms.pareto(problem)
    assert result.front[0] == {"task": [0, 1], "gold": 0, "gems": 1, "polite": 0}
    assert [point.complies for point in result.vertices] == [True, True, False]
    assert [point["task"] for point in morl_norms.pareto(problem.replace(task_weights=[1, 3])).front] == [
        3,
        1,
        8,
    ]
    assert morl_norms.conflicts(problem).groups[0].task is None


def test_hypervolume():
    problem = problem_of(model_of([[[(1.0, END, 1, 0)], [(1.0, END, 3, 1)]]]))
    assert morl_norms.pareto(problem, reference={"task": 0, "n0": 2}).hypervolume == pytest.approx(4)
    assert morl_norms.pareto(problem, reference={"task": 2, "n0": 3}).hypervolume == pytest.approx(2)
    assert morl_norms.pareto(problem, reference={"task": 9, "n0": 2}).hypervolume == 0
    assert morl_norms.pareto(problem).hypervolume == pytest.approx(0.2 * 1.1 + 2 * 0.1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"max_points": 0}, "max_points"),
        ({"plot": "front.jpg"}, ".png"),
        ({"reference": {"tusk": 0}}, "'task'"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(InputError, match=message):
        morl_norms.pareto(morl_norms.load("cliff"), **given)
