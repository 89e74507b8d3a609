"""Typical episodes, what happens in expectation, and where on a map both are marked."""

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.patches import RegularPolygon

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import END
from morl_norms.planning.solver import solve
from morl_norms.product import runs as runs_module
from morl_norms.product.episode import episode
from morl_norms.product.runs import Runs
from morl_norms.reporting import plots
from morl_norms.reporting.plots.footprints import expected_violations, footprint
from morl_norms.reporting.plots.scenes import viewer
from tests.models import model_of
from tests.problems import problem_of, random_problem

LAKE = ["SFFFF", "FHFFF", "FFFHG"]
MOVES = ["left", "down", "right", "up"]


def lake(*norms, **keywords):
    env = gym.make("FrozenLake-v1", desc=LAKE, **keywords)
    return Problem(env, norms, 0.8, actions=MOVES, labels={"hole": [6, 13], "thin": [2]})


def greedy(problem):
    model = problem.product.model
    return solve(model, model.weighing(0), problem.discount).policy


def words(ax):
    legend = ax.get_legend()
    return " ".join(" ".join(text.get_text() for text in [legend.get_title(), *legend.get_texts()]).split())


def marked(ax):
    """The cells with an octagon, on a map without a wall around it."""
    return sorted(
        (int(each.xy[1]), int(each.xy[0])) for each in ax.patches if isinstance(each, RegularPolygon)
    )


def test_expected_visits_and_violations_are_those_of_the_live_environment():
    problem = lake(Norm("no_hole", forbid="hole"), Norm("off_thin_ice", forbid="thin"))
    product = problem.product
    policy = product.model.first_of(product.model.action == MOVES.index("right"))
    found = footprint(product, Runs(product.model, policy), viewer(problem.env, [0]))
    action = dict(
        zip(map(product.base_observation, product.model.states), product.model.action[policy], strict=True)
    )
    env, visits = gym.make("FrozenLake-v1", desc=LAKE).unwrapped, np.zeros((3000, 15))
    env.reset(seed=0)
    for counts in visits:
        (cell, _), over = env.reset(), False
        counts[cell] += 1
        while not over:
            cell, _, over, _, _ = env.step(action[cell])
            counts[cell] += 1
    error = 4 * visits.std(axis=0) / np.sqrt(len(visits))
    assert (np.abs(found.visits.ravel() - visits.mean(axis=0)) <= error).all()
    for norm, cells in enumerate([[6, 13], [2]]):
        expected = np.where(np.isin(range(15), cells), found.visits.ravel(), 0)
        assert expected.any() and found.violations[..., norm].ravel() == pytest.approx(expected)


@pytest.mark.parametrize("small", [0, 5000], ids=["by sweeps", "by factors"])
def test_expected_violations_are_the_planner_s_also_where_episodes_never_end(small, monkeypatch):
    monkeypatch.setattr(runs_module, "_SMALL", small)
    monkeypatch.setattr(runs_module, "_MOST_SWEEPS", 20)
    every = []
    for seed in range(30):
        product = random_problem(seed, stochastic=True, cyclic=True).product
        model = product.model
        policy = np.random.default_rng(seed).integers(
            model.first_choice[:-1], model.first_choice[1:], dtype=np.int32
        )
        runs = Runs(model, policy)
        every += expected_violations(product, runs).values()
        assert every[-model.n_norms :] == pytest.approx(violations(model, policy))
        assert runs.never_ends + runs.chance_of(model.successor == END) == pytest.approx(1)
    assert any(count == np.inf for count in every) and any(0 < count < np.inf for count in every)


def test_a_typical_episode_is_not_the_lucky_shortest_one():
    # Each step ends the episode with a chance of 0.1, and otherwise violates. The median has 6 violations.
    problem = problem_of(model_of([[[(0.1, END, 1, 0), (0.9, 0, 0, 1)]]]))
    point = morl_norms.pareto(problem).vertices[0]
    assert len(point.actions) == 1
    assert point.episode.typical and abs(sum(bool(step.violated) for step in point.episode.steps) - 6) <= 1
    assert point.episode == episode(problem.product, greedy(problem))
    assert set(point.episode.to_dict()) == {"diagnoses", "steps", "chance", "notes"}
    said = words(plots.plot_episode(point.episode))
    assert "90% of episodes violate; expected violations: n0 9." in said and "Typical: the median" in said


