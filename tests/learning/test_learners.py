import gymnasium as gym
import numpy as np
import pytest
from numba import TypingError

import morl_norms
from morl_norms import InputError, Norm, Problem, load, train
from morl_norms.learners import q_kernels
from morl_norms.learners.online import Live, OnModel
from morl_norms.learners.q_settings import QSettings
from morl_norms.learning.random_numbers import in_place
from morl_norms.sources.outcomes import table_from_outcomes
from tests.learning.worlds import Counting, graph, shortcut, to, without_model

WAYS = [{"live": live, "replay": replay} for live in (False, True) for replay in (True, False)]


@pytest.mark.parametrize("name", ["cliff", "boat-race", "office-patrol", "late", "dilemma"])
def test_defaults_reach_each_learners_optimum(name):
    problem = load(name)
    exact = morl_norms.weights(problem)
    for learner, task in (("lexicographic", exact.best_compliant.task), ("scalarised", exact.task)):
        result = train(problem, learner=learner, checkpoints=())
        assert result.violations == exact.fewest
        assert result.task == pytest.approx(task)
        assert result.stopped == "finished" and result.evaluation.exact


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["cliff", "office"])
def test_every_way_of_learning_complies_above_the_threshold_and_not_below(name, way):
    problem, way = load(name), {**way, "steps": 30_000, "checkpoints": ()}
    exact = morl_norms.weights(problem)
    for weights in (None, exact.weights):
        result = train(problem, weights=weights, **way)
        assert (result.task, result.violations) == (pytest.approx(exact.task), exact.fewest)
    [threshold] = exact.threshold.values()
    assert sum(train(problem, weights=[0.9 * threshold], **way).violations.values()) > 0


@pytest.mark.parametrize("replay", [True, False])
def test_under_chance_violations_are_near_the_fewest(replay):
    for name in ("lake-stalls", "lake-deadline"):
        problem = load(name)
        result = train(problem, replay=replay, steps=1_000_000, checkpoints=())
        assert result.violations == pytest.approx(morl_norms.weights(problem).fewest, abs=0.02)


@pytest.mark.parametrize("kind", [OnModel, Live])
def test_the_scalarised_learner_holds_the_vector_of_one_policy(kind):
    # A maximum for each objective would give the start the value (9, 0), which no policy has.
    table = table_from_outcomes(
        state=[0, 1, 1], action=[0, 0, 1], next_state=[1, 2, 2], probability=[1, 1, 1], reward=[0, 10, 4],
        terminated=[False, True, True], start=[1, 0, 0], action_names=["grab", "wait"],
        events={"theft": [0, 1, 0]},
    )  # fmt: skip
    problem = Problem(norms=[Norm("honest", forbid="theft")], discount=0.9, model=table)
    for weight, value in ((5.0, [9.0, -0.9]), (7.0, [3.6, 0.0])):
        learner = kind(problem, np.array([weight]), 0, True, 10**6, QSettings())
        learner.run(200)
        assert learner.value[1] == pytest.approx(value)


def test_the_tolerance_is_nothing_at_zero_and_shrinks_with_tries():
    def greedy(counts, tries):
        states, choices = np.array([[0, 0, 0], [0, 2, 0]], np.int32), np.full((2, 3), tries, np.int32)
        q, run = np.column_stack([[0.0, 1.0], np.negative(counts)]), np.array([0, 1, 1, 0, 0, 30])
        q_kernels.select_all(states, choices, q, np.zeros((2, 2)), np.ones((2, 2)), run)
        return states[1, q_kernels.GREEDY]

    assert [greedy([0, 1e-6], 5), greedy([1, 1.05], 100), greedy([1, 1.05], 10_000)] == [0, 1, 0]


@pytest.mark.parametrize("replay", [True, False])
@pytest.mark.parametrize(("guarantee", "count"), [("fewest", 1), ("discounted", 2)])
def test_violations_are_minimised_by_the_problems_measure(replay, guarantee, count):
    edges = {0: {0: to(1), 1: to(2)}, 1: {0: to(9)}, **{s: {0: to(s + 1)} for s in range(2, 8)}}
    problem = graph(edges, [1, 6, 7], 0.5, guarantee=guarantee)
    assert train(problem, replay=replay, steps=2000).violations == {"keep_out": count}


