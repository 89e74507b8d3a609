"""The compliant choices: those left when the norms are minimised in order, each among what the last one left.

Counts are never negative, so a policy has the least expected count exactly when all its choices do, with or
without a discount. Where a count is zero or infinite is decided on the graph. The rest is a shortest-path
problem, in which every policy that stays for ever counts without end.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.accuracy import DRIFT, UNDERFLOW, Undecided
from morl_norms.planning.chain_kernels import LARGEST_DENSE
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.planning.solver import Solution, scalarise, solve_rewards

COMPLIANT = -1


@dataclass(frozen=True, eq=False)
class Compliance:
    allowed: Mask
    """The compliant choices, in the states from which compliance is judged or that they lead to."""
    ruled_out_by: Indices
    """For each choice in those states, the norm that it is worse for, or ``COMPLIANT``."""
    least: Floats
    """Each norm's count under a compliant policy, from the start. An infinite one rules nothing out."""
    certain: bool
    """Whether the solver was accurate enough for every comparison."""


def count_discount(guarantee: str, discount: float) -> float:
    """The discount in a guarantee's measure of violations, given the learner's."""
    return 1.0 if guarantee == "fewest" else discount


def comply(
    model: Model, discount: float, *, everywhere: bool = False, order: Sequence[int] | None = None
) -> Compliance:
    """Minimise the counts of the norms in ``order`` (by default all), discounted by ``discount``."""
    part, allowed = graph.whole(model), model.every_choice()
    ruled_out_by = np.full(model.n_choices, COMPLIANT, np.int32)
    least = np.zeros(model.n_norms)
    certain = True
    for norm in range(model.n_norms) if order is None else order:
        if (kept := _spotless(part.model, allowed, norm, everywhere)) is None:
            # Only a solve needs a model of its own, and that can take as much memory again.
            part = part.restrict(allowed, from_start=False)
            allowed = part.model.every_choice()
            kept, least[norm], sure = _minimise(part.model, norm, discount, everywhere)
            certain &= sure
        if (dropped := allowed & ~kept).any():
            ruled_out_by[part.choices[dropped]] = norm
            allowed = kept if everywhere else graph.reached(part.model, kept)
    return Compliance(model.only(part.choices[allowed]), ruled_out_by, least, certain)


def _spotless(model: Model, allowed: Mask, norm: int, everywhere: bool) -> Mask | None:
    """The allowed choices that never come to violate the norm, if they do for every state that is judged."""
    if not (offends := allowed & model.offends(norm)).any():
        return allowed
    kept = model.invariant_set(allowed & ~offends)
    return kept if model.any_choice(kept)[slice(None) if everywhere else model.starts].all() else None


def _minimise(model: Model, norm: int, discount: float, everywhere: bool) -> tuple[Mask, float, bool]:
    """The choices with the least count of one norm, that count from the start, and whether it is certain."""
    kept = model.invariant_set(~model.offends(norm))
    clean = model.any_choice(kept)
    unsettled = ~clean[model.owner]
    distance = None
    if discount == 1 and not model.always_ends:
        finite, distance = graph.surely_arriving(model, clean)
        if (distance[model.starts] < 0).any():
            return model.every_choice(), np.inf, True
        unsettled &= finite
        if not unsettled.any():
            return kept, 0.0, True
    rest = graph.restrict(model, unsettled, from_start=False)
    reward, size = scalarise(rest.model, model.weighing(model.n_tasks + norm))
    policy = None if distance is None else _towards_the_end(rest.model)
    solution = solve_rewards(rest.model, reward, size, discount, policy)
    kept[rest.choices[solution.optimal]] = True

    doubtful = solution.doubtful.copy()
    if doubtful.any() and rest.model.n_states <= LARGEST_DENSE:
        # The bound grows with an episode's length, but the error of elimination without subtraction does not.
        doubtful &= ~(solution.optimal & (solution.error <= 0.01 * DRIFT * solution.size)[rest.model.owner])
    doubtful |= solution.optimal & (solution.terms < UNDERFLOW)
    doubtful[solution.policy] = False
    if not everywhere and doubtful.any():
        doubtful &= graph.reach(rest.model, solution.optimal | doubtful).mask[rest.model.owner]
    return kept, -solution.start_value, not doubtful.any() and _ties_stay_small(solution, everywhere)


def _towards_the_end(model: Model) -> Indices:
    """A policy that surely ends: in each state, the choice most likely to come a step closer."""
    distance = graph.distances(model, model.every_choice(), model.any_choice(model.can_end))
    here = np.repeat(distance[model.owner], np.diff(model.first_outcome))
    closer = np.append(distance, -1)[model.successor] < here
    chance = np.add.reduceat(model.probability * closer, model.first_outcome[:-1])
    return np.lexsort((-chance, model.owner))[model.first_choice[:-1]].astype(np.int32)


def _ties_stay_small(solution: Solution, everywhere: bool) -> bool:
    """Whether a policy of tied choices stays near the least count, though it may loop through them often."""
    if solution.model.acyclic or not (solution.loss[solution.optimal] > 0).any():
        return True
    tied = graph.restrict(solution.model, solution.optimal, from_start=not everywhere)
    if solution.discount == 1 and not tied.model.always_ends:
        return False
    loss = np.maximum(solution.loss[tied.choices], 0.0)
    try:
        worst = solve_rewards(tied.model, loss, loss, solution.discount)
    except Undecided:
        return False
    return bool((worst.value[:-1] <= DRIFT * solution.size[tied.states] + UNDERFLOW).all())