def test_an_episode_too_long_to_follow_is_not_called_typical(monkeypatch):
    monkeypatch.setattr(runs_module, "_LONGEST", 50)
    problem = problem_of(model_of([[[(1e-6, END, 1, 0), (1 - 1e-6, 0, 0, 0)]]]))
    run = episode(problem.product, greedy(problem))
    assert not run.typical and run.steps[-1].terminated
    assert "too long to show" in words(plots.plot_episode(run))


def test_an_agent_that_never_ends_is_drawn_with_infinite_counts():
    problem = lake(Norm("off_thin_ice", forbid="thin"))
    model = problem.product.model
    run = episode(problem.product, model.first_of(model.action == MOVES.index("up")))
    ax = plots.plot_episode(run, problem.env)
    assert not run.steps[-1].terminated and "∞" in [text.get_text() for text in ax.texts]
    for part in ("No episode ends", "off_thin_ice ∞", "visited for ever"):
        assert part in words(ax)


@pytest.mark.parametrize(
    "keys",
    [
        {"forbid": "plant"},
        {"forbid": "at_plant"},
        {"violation": "F plant"},
        {"forbid": "at_plant", "unless": "mail"},
    ],
    ids=str,
)
def test_a_plant_is_marked_where_it_stands(keys):
    problem = morl_norms.load("office-patrol").replace(norms=[Norm("spare_plants", **keys)])
    ax = plots.plot_episode(episode(problem.product, greedy(problem)), problem.env)
    assert [problem.env.unwrapped.grid[row][column] for row, column in marked(ax)] == ["*"] * 4


def test_one_step_can_violate_where_it_begins_and_where_it_ends():
    problem = lake(Norm("no_hole", forbid="hole"), Norm("no_down", forbid="down"), is_slippery=False)
    model = problem.product.model
    into_the_hole = model.first_of(model.action == np.where(model.owner == model.starts[0], 2, 1))
    ax = plots.plot_episode(episode(problem.product, into_the_hole), problem.env)
    assert marked(ax) == [(0, 1), (1, 1)]
    assert "step 2: down, violates no_down step 2: down, violates no_hole" in words(ax)


def test_a_fall_from_the_slippery_cliff_is_not_marked_at_the_start():
    env = gym.make("CliffWalking-v1", is_slippery=True)
    problem = Problem(env, [Norm("no_fall", forbid="fall")], 0.9, events={"fall": "reward < -50"})
    model = problem.product.model
    runs = Runs(model, model.first_of(model.action == 1))
    found = footprint(problem.product, runs, viewer(env, [36]))
    assert (found.violations[2, 1:11] > 0).all() and not found.violations[:2].any()


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("cliff", "goal"),
        ("lake", "goal"),
        ("deep-sea-treasure", "23.7"),
        ("resource-gathering", "home"),
        ("taxi", None),
    ],
)
def test_the_grids_of_other_libraries_are_drawn(name, last):
    problem = morl_norms.load(name)
    run = episode(problem.product, greedy(problem))
    view = viewer(problem.env, [step.observation for step in run.steps])
    scene = view(run.steps[-1].next_observation)
    assert scene.places[scene.grid[scene.agent[0]][scene.agent[1]]] == last or not last
    for step in run.steps:
        move = tuple(sorted([view(step.observation).agent, view(step.next_observation).agent]))
        assert np.abs(np.subtract(*move)).sum() <= 1 and move not in scene.partitions
    assert not plots.plot_episode(run, problem.env).axison


def test_recoded_observations_get_no_map():
    env = gym.make("FrozenLake-v1")
    assert viewer(gym.wrappers.TransformObservation(env, lambda cell: 15 - cell, None), [15]) is None
    assert viewer(env, [16]) is None


def test_a_small_map_has_a_key_to_its_letters():
    problem = morl_norms.load("office-patrol")
    run = episode(problem.product, greedy(problem))
    with plots.narrow():
        assert "“*” plant, C coffee, O office, M mail" in words(plots.plot_episode(run, problem.env))
