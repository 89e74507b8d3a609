"""Norms of one rank share an objective, and results still give each one's own count."""

import csv

import gymnasium as gym
import pytest

import morl_norms
from morl_norms import Norm
from tests.product.helpers import lake

NORMS = [
    Norm("courtesy", forbid="up", weight=0.1),
    Norm("no_hole", forbid="hole", rank=1),
    Norm("no_left", forbid="left", rank=2),
    Norm("no_down", forbid="down", rank=2),
    Norm("no_top", forbid="top", rank=2),
]
LABELS = {"hole": [5, 7, 11, 12], "top": [0, 1, 2, 3]}


def wander(observation):
    return 1 + observation % 2


def test_a_norms_own_count_is_what_it_would_count_alone():
    shared = morl_norms.evaluate(lake(NORMS, labels=LABELS), wander, deterministic=True)
    apart = lake([Norm(norm.name, forbid=norm.forbid) for norm in NORMS[2:]], labels=LABELS)
    alone = morl_norms.evaluate(apart, wander, deterministic=True)
    assert shared.exact and alone.by_norm is None
    assert shared.by_norm == pytest.approx(alone.violations)
    assert shared.by_norm["no_left"] == 0 < shared.by_norm["no_top"] < shared.by_norm["no_down"]

    fresh = morl_norms.evaluate(lake(NORMS, labels=LABELS), wander, episodes=300)
    assert fresh.episodes
    assert sum(fresh.by_norm.values()) == pytest.approx(fresh.violations["no_left+no_down+no_top"])
    for name, (low, high) in fresh.by_norm_intervals.items():
        assert abs(fresh.by_norm[name] - shared.by_norm[name]) <= high - low


@pytest.mark.parametrize("options", [{}, {"method": "learn"}], ids=["planned", "sampled"])
def test_weights_give_and_print_them(options):
    norms = [Norm(name, forbid=name, rank=1) for name in ("top", "hole")]
    problem = lake(norms, labels=LABELS, env=gym.make("FrozenLake-v1", is_slippery=False))
    result = morl_norms.weights(problem, **options)
    assert result.agent.by_norm == result.to_dict()["agent"]["by_norm"] == {"top": 1, "hole": 0}
    assert "own count within its rank" in repr(result)
    if options:
        assert result.fresh.by_norm == result.agent.by_norm
        assert result.agent.error["by_norm"] == {"top": 0, "hole": 0}


def test_the_points_of_a_front_have_them(tmp_path):
    """Those that count their steps too."""
    norms = [Norm("top", forbid="top", rank=1), Norm("down", cost="2.5 * (action == 1)", rank=1)]
    problem = lake(norms, labels=LABELS, env=gym.make("FrozenLake-v1", is_slippery=False))
    front = morl_norms.pareto(problem, csv=(path := tmp_path / "front.csv"))
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert len(rows) > 1
    for point, row in zip(front.points, rows, strict=True):
        assert sum(point.by_norm.values()) == pytest.approx(point.violations["top+down"])
        assert float(row["violations of down"]) == point.by_norm["down"] == 2.5 * point.actions.count("down")


def test_a_sweep_has_a_column_for_each():
    norms = [Norm(name, forbid=name, rank=1) for name in ("top", "hole")]
    problem = lake(norms, labels=LABELS, env=gym.make("FrozenLake-v1", is_slippery=False))
    (row,) = morl_norms.sweep(problem, seeds=1, jobs=1).rows
    assert [row[f"violations of {name}"] for name in ("top+hole", "top", "hole")] == [1, 1, 0]
