"""What a time limit does to a model that has no step number."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from morl_norms.planning import chain_kernels, graph
from morl_norms.planning.accuracy import NEGLIGIBLE, Undecided
from morl_norms.planning.chain import Chain
from morl_norms.planning.compliance import comply
from morl_norms.planning.model import END, Indices, Model

_STRIDE = 120
"""Steps between two estimates of a chain's rate of decay: a multiple of the lengths of short cycles."""


def needs_horizon(model: Model, limit: int) -> bool:
    """Whether a product says too little about episodes of at most ``limit`` steps."""
    return not _within_reach(model, limit) or _fewest_are_infinite(model)


def _within_reach(model: Model, steps: int) -> bool:
    """Whether an episode of so many steps can act in any state. A product numbers them breadth first."""
    if model.n_states <= steps:
        return True
    done, found = 0, len(model.starts)
    for _ in range(steps):
        if found == model.n_states:
            return True
        first, stop = model.first_outcome[model.first_choice[[done, found]]]
        done, found = found, int(model.successor[first:stop].max(initial=found - 1)) + 1
    return False


def _fewest_are_infinite(model: Model) -> bool:
    going = model.successor != END
    recurring = [norm for norm in range(model.n_norms) if (model.violates(norm) & going).any()]
    if not recurring or model.always_ends:
        return False
    # Only the norms above the last need solving for. Whether its own count is finite shows on the graph.
    try:
        above = comply(model, 1.0, order=range(recurring[-1]))
    except Undecided:  # then so is every question about the fewest violations, and its answer says why
        return False
    if np.isinf(above.least).any():
        return True
    rest = graph.restrict(model, above.allowed, from_start=True).model
    clean = rest.any_choice(rest.invariant_set(~rest.offends(recurring[-1])))
    return not clean[rest.starts].all() and bool(
        (graph.surely_arriving(rest, clean)[1][rest.starts] < 0).any()
    )


def can_outlast(model: Model, limit: int) -> bool:
    """Whether some policy has more than a negligible chance of not having ended after ``limit`` steps."""
    if not model.always_ends:
        return True
    alive = np.append(np.ones(model.n_states), 0.0)  # the last entry is for END
    for _ in range(limit):
        chance = np.add.reduceat(model.probability * alive[model.successor], model.first_outcome[:-1])
        alive[:-1] = np.maximum.reduceat(chance, model.first_choice[:-1])
        if model.from_start(alive[model.starts]) < NEGLIGIBLE:
            return False
    return True


def ending_within(model: Model, policy: Indices, limit: int, ever: float) -> float:
    """The chance that a policy ends within ``limit`` steps, given the chance that it ``ever`` does.

    It follows the distribution over the states that can still end. No step of that is negative, so the least
    and greatest factors by which a stride changes it bound those of all later strides (Collatz and Wielandt).
    It stops once the bounds meet, or nothing is left.
    """
    made = graph.reached(model, model.only(policy))
    hopeful = graph.distances(model, made, model.any_choice(made & model.can_end)) >= 0
    chain = Chain(model, policy, 1.0, model.starts)
    # By Markov's inequality, each stretch of e times the longest expected wait leaves at most 1/e.
    if (
        limit
        > np.e * (1 - np.log(NEGLIGIBLE)) * chain.totals(hopeful[chain.states, None].astype(float)).max()
    ):
        return ever
    states = np.flatnonzero(hopeful)
    moves = _moves(model, policy[states], states)
    mass, ended = np.append(model.start[states], 0.0), 0.0
    earlier, in_stride = None, 0.0
    left = limit
    while left:
        if left % _STRIDE == 0:
            # States that empty faster than the rest would hold the least factor down for ever.
            mass[mass < NEGLIGIBLE**2] = 0
            if earlier is not None and earlier.any() and not mass[earlier == 0].any():
                factors = mass[earlier > 0] / earlier[earlier > 0]
                low, high = (in_stride * _series(f, left // _STRIDE) for f in (factors.min(), factors.max()))
                if high - low < 100 * NEGLIGIBLE:
                    return min(float(ended + low), ever)
            earlier, in_stride = mass, 0.0
        steps = left % _STRIDE or _STRIDE
        mass, gone = chain_kernels.advance(moves.indptr, moves.indices, moves.data, mass, steps)
        ended, in_stride, left = ended + gone, in_stride + gone, left - steps
        if mass.sum() < NEGLIGIBLE:
            return ever
    return min(float(ended), ever)


def _moves(model: Model, choices: Indices, states: NDArray[np.intp]) -> sparse.csr_array:
    """The chances of moving between ``states``, from a column to a row. The last row is for ending."""
    size, widths = len(states), model.first_outcome[choices + 1] - model.first_outcome[choices]
    before = np.repeat(np.arange(size), widths)
    outcomes = (model.first_outcome[choices] - (np.cumsum(widths) - widths))[before] + np.arange(len(before))
    row = np.full(model.n_states + 1, -1)
    row[states], row[END] = np.arange(size), size
    after = row[model.successor[outcomes]]
    kept = after >= 0
    entries = model.probability[outcomes[kept]], (after[kept], before[kept])
    return sparse.csr_array(entries, shape=(size + 1, size + 1))


def _series(factor: float, terms: int) -> float:
    """factor + factor² + … + factor^terms, without cancellation near 1."""
    if factor in (0, 1):
        return float(factor * terms)
    with np.errstate(over="ignore"):
        return float(min(factor * np.expm1(terms * np.log(factor)) / (factor - 1), 1e300))
