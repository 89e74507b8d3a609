"""Training an agent that complies."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from morl_norms.checks import optional_whole
from morl_norms.commands.arguments import configured, only_for
from morl_norms.commands.outputs import check_outputs
from morl_norms.commands.shield import shield_for
from morl_norms.errors import InputError, located
from morl_norms.files import PathLike
from morl_norms.learners.training import TABULAR, Training, learner_for, learner_name, trained
from morl_norms.learning import deep
from morl_norms.learning.samples.gathering import Sampling, Source
from morl_norms.learning.shields.shield import Shield
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.multiagent.results import PerAgent
from morl_norms.problem import Numbers, Problem
from morl_norms.result import diagnosis


def train(
    problem: Problem | MultiAgentProblem,
    *,
    learner: str | None = None,
    weights: Numbers | PathLike | None = None,
    margin: float | None = None,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    plot: PathLike | None = None,
    experience: Source = None,
    live: bool = False,
    replay: bool = True,
    counterfactual: bool = True,
    checkpoints: Iterable[int] | None = None,
    episodes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    checkpoint: PathLike | None = None,
    rounds: int | None = None,
    shield: bool | Shield | PathLike | None = False,
) -> Training | PerAgent[Training]:
    """Learn a policy, evaluate it, and save it to ``out`` if that is given.

    Args:
        learner: ``lexicographic`` minimises violations and then maximises the task or, with budgets,
            maximises the task within them. ``scalarised`` maximises the task less the penalties, and is the
            default if ``weights`` or ``margin`` is given. So do the deep learners ``dqn`` and ``ppo``,
            which without ``weights`` move their own towards the budgets as they learn.
        weights: The penalties; by default the minimal ones with this ``margin``.
        steps: The most new steps to take. By default there are none if there is earlier ``experience``.
        plot: A file for the learning curves.
        experience: An ``Experience`` or its file, which is written if steps are taken.
        live: Step the environment even if it has a model to draw steps from.
        replay: Replay all experience to convergence. Without it each step is learned from once.
        counterfactual: Let each step teach the monitor states that it did not happen in.
        checkpoints: The numbers of steps at which the learning curve has a point.
        episodes: Evaluate the policy in this many fresh episodes, even if there is a model.
        settings: Without replay, ``learning_rate``, ``epsilon`` and ``initial_value``. For a deep learner,
            Stable-Baselines3's keywords and ``net_arch``.
        checkpoint: A file in which a deep learner's run is saved as it goes, and from which it resumes.
        rounds: With many agents, the most turns that each gets to learn.
        shield: Explore under a new shield, a given one or its file. There is then no replay.

    Examples:
        >>> import morl_norms
        >>> morl_norms.train(morl_norms.load("cliff")).violations
        {'keep_back': 0.0}
    """
    problem = configured(problem, at_most, guarantee=guarantee, margin=margin, slack=slack)
    problem.require_one_task()
    sampling, priced = Sampling(None, steps, seed), weights is not None or margin is not None
    check_outputs(problem, weights, out=out, plot=plot, experience=experience, checkpoint=checkpoint)
    options: dict[str, Any] = {
        "experience": experience,
        "live": live or None,
        "counterfactual": None if counterfactual else False,
        "checkpoints": checkpoints,
        "settings": settings,
        "checkpoint": checkpoint,
    }
    if shield is not False and shield is not None:
        if learner in deep.LEARNERS:
            raise InputError(
                "shield is only for the tabular learners. Train a network on make(problem, shield=True)"
            )
        only_for("learning without a shield", experience=experience)
        check_outputs(problem, shield, out=out, plot=plot)
        options["shield"] = shield_for(problem, shield, sampling.seed)
        problem, replay = options["shield"].problem, False
    if isinstance(problem, MultiAgentProblem):
        from morl_norms.multiagent import answers

        only_for("one agent", plot=plot, episodes=episodes, replay=None if replay else False, **options)
        with located("for many agents"):
            name = learner_name(learner, TABULAR, priced=priced)
        return answers.train(problem, name, weights, sampling, rounds, out)
    only_for("many agents", rounds=rounds)
    if experience is not None:
        problem = problem.unenumerated
    name = learner_name(learner, (*TABULAR, *deep.LEARNERS), priced=priced)
    penalties = None if weights is None else problem.weight_vector(weights)
    episodes = optional_whole("episodes", episodes)
    if name in deep.LEARNERS:
        options["episodes"] = episodes
    chosen = learner_for(name, penalties, sampling.steps, sampling.seed, replay=replay, **options)
    result = trained(problem, chosen, episodes, out)
    if plot is None:
        return result
    if not result.curve.steps:
        return replace(result, diagnoses=(*result.diagnoses, diagnosis("no_plot", subject="learning curve")))
    from morl_norms.reporting import plots

    plots.save(plots.plot_learning(result), plot)
    return result
