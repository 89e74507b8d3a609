"""What the Q-learners converge to when all their experience is replayed.

Replaying a fixed set of steps until nothing changes ends at the optimal values of the model that has their
frequencies, so the planner's solvers compute that fixed point directly, and to full accuracy.
"""

import numpy as np

from morl_norms.learning.estimate import Estimate
from morl_norms.learning.policy import Policy
from morl_norms.learning.ties import tolerant_ties
from morl_norms.planning.model import Floats, Indices
from morl_norms.planning.solver import solve


def replayed(estimated: Estimate, weights: Floats | None) -> Indices:
    """The greedy choices of the scalarised learner or, without ``weights``, of the lexicographic one."""
    if weights is None:
        return tolerant_ties(estimated).policy
    return solve(estimated.product.model, np.append(1.0, weights), estimated.problem.discount).policy


def as_policy(estimated: Estimate, choices: Indices) -> Policy:
    """The policy that makes these choices of an estimated product, where samples back them."""
    product, experience = estimated.product, estimated.experience
    assert experience is not None
    actions = product.model.action[choices]
    tried = experience.tries[product.base_state, actions] > 0
    return Policy.of(estimated.problem, experience.states, Policy.rows_of(product)[tried], actions[tried])
