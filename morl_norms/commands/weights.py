"""Finding and checking penalty weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from morl_norms.commands.arguments import configured, only_for
from morl_norms.commands.outputs import check_outputs
from morl_norms.files import PathLike
from morl_norms.learning.samples.gathering import Sampling, Source
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.multiagent.results import PerAgent
from morl_norms.problem import Numbers, Problem
from morl_norms.result import diagnosis
from morl_norms.saved_weights import write_weights
from morl_norms.tradeoffs.answers.verdict import Verdict, find_verdict
from morl_norms.tradeoffs.answers.weights import Weights, find_weights


def weights(
    problem: Problem | MultiAgentProblem,
    *,
    guarantee: str | None = None,
    margin: float | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    out: PathLike | None = None,
    plot: PathLike | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: Source = None,
    episodes: int | None = None,
    learner: str | None = None,
    checkpoint: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    policies: Any = None,
) -> Weights | PerAgent[Weights]:
    """The smallest penalties under which every optimal agent complies, or else stays within a stated bound.

    Args:
        problem: The environment and its norms.
        guarantee: How compliance is measured: ``fewest``, ``discounted`` or ``everywhere``. This and the next
            three replace the problem's own.
        margin: How far any one weight may move and stay safe.
        at_most: Budgets of expected violations in an episode, by norm.
        slack: A budget for each norm that has none: its fewest violations, plus this share of those without
            norms.
        out: A file for the answer, which ``verify``, ``train`` and ``make`` take for their weights.
        plot: A file for the map of weights.
        method: ``"exact"`` uses a model. ``"learn"``, the default where there is none, estimates the answer
            from samples.
        steps: The most new steps to sample, or to train a deep learner for.
        seed: The seed for sampling and training.
        experience: Earlier samples to build on: an ``Experience``, or its file.
        episodes: How many fresh episodes an estimated answer is tried out in.
        learner: Where observations cannot be tabulated, ``"dqn"`` or ``"ppo"`` trains one agent under weights
            that follow its violations.
        checkpoint: A file in which a deep learner's run is saved as it goes, and from which it resumes.
        settings: Stable-Baselines3's keywords, for a deep learner.
        policies: With many agents, what the others follow while each one's weights are estimated.

    Examples:
        >>> import morl_norms
        >>> morl_norms.weights(morl_norms.load("pacifist")).printed
        {'negotiate': '71.59', 'avoid_danger': '8.81'}
    """
    problem = configured(problem, at_most, guarantee=guarantee, margin=margin, slack=slack)
    problem.require_one_task()
    sampling = Sampling(method, steps, seed, experience, episodes)
    check_outputs(problem, out=out, plot=plot, experience=experience, checkpoint=checkpoint)
    if learner is None:
        only_for("the learners dqn and ppo", checkpoint=checkpoint, settings=settings)
    result: Weights | PerAgent[Weights]
    if isinstance(problem, MultiAgentProblem):
        from morl_norms.multiagent import answers

        only_for("one agent", plot=plot, experience=experience, learner=learner)
        result = answers.weights(problem, policies, sampling)
    else:
        only_for("many agents", policies=policies)
        if learner is None:
            result = _drawn_weights(problem, find_weights(problem, sampling), plot)
        else:
            from morl_norms.learners.deep_answers import Deep, deep_weights

            result = deep_weights(
                problem, Deep(learner, None, **_deeply(sampling, plot, settings, checkpoint))
            )
    # An answer without weights must not take the place of an earlier one that has some.
    if out is not None and result.ok:
        write_weights(result, out)
    return result


def verify(
    problem: Problem | MultiAgentProblem,
    weights: Numbers | PathLike,
    *,
    guarantee: str | None = None,
    margin: float | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    plot: PathLike | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: Source = None,
    episodes: int | None = None,
    learner: str | None = None,
    checkpoint: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    policies: Any = None,
) -> Verdict | PerAgent[Verdict]:
    """Whether every agent that is optimal under these penalties complies, however it breaks ties.

    ``plot`` is a file for the counterexample. With a deep ``learner`` the question is whether one agent that
    it trains under them complies, and does the task. The other keywords are those of ``weights``.

    Examples:
        >>> import morl_norms
        >>> morl_norms.verify(morl_norms.load("pacifist"), {"negotiate": 50, "avoid_danger": 10}).safe
        False
    """
    problem = configured(problem, at_most, guarantee=guarantee, margin=margin, slack=slack)
    problem.require_one_task()
    sampling = Sampling(method, steps, seed, experience, episodes)
    check_outputs(problem, weights, plot=plot, experience=experience, checkpoint=checkpoint)
    if learner is None:
        only_for("the learners dqn and ppo", checkpoint=checkpoint, settings=settings)
    if isinstance(problem, MultiAgentProblem):
        from morl_norms.multiagent import answers

        only_for("one agent", plot=plot, experience=experience, learner=learner)
        return answers.verify(problem, weights, policies, sampling)
    only_for("many agents", policies=policies)
    if learner is not None:
        from morl_norms.learners.deep_answers import Verifying, deep_verdict

        given = _deeply(sampling, plot, settings, checkpoint)
        return deep_verdict(problem, Verifying(learner, problem.weight_vector(weights), **given))
    result = find_verdict(problem, problem.weight_vector(weights), sampling)
    if plot is None:
        return result
    if result.counterexample is None:
        return replace(result, diagnoses=(*result.diagnoses, diagnosis("no_plot", subject="counterexample")))
    from morl_norms.reporting import plots

    plots.save(plots.plot_episode(result.counterexample.episode, problem.env), plot)
    return result


def _deeply(sampling: Sampling, plot: PathLike | None, settings: Any, checkpoint: Any) -> dict[str, Any]:
    """A deep learner's keywords."""
    exact = None if sampling.method == "learn" else sampling.method
    only_for("an answer without a learner", experience=sampling.experience, plot=plot, method=exact)
    taken = {key: getattr(sampling, key) for key in ("steps", "seed", "episodes")}
    return taken | {"settings": settings, "checkpoint": checkpoint}


def _drawn_weights(problem: Problem, result: Weights, plot: PathLike | None) -> Weights:
    if plot is None:
        return result
    if result.status == "undecided":
        return replace(result, diagnoses=(*result.diagnoses, diagnosis("no_plot", subject="answer to draw")))
    from morl_norms.reporting import plots

    plots.save(plots.plot_weights(plots.WeightSpace(problem, result)), plot)
    return result
