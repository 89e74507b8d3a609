"""Our models, handed to other planners. Each function returns the job to time."""

from itertools import pairwise

import numpy as np
from scipy import sparse

ACCURACY = 1e-11
"""What peers are asked for, relative to the largest value. Verdicts need it of each value, however small."""


def _matrices(model):
    """Choices by states, with one more state for the end; and each choice's expected task and counts."""
    column = np.where(model.successor < 0, model.n_states, model.successor)
    shape = model.n_choices, model.n_states + 1
    moves = sparse.csr_array((model.probability, column, model.first_outcome), shape=shape, copy=True)
    moves.sum_duplicates()
    paid = model.probability[:, None] * np.hstack([model.task, model.charges[model.charge]])
    return moves, np.add.reduceat(paid, model.first_outcome[:-1])


def _with_end(model, weights):
    moves, paid = _matrices(model)
    stays = sparse.csr_array(([1.0], ([0], [model.n_states])), shape=(1, model.n_states + 1))
    return sparse.vstack([moves, stays], "csr"), np.append(paid[:, 0] - paid[:, 1:] @ weights, 0.0)


def _discrete_dp(model, discount, weights):
    from quantecon.markov import DiscreteDP

    moves, reward = _with_end(model, weights)
    pairs = np.append(model.owner, model.n_states), np.append(model.action, 0)
    process = DiscreteDP(reward, sparse.csr_matrix(moves), discount, *pairs)
    process.modified_policy_iteration(max_iter=1)
    return process


def quantecon(model, discount, weights, scale, guess):
    process = _discrete_dp(model, discount, weights)
    return lambda: process.modified_policy_iteration(guess, ACCURACY * scale, 10**6).v[model.starts[0]]


def mdpsolver(model, discount, weights, scale, guess):
    import mdpsolver

    moves, reward = _with_end(model, weights)
    first, rows = [*model.first_choice.tolist(), model.n_choices + 1], moves.indptr.tolist()

    def nested(entries, bounds):
        return [entries[low:high] for low, high in pairwise(bounds)]

    chances, columns = (nested(nested(each.tolist(), rows), first) for each in (moves.data, moves.indices))
    initial = [] if guess is None else guess.tolist()
    # A solved model would start from its answer, so each run gets one of its own.
    fresh = [mdpsolver.model() for _ in range(5)]
    for process in fresh:
        process.mdp(discount, nested(reward.tolist(), first), tranMatProbs=chances, tranMatColumns=columns)

    def job():
        process = fresh.pop()
        process.solve(tolerance=ACCURACY * scale, initValueVector=initial)
        return process.getValue(int(model.starts[0]))

    return job


def _storm_model(model, discount, moves, rewards):
    """The discount becomes a chance of stopping."""
    import stormpy

    end = model.n_states
    stops = sparse.csr_array(
        (np.full(model.n_choices, 1 - discount), (model.choices, np.full(model.n_choices, end)))
    )
    entries = (discount * moves + stops).tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder(force_dimensions=False, has_custom_row_grouping=True)
    groups = model.first_choice.tolist()
    builder.add_next_values([*entries.row, groups[-1]], [*entries.col, end], [*entries.data, 1.0], groups)
    labels = stormpy.models.StateLabeling(end + 1)
    for name, state in (("init", int(model.starts[0])), ("end", end)):
        labels.add_label(name)
        labels.add_label_to_state(name, state)
    paid = {
        f"r{k}": stormpy.models.SparseRewardModel(optional_state_action_reward_vector=[*reward, 0.0])
        for k, reward in enumerate(rewards)
    }
    return stormpy.models.SparseMdp(stormpy.models.SparseModelComponents(builder.build(), labels, paid))


def _lifted(reward, moves, discount):
    """Storm wants rewards of one sign. Returns them, and by how much that raises every policy's value."""
    lift = max(-reward.min(), 0.0) / (1 - discount)
    return np.maximum(reward + lift * (1 - discount + discount * moves[:, [-1]].toarray()[:, 0]), 0.0), lift


def storm(model, discount, weights, scale, guess):
    import stormpy

    moves, paid = _matrices(model)
    reward, lift = _lifted(paid[:, 0] - paid[:, 1:] @ weights, moves, discount)
    process, query = (
        _storm_model(model, discount, moves, [reward]),
        stormpy.parse_property('R{"r0"}max=? [F "end"]'),
    )
    settings = stormpy.Environment()
    # Its default methods stop on a small step, which at a high discount leaves a far larger error.
    precision = stormpy.Rational(ACCURACY * (1 - discount) * scale / (scale + lift))
    settings.solver().min_max().precision = settings.solver().native().precision = precision
    return lambda: (
        stormpy.model_checking(process, query, environment=settings).get_value(int(model.starts[0])) - lift
    )


def storm_front(model, discount):
    """Vertices as (task, -counts), at Storm's default precision of 10⁻⁴."""
    import stormpy

    moves, paid = _matrices(model)
    task, lift = _lifted(paid[:, 0], moves, discount)
    process = _storm_model(model, discount, moves, [task, *paid[:, 1:].T])
    goals = ['R{"r0"}max=? [C]', *(f'R{{"r{k + 1}"}}min=? [C]' for k in range(model.n_norms))]
    query = stormpy.parse_property(f"multi({', '.join(goals)})")

    def job():
        points = np.array(stormpy.model_checking(process, query).get_under_approximation().vertices)
        return np.column_stack([points[:, 0] - lift, -points[:, 1:]])

    return job


def linear_support(model, discount, solver):
    """morl-baselines' outer loop, round QuantEcon's solver or ours. We evaluate the policies for both."""
    from morl_baselines.multi_policy.linear_support.linear_support import LinearSupport

    from morl_norms.planning.evaluation import evaluate
    from morl_norms.planning.solver import solve

    if solver == "quantecon":
        process, paid = _discrete_dp(model, discount, np.zeros(model.n_norms)), _matrices(model)[1]
        choice = np.zeros((model.n_states, model.action.max() + 1), np.int32)
        choice[model.owner, model.action] = model.choices

    def best(weights):
        if solver == "ours":
            return solve(model, weights, discount).policy
        process.R[:-1] = paid[:, 0] * weights[0] - paid[:, 1:] @ weights[1:]
        return choice[model.states, process.modified_policy_iteration(None, 1e-6, 10**6).sigma[:-1]]

    def job():
        support = LinearSupport(1 + model.n_norms, epsilon=1e-4, verbose=False)
        while (weights := support.next_weight()) is not None and not support.ended():
            support.add_solution(evaluate(model, best(weights), discount).start, weights)
        return np.array(support.ccs)

    evaluate(model, best(np.ones(1 + model.n_norms)), discount)
    return job
