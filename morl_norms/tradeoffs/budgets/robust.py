"""Weights that keep the budgets with a margin to each side.

Under chance the optimal policy can change many times within a margin, which is harmless within a budget. So
the margin asks only that the direct check passes when any one weight moves by it.
"""

import numpy as np

from morl_norms.planning.model import Floats
from morl_norms.planning.parallel import parallel_map
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.cuts import Cuts, Proposal
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.targets import Target

DEAREST = 1e10
"""In margins. Beyond it a margin is lost in the size of the values."""


def around(weights: Floats, margin: float) -> list[Floats]:
    """The weights, and those a margin away. The lower ones stop just short, as the threshold is a tie."""
    steps = margin * np.eye(len(weights))
    return [weights, *(weights - 0.999 * steps), *(weights + steps)]


def checked(
    criterion: Criterion, weights: Floats, margin: float, exhaustive: bool, binding: Cuts | None = None
) -> Found | None:
    """The answer, if these weights pass the check with this margin. Their threshold is a margin below."""
    if not check(criterion, weights).safe:
        return None
    solution, nearby = criterion.solve(weights), around(weights, margin)[1:]
    if not all(parallel_map(criterion.model, lambda probe: check(criterion, probe, solution).safe, nearby)):
        return None
    policy = solution.policy
    if binding is None:
        target = Target(criterion, policy, Prober(criterion))
        for step in np.diag(np.minimum(0.01 * weights + 2 * margin, weights)):
            target.challenge(weights - step, 0.0)
        binding = target.cuts
    return Found(margin, Proposal(weights, margin, binding), policy, weights - margin, exhaustive=exhaustive)
