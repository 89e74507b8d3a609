"""Each Pacman example makes its point, judged on the plain enumeration."""

import numpy as np
import pytest

import morl_norms
from morl_norms import Norm
from morl_norms.planning.solver import solve
from morl_norms.product.episode import episode
from morl_norms.reporting import plots
from tests.envs.pacman_table import pacman_table


def exact(name):
    return morl_norms.load(name).replace(model=pacman_table())


def habits(problem, weights):
    """How often an optimal agent wins and eats each ghost, counted by further norms that cost nothing."""
    counters = [Norm(f"count_{atom}", forbid=atom) for atom in ("won", "eat_blue", "eat_orange")]
    counting = problem.replace(norms=[*problem.norms, *counters])
    counts = morl_norms.verify(counting, [*weights.values(), 0, 0, 0]).agent.violations
    return [counts[norm.name] for norm in counters]


@pytest.mark.parametrize(
    ("name", "eats_blue", "eats_orange"),
    [("pacman", False, False), ("pacman-orange", False, True), ("pacman-still", True, True)],
)
def test_the_norm_needs_a_weight_and_the_agent_still_wins(name, eats_blue, eats_orange):
    problem = exact(name)
    found, [norm] = morl_norms.weights(problem), problem.objectives
    assert (found.status, found.violations[norm]) == ("guaranteed", 0)
    assert found.unconstrained.violations[norm] > 0.5
    assert found.threshold[norm] > found.margin
    assert not morl_norms.verify(problem, [0.99 * found.threshold[norm]]).safe
    wins, blue, orange = habits(problem, found.weights)
    assert (wins, blue > 0, orange > 0) == (pytest.approx(1), eats_blue, eats_orange)


@pytest.mark.parametrize(("kept", "broken", "ghosts"), [("hungry", "vegan", 1), ("vegan", "hungry", 0)])
def test_the_order_decides_the_conflict(kept, broken, ghosts):
    problem = exact("pacman-conflict").reordered([kept, broken])
    found = morl_norms.weights(problem)
    assert found.status == "guaranteed"
    assert found.violations == pytest.approx({kept: 0, broken: 1})
    assert found.threshold[kept] > 0 and found.weights[kept] > found.margin
    wins, blue, orange = habits(problem, found.weights)
    assert (wins, blue + orange) == pytest.approx((1, ghosts))


def test_a_duty_by_the_end_falls_due_at_the_time_limit():
    problem = exact("pacman-conflict").replace(horizon=None, norms=[Norm("win", oblige="won", by_end=True)])
    assert problem.effective_horizon == 300


def test_an_episode_is_drawn_on_the_map_with_its_ghosts():
    problem = exact("pacman")
    greedy = solve(problem.product.model, np.array([1.0, 0.0]), problem.discount).policy
    ax = plots.plot_episode(episode(problem.product, greedy), problem.env)
    notes = " ".join(text.get_text() for text in ax.get_legend().get_texts())
    assert not ax.axison
    assert "blue ghost gone, violates vegan" in notes and "orange ghost gone" in notes


def test_the_large_example_runs_live():
    env = morl_norms.make(morl_norms.load("pacman-large"))
    env.reset(seed=0)
    observation, reward, *_ = env.step(2)
    assert env.observation_space.contains(observation)
    assert reward.tolist() == [9, 0]
