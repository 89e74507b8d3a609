"""Finding and checking penalty weights."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from morl_norms.checks import counted
from morl_norms.commands.arguments import configured, refuse
from morl_norms.commands.dispatch import or_many
from morl_norms.commands.outputs import check_outputs
from morl_norms.commands.plotting import draw_verdict, draw_weights
from morl_norms.learning.gathering import Sampling
from morl_norms.problem import Numbers, Problem
from morl_norms.tradeoffs.answers.estimated import verdict_from, weights_from
from morl_norms.tradeoffs.answers.verdict import Verdict
from morl_norms.tradeoffs.answers.weights import Weights

if TYPE_CHECKING:
    from morl_norms.files import PathLike
    from morl_norms.learning.gathering import Source


@or_many
def weights(
    problem: Problem,
    *,
    guarantee: str | None = None,
    margin: float | None = None,
    at_most: Mapping[str, float] | None = None,
    plot: "PathLike | None" = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: "Source" = None,
    episodes: int | None = None,
    learner: str | None = None,
    checkpoint: "PathLike | None" = None,
    settings: Mapping[str, Any] | None = None,
) -> Weights:
    """The smallest penalties under which every optimal agent complies.

    ``guarantee`` and ``margin`` replace the problem's own. With the ``method`` ``"learn"``, the default where
    there is no model, the answer is estimated from at most ``steps`` new steps and any earlier
    ``experience``, and tried out in fresh ``episodes``: by default 300, or none if no other step was taken.

    ``at_most`` gives some norms a budget of expected violations. ``plot`` is a file for the map of weights.

    Where observations cannot be tabulated, the ``learner`` ``"dqn"`` or ``"ppo"`` does the search. It resumes
    from the file ``checkpoint``, and takes Stable-Baselines3's keywords as ``settings``.

    >>> import morl_norms
    >>> morl_norms.weights(morl_norms.load("pacifist")).printed
    {'negotiate': '71.59', 'avoid_danger': '8.81'}
    """
    problem = configured(problem, guarantee=guarantee, margin=margin)
    problem.require_one_task()
    episodes = counted("episodes", episodes)
    budget = problem.budget(at_most) if at_most else None
    check_outputs(problem, plot=plot, experience=experience, checkpoint=checkpoint)
    if budget:
        refuse("weights without a budget", plot=plot, learner=learner)
    if learner is not None:
        from morl_norms.commands.deep import deep_weights

        refuse(
            "a search without a learner",
            experience=experience,
            plot=plot,
            method=None if method == "learn" else method,
        )
        return deep_weights(problem, learner, steps, seed, episodes, checkpoint, settings)
    refuse("a search with the learner dqn or ppo", checkpoint=checkpoint, settings=settings)
    sampling = Sampling(method, steps, seed, experience, episodes)
    result = weights_from(
        lambda agent: sampling.estimate(problem, agent, tuple((budget or {}).values())), budget
    )
    return result if plot is None else draw_weights(problem, result, plot)


@or_many
def verify(
    problem: Problem,
    weights: Numbers,
    *,
    guarantee: str | None = None,
    plot: "PathLike | None" = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: "Source" = None,
    episodes: int | None = None,
) -> Verdict:
    """Whether every agent that is optimal under these penalties complies, however it breaks ties.

    ``plot`` is a file for the counterexample. The other keywords are those of ``weights``.

    >>> import morl_norms
    >>> morl_norms.verify(morl_norms.load("pacifist"), {"negotiate": 50, "avoid_danger": 10}).safe
    False
    """
    problem = configured(problem, guarantee=guarantee)
    problem.require_one_task()
    episodes, penalties = counted("episodes", episodes), problem.weight_vector(weights)
    check_outputs(problem, plot=plot, experience=experience)
    sampling = Sampling(method, steps, seed, experience, episodes)
    result = verdict_from(lambda agent: sampling.estimate(problem, agent), penalties)
    return result if plot is None else draw_verdict(problem, result, plot)
