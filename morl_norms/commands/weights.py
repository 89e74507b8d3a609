"""Finding and checking penalty weights."""

from morl_norms.commands.arguments import configured
from morl_norms.problem import Problem
from morl_norms.problem import Weights as GivenWeights
from morl_norms.tradeoffs.minimal import Weights, plan_weights
from morl_norms.tradeoffs.verdict import Verdict, plan_verdict


def weights(problem: Problem, *, guarantee: str | None = None, margin: float | None = None) -> Weights:
    """The smallest penalties under which every optimal agent complies.

    ``guarantee`` and ``margin`` replace the problem's own.

    >>> import morl_norms
    >>> morl_norms.weights(morl_norms.load("pacifist")).printed
    {'negotiate': '71.59', 'avoid_danger': '8.81'}
    """
    problem = configured(problem, guarantee=guarantee, margin=margin)
    return plan_weights(problem, problem.product)


def verify(problem: Problem, weights: GivenWeights, *, guarantee: str | None = None) -> Verdict:
    """Whether every agent that is optimal under these penalties complies, however it breaks ties.

    >>> import morl_norms
    >>> morl_norms.verify(morl_norms.load("pacifist"), {"negotiate": 50, "avoid_danger": 10}).safe
    False
    """
    problem = configured(problem, guarantee=guarantee)
    return plan_verdict(problem, problem.product, problem.weight_vector(weights))