@pytest.mark.parametrize("replay", [True, False])
def test_truncation_is_bootstrapped_and_masks_are_honoured(replay):
    # Staying pays 1 a step and is worth 10, though no episode lasts long enough to earn the 5 of leaving.
    problem = graph({0: {0: to(0, 1.0), 2: to(9, 5.0)}}, [3])
    problem = problem.replace(env=gym.wrappers.TimeLimit(problem.env, 2))
    result = train(problem, replay=replay, steps=3000)
    assert result.policy([0]) == 0
    assert result.experience.tries[0].astype(bool).tolist() == [True, False, True]


def test_a_true_tie_under_chance_goes_to_the_task():
    coin = [(0.5, 1, 0.0), (0.5, 2, 0.0)]
    edges = {0: {a: [(p, s, float(a)) for p, s, _ in coin] for a in range(6)}, 1: {0: to(9)}, 2: {0: to(9)}}
    for seed in range(3):
        assert train(graph(edges, [1]), seed=seed, steps=20_000, checkpoints=()).policy([0]) == 5


def test_where_all_violate_for_ever_the_discounted_count_decides():
    edges = {0: {0: to(1, 5.0), 1: to(2)}, 1: {0: to(1)}, 2: {0: to(3)}, 3: {0: to(2)}}
    assert train(graph(edges, [1, 3]), checkpoints=()).policy([0]) == 1


@pytest.mark.parametrize("way", WAYS)
def test_a_seed_repeats_its_run(way):
    curves = [
        train(load("lake-stalls"), steps=3000, seed=seed, weights=[0.1], **way).curve for seed in (1, 1, 2)
    ]
    assert curves[0] == curves[1] != curves[2]


def test_the_curve_has_each_objective_and_ends_at_the_result():
    result = train(load("late"), checkpoints=[500, 5000])
    assert result.curve.steps == [500, 5000, result.steps]
    assert (result.curve.task[-1], result.curve.violations["late"][-1]) == (result.task, 0)
    assert result.curve.task[0] < result.task


@pytest.mark.parametrize("replay", [True, False])
def test_counterfactual_experience_needs_fewer_steps(replay):
    problem, stops = load("office-patrol"), np.geomspace(100, 80_000, 25).astype(int)
    best = morl_norms.weights(problem).task

    def steps(counterfactual):
        curve = train(
            problem, replay=replay, counterfactual=counterfactual, steps=200_000, checkpoints=stops
        ).curve
        return curve.steps[
            np.flatnonzero(np.isclose(curve.task, best) & np.equal(curve.violations["spare_plants"], 0))[0]
        ]

    assert steps(True) < steps(False)


@pytest.mark.parametrize("replay", [True, False])
def test_ctrl_c_keeps_what_was_learned(tmp_path, replay):
    result = train(without_model("cliff", stop=5000), replay=replay, out=tmp_path / "policy")
    assert (result.stopped, result.steps, result.ok) == ("interrupted", 4999, False)
    assert morl_norms.evaluate(load("cliff"), tmp_path / "policy").violations == {"keep_back": 0}


def test_without_a_model_the_weights_come_from_the_same_steps():
    result = train(without_model("cliff"), learner="scalarised")
    assert result.weights == pytest.approx(morl_norms.weights(load("cliff")).weights)
    assert Counting.steps == result.steps + 300 * 15 and not result.evaluation.exact


def test_the_budget_is_kept():
    result = train(without_model("late"), steps=700)
    assert (result.steps + result.evidence.episodes, result.stopped) == (
        700,
        "budget",
    ) and result.evidence.untried > 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"learner": "scalarized"}, "did you mean 'scalarised'"),
        ({"learner": "lexicographic", "weights": [1]}, "for the scalarised learner"),
        ({"steps": -1}, "steps must be a whole number from 0, got -1"),
        ({"steps": 0}, "no experience to go on"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"out": "."}, "it is a folder"),
        ({"experience": 3}, "must be an Experience or a path, got 3"),
        ({"experience": "steps.npz", "replay": False}, "experience is not for the learner"),
    ],
)
def test_bad_arguments_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        train(shortcut(), **keywords)


def test_without_weights_the_lexicographic_learner_is_suggested():
    with pytest.raises(InputError, match=r"impossible.*lexicographic"):
        train(load("lake-deadline"), learner="scalarised", slack=0)


def test_numba_still_takes_its_private_option_to_count_no_references():
    allocating = in_place(lambda: np.zeros(3))
    with pytest.raises(TypingError, match="array passed into the function"):
        allocating()
