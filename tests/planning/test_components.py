"""Models of many components, of every kind and size, are solved as plain policy iteration solves them."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from morl_norms.planning import graph_kernels, topological_kernels
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.model import END
from morl_norms.planning.solver import scalarise, solve, solve_rewards
from tests.models import model_of
from tests.planning.test_solver import policy_iteration


def layered(sizes, seed, ending=0.0):
    """A ring of each size, with shortcuts, waiting and ways down to later rings, numbered at random."""
    rng, bounds = np.random.default_rng(seed), np.cumsum([0, *sizes])
    number = np.append(rng.permutation(bounds[-1]), END)

    def actions(state, low, high):
        onward, across, down = low + (state + 1 - low) % (high - low), rng.integers(low, high), high
        ways = [
            [(1, onward)],
            [(0.7, across), (0.3, state)],
            [(0.5, state), (0.49, across), (0.01, down)],
            [(1, rng.integers(down, bounds[-1] + 1))],
        ]
        ways = [[*((p * (1 - ending), to) for p, to in way), (ending, -1)] for way in ways]
        return [[(p, number[to], rng.normal(), rng.random() < 0.2) for p, to in way if p] for way in ways]

    rows = [actions(s, low, high) for low, high in pairwise(bounds) for s in range(low, high)]
    return model_of([rows[state] for state in np.argsort(number[:-1])], np.eye(bounds[-1])[number[0]])


SHAPES = {
    "waiting alone": [1] * 60,
    "small": [1, 2, 1, 1, 7, 30, 3, 1, 90, 2],
    "too wide to eliminate": [3, 700, 1, 1, 500, 5],
    "nearly all in one": [1, 1, 900, 2, 1],
}


@pytest.mark.parametrize("patience", ["compiled", "cut out"])
@pytest.mark.parametrize(("discount", "ending"), [(0.5, 0), (0.9, 0), (0.999, 0), (1, 0.002)])
@pytest.mark.parametrize("shape", SHAPES)
def test_values_equal_policy_iteration(shape, discount, ending, patience, monkeypatch):
    if patience == "cut out":
        compiled = topological_kernels.solve_blocks

        def one_pass_only(*arguments):
            bounds, cyclic, block = arguments[10:13]
            return block if cyclic[block] else compiled(*arguments[:10], bounds[: block + 2], *arguments[11:])

        monkeypatch.setattr(topological_kernels, "solve_blocks", one_pass_only)
        monkeypatch.setattr("morl_norms.planning.topological._STRETCH", 1)
    model, weights = layered(SHAPES[shape], 0, ending), np.array([1.0, 2.0])
    truth = policy_iteration(model, weights, discount)
    for near in (None, solve(model, np.array([1.0, 0.5]), discount)):
        solution = solve(model, weights, discount, near)
        np.testing.assert_allclose(solution.value[:-1], truth, rtol=0, atol=1e-10 * np.abs(truth).max())
        assert (solution.error <= 1e-11 * solution.size).all()
        assert solution.loss[solution.policy].max() <= 1e-12 * solution.size.max()


def test_a_long_wait_is_counted_without_subtraction():
    model = model_of([[[(1 - 1e-18, 0, -1, 0), (1e-18, END, 0, 0)]]])
    assert solve(model, np.array([1.0, 0.0]), 1).start_value == pytest.approx(-1e18, rel=1e-14)


@pytest.mark.parametrize("ring", [1, 3])
def test_a_loop_that_earns_for_ever_is_undecided(ring):
    model = model_of([[[(1, END, 0, 0)], [(1, (state + 1) % ring, 1, 0)]] for state in range(ring)])
    with pytest.raises(Undecided, match="too_long"):
        solve(model, np.array([1.0, 0.0]), 1)


@pytest.mark.parametrize("ring", [1, 3])
def test_a_loop_that_earns_nothing_is_not_switched_to(ring):
    model = model_of([[[(1, END, -1, 0)], [(1, (state + 1) % ring, 0, 0)]] for state in range(ring)])
    solution = solve_rewards(model, *scalarise(model, np.array([1.0, 0.0])), 1, model.first_choice[:-1])
    assert solution.value[:-1].tolist() == [-1] * ring


@pytest.mark.parametrize("seed", range(20))
def test_components_are_scipys_and_only_large_ones_are_given_up(seed):
    rng, n = np.random.default_rng(seed), 60
    first, states = np.arange(0, 2 * n + 1, 2, dtype=np.int32), np.arange(n, dtype=np.int32)
    successor = np.clip(states.repeat(2) + rng.integers(-2 - seed % 3, 6, 2 * n), 0, n - 1).astype(np.int32)
    links = sparse.csr_array((np.ones(2 * n), (states.repeat(2), successor)), shape=(n, n))
    label = sparse.csgraph.connected_components(links, connection="strong")[1]
    order, bounds, _ = graph_kernels.components(
        first, states, successor, states, int(np.bincount(label).max())
    )
    assert sorted(sorted(part) for part in np.split(order, bounds[1:-1])) == sorted(
        np.flatnonzero(label == each).tolist() for each in np.unique(label)
    )
    block = np.searchsorted(bounds, np.argsort(order), side="right")
    assert (block[successor] <= block.repeat(2)).all()


def test_values_that_overflow_downwards_are_undecided():
    model = model_of([[[(1, 0, -1e306, 0)], [(1, 0, -1e305, 1)]]])
    with pytest.raises(Undecided, match="overflow"):
        solve(model, np.array([1.0, 0.0]), 0.9999)


def test_a_long_way_into_one_large_component_keeps_its_order():
    way, ring = 4500, 41_000
    number = np.append(np.random.default_rng(0).permutation(way), way + np.arange(ring))
    after = dict(zip(number, [*number[1:], way], strict=True))
    rows = [[[(1, after[state], 0, 0)], [(1, END, state == way, 0)]] for state in range(way + ring)]
    model = model_of(rows, np.arange(way + ring) == number[0])
    assert solve(model, np.array([1.0, 0.0]), 0.9999).start_value == pytest.approx(0.9999**way, rel=1e-11)
