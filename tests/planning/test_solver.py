"""The compiled solvers equal plain dense ones, and keep the bound that they promise."""

import numpy as np
import pytest

from morl_norms.planning.chain import Chain
from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.model import END
from morl_norms.planning.solver import solve
from tests.enumeration import dense
from tests.models import model_of, random_model, slippery_grid


def policy_iteration(model, weights, discount):
    moves, rewards = dense(model)
    reward, policy = rewards @ weights, model.first_choice[:-1].copy()
    while True:
        value = np.linalg.solve(np.eye(model.n_states) - discount * moves[policy], reward[policy])
        backed = reward + discount * moves @ value
        best = np.lexsort((-backed, model.owner))[model.first_choice[:-1]]
        better = backed[best] > backed[policy] + 1e-13 * np.abs(value).max()
        if not better.any():
            return value
        policy[better] = best[better]


def tangle(n_states):
    rng = np.random.default_rng(0)

    def action():
        return [(p, rng.integers(n_states), rng.normal(), rng.random() < 0.2) for p in (0.5, 0.25, 0.25)]

    return model_of([[action(), action()] for _ in range(n_states)])


def corridor(n_states, forwards):
    """A way back and a way on, with the only reward at the end that sweeps start from or finish at."""

    def step(state, by):
        to = state + by
        return [(1, min(max(to, 0), n_states - 1), to == (n_states if forwards else -1), 0)]

    return model_of([[step(state, -1), step(state, 1)] for state in range(n_states)])


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    """Small models are then swept as the largest are: in halves, and those in stretches."""
    if request.param == "in pieces":
        monkeypatch.setattr("morl_norms.planning.parallel._WORTH_HALVING", 1000)
        monkeypatch.setattr("morl_norms.planning.relaxation._CACHED", 150)


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize("forwards", [True, False])
def test_a_reward_is_felt_at_the_far_end_of_a_corridor(forwards):
    value = solve(corridor(2000, forwards), np.array([1.0, 0.0]), 0.99).value[:-1]
    np.testing.assert_allclose(value[:: -1 if forwards else 1], 100 * 0.99 ** np.arange(2000), rtol=1e-11)


@pytest.mark.parametrize("share", [0.0, 1e-20])
@pytest.mark.parametrize("root", [0, 300, 575])
def test_a_few_roots_get_their_values_however_small(root, share):
    # The one violation and the one gain are far from most roots, against the drift.
    def row(state):
        ways = (0.9, max(state - 1, 0)), (0.1, min(state + 1, 599))
        return [[(chance, to, 1.0 if to == 580 else -0.5, to == 590) for chance, to in ways]]

    model = model_of([row(state) for state in range(600)])
    policy, roots = model.first_choice[:-1], np.array([root], np.int32)
    moves, rewards = dense(model)
    truth = np.zeros_like(rewards)
    for _ in range(5000):
        truth = rewards + 0.95 * moves @ truth
    value = evaluate(model, policy, 0.95, roots, share).at(roots)[0][0]
    np.testing.assert_allclose(value, truth[root], rtol=1e-11, atol=1e-290)


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize("discount", [0.9, 0.999])
@pytest.mark.parametrize(
    "make",
    [
        lambda: random_model(
            np.random.default_rng(1), stochastic=True, cyclic=False, n_norms=1, n_states=300
        ),
        lambda: random_model(
            np.random.default_rng(2), stochastic=False, cyclic=True, n_norms=1, n_states=300
        ),
        lambda: slippery_grid(24),
        lambda: slippery_grid(24, slip=2 / 3, step_reward=0.0),
        lambda: tangle(900),
    ],
)
def test_values_equal_dense_policy_iteration(make, discount):
    model, weights = make(), np.array([1.0, 3.0])
    truth = policy_iteration(model, weights, discount)
    cold = solve(model, weights, discount)
    warm = solve(model, weights, discount, solve(model, np.array([1.0, 2.5]), discount))
    for solution in (cold, warm):
        np.testing.assert_allclose(solution.value[:-1], truth, atol=1e-10 * np.abs(truth).max())
        assert (solution.error <= 1e-11 * solution.size + 1e-280).all()
    values, _ = evaluate(model, cold.policy, discount, model.states).at(model.states)
    np.testing.assert_allclose(values @ weights, truth, atol=1e-10 * np.abs(truth).max())


def test_a_dense_model_settles_despite_its_rounding_errors():
    rng = np.random.default_rng(3)

    def action():
        chances = rng.dirichlet(np.ones(400))
        return np.column_stack([chances, np.arange(400), rng.normal(size=400), np.zeros(400)])

    model, weights = model_of([[action(), action()] for _ in range(400)]), np.array([1.0, 0.0])
    value = solve(model, weights, 0.999).value[:-1]
    np.testing.assert_allclose(value, policy_iteration(model, weights, 0.999), rtol=1e-9)


def test_a_guess_of_zeros_does_not_derail_the_krylov_method():
    # Too tangled to factorise, with an income so rare that most of a cold start stays zero for a while.
    model = tangle(15_000)
    chain = Chain(model, model.first_choice[:-1], 0.999, model.starts)
    income = np.zeros((len(chain.states), 2))
    income[:, 0], income[5, 1] = 1.0, 1.0
    totals = chain.totals(income)
    np.testing.assert_allclose(totals[:, 0], 1000, rtol=1e-11)
    assert 1 < totals[5, 1] < 2


def test_chunks_change_nothing(monkeypatch):
    model, weights = slippery_grid(10), np.array([1.0, 3.0])
    at_once = solve(model, weights, 0.9)
    expected = at_once.loss, at_once.optimal, at_once.error
    monkeypatch.setattr("morl_norms.planning.solver._CHUNK", 7)
    chunked = solve(model, weights, 0.9)
    np.testing.assert_equal((chunked.loss, chunked.optimal, chunked.error), expected)


def test_the_error_bound_covers_values_that_are_off():
    model, weights = slippery_grid(10), np.array([1.0, 3.0])
    solution = solve(model, weights, 0.99)
    truth = solution.value.copy()
    solution.value[:-1] += 1e-6  # each state's residual is only a hundredth of this
    assert (np.abs(solution.value - truth) <= solution.error).all()
    assert solution.error.max() < 1e-4


def test_tiny_values_in_a_large_cycle_are_accurate_relative_to_themselves():
    # A ring of 1000 states with one reward has the values 0.9^distance / (1 - 0.9^1000), down to 10⁻⁴⁶.
    ring = model_of([[[(1, (state + 1) % 1000, state == 999, 0)]] for state in range(1000)])
    value = solve(ring, np.array([1.0, 0.0]), 0.9).value[:-1]
    np.testing.assert_allclose(value, 0.9 ** np.arange(999, -1, -1), rtol=1e-12)


@pytest.mark.parametrize("size", [20, 400])
def test_a_random_walk_lasts_as_long_as_the_textbook_says(size):
    def to(state):
        return state if 0 <= state < size else END

    walk = model_of([[[(0.5, to(state - 1), 0, 1), (0.5, to(state + 1), 0, 1)]] for state in range(size)])
    assert violations(walk, walk.first_choice[:-1]) == pytest.approx([size], rel=1e-11)


def test_counts_in_an_endless_loop_are_infinite_or_zero():
    model = model_of([[[(1e-9, 1, 0, 1, 1), (1 - 1e-9, END, 0, 0, 0)]], [[(1, 1, 0, 1, 0)]]])
    assert violations(model, model.first_choice[:-1]).tolist() == [np.inf, 1e-9]
    assert not model.always_ends
