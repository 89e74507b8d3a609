"""Training an agent that complies."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from morl_norms.checks import UNBOUNDED, counted, optional_whole, whole
from morl_norms.commands.arguments import TABULAR, chosen_learner, configured, refuse, to_train_with
from morl_norms.commands.deep import deep_training
from morl_norms.commands.dispatch import or_many
from morl_norms.commands.outputs import check_outputs
from morl_norms.commands.plotting import draw_training
from morl_norms.commands.weights import weights as find_weights
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning import curves, deep, gathering
from morl_norms.learning.episodes import EPISODES, following, sampled
from morl_norms.learning.evaluation import has_exact_value
from morl_norms.learning.experience import Experience
from morl_norms.learning.exploration import MAX_STEPS, Exploration
from morl_norms.learning.online import Live, OnModel
from morl_norms.learning.sampling import stream
from morl_norms.learning.tally import Simulation
from morl_norms.learning.training import Training
from morl_norms.planning.model import Floats
from morl_norms.problem import Numbers, Problem
from morl_norms.summary import by_name

LEARNERS = (*TABULAR, *deep.LEARNERS)
_MAX_STEPS_ON_A_MODEL = 10_000_000


@or_many
def train(
    problem: Problem,
    *,
    learner: str | None = None,
    weights: Numbers | None = None,
    margin: float | None = None,
    guarantee: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    plot: PathLike | None = None,
    experience: gathering.Source = None,
    live: bool = False,
    replay: bool = True,
    counterfactual: bool = True,
    checkpoints: Iterable[int] | None = None,
    episodes: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Training:
    """Learn a policy, evaluate it, and save it to ``out`` if that is given.

    Args:
        learner: ``lexicographic`` minimises violations and then maximises the task. ``scalarised`` maximises
            the task less the penalties, and is the default if ``weights`` or ``margin`` is given. So do
            the deep learners ``dqn`` and ``ppo``.
        weights: The penalties; by default the minimal ones with this ``margin``.
        steps: The most new steps to take. By default there are none if there is earlier ``experience``.
        plot: A file for the learning curves.
        experience: An ``Experience`` or its file, which is written if steps are taken.
        live: Step the environment even if it has a model to draw steps from.
        replay: Replay all experience to convergence. Without it each step is learned from once.
        counterfactual: Let each step teach the monitor states that it did not happen in.
        checkpoints: The numbers of steps at which the learning curve has a point.
        episodes: Evaluate the policy in this many fresh episodes, even if there is a model.
        settings: For a deep learner, Stable-Baselines3's keywords and ``net_arch``.

    >>> import morl_norms
    >>> morl_norms.train(morl_norms.load("cliff")).violations
    {'keep_back': 0.0}
    """
    problem = configured(problem, guarantee=guarantee, margin=margin)
    steps, seed = counted("steps", steps), counted("seed", seed) or 0
    learner = chosen_learner(learner, LEARNERS, priced=weights is not None or margin is not None)
    if experience is not None and not (replay and counterfactual):
        raise InputError(
            "saved experience is replayed under all monitor states, so it needs both switched on"
        )
    problem.require_one_task()
    check_outputs(problem, out=out, plot=plot, experience=experience)
    episodes = optional_whole("episodes", episodes)
    if learner in deep.LEARNERS:
        switches = {"replay": None if replay else False, "counterfactual": None if counterfactual else False}
        refuse("the tabular learners", experience=experience, checkpoints=checkpoints, **switches)
        given = None if weights is None else problem.weight_vector(weights)
        if given is None and (problem.has_model or not problem.objectives):
            given = _minimal(problem, None, seed)
        result = deep_training(problem, learner, given, steps, seed, out, episodes, settings)
        return result if plot is None else draw_training(result, plot)
    refuse("the deep learners", settings=settings)
    stops = (
        None
        if checkpoints is None
        else sorted({whole("a checkpoint", n, most=UNBOUNDED) for n in checkpoints})
    )
    sampling = gathering.Sampling(None, steps, seed, experience)
    known = sampling.earlier(problem)
    before = known.steps if known else 0
    live = live or experience is not None or not problem.has_model or (replay and not counterfactual)

    penalties = None if weights is None else problem.weight_vector(weights)
    lacks_weights = learner == "scalarised" and penalties is None
    if lacks_weights and (problem.has_model or not replay):
        penalties, lacks_weights = _minimal(problem, None, seed), False
    if known is not None and not steps:
        passed, stopped = [curves.Stage(before, known)], "saved"
    else:
        stages = partial(curves.stages, stops=curves.widening(before) if stops is None else stops)
        budget = steps or (MAX_STEPS if live else _MAX_STEPS_ON_A_MODEL)
        if not replay:
            with closing(
                (Live if live else OnModel)(problem, penalties, stream(seed), counterfactual)
            ) as online:
                passed, stopped = stages(online, last=budget)
        elif not live:
            exploration = Exploration(Simulation(problem, stream(seed)), budget, bool(steps))
            passed, stopped = stages(exploration, last=budget)
        else:
            with closing(gathering.Gathering(problem, sampling, known, counterfactual)) as running:
                passed, stopped = stages(running.exploration, last=before + budget)
                passed[-1] = replace(passed[-1], experience=running.keep())
    gathered = passed[-1].experience
    if lacks_weights:
        penalties = _minimal(problem, gathered, seed)

    policy, estimated = passed[-1].learned(problem, penalties)
    if out is not None:
        policy.save(out)
    evaluation = None
    if not episodes and (has_exact_value(problem, policy) or stopped in ("saved", "interrupted")):
        evaluation = curves.judged(problem, policy, estimated)
    result = Training(
        learner=learner,
        weights=None if penalties is None else by_name(problem.objectives, penalties),
        steps=passed[-1].steps,
        stopped=stopped,
        policy=policy,
        evaluation=evaluation or sampled(policy.problem, following(policy), episodes or EPISODES, seed),
        curve=curves.curve(problem, passed, penalties),
        experience=gathered if counterfactual else None,
        evidence=replace(estimated, new_steps=passed[-1].steps - before).evidence if estimated else None,
        out=out,
    )
    return result if plot is None else draw_training(result, plot)


def _minimal(problem: Problem, experience: Experience | None, seed: int) -> Floats:
    if not problem.objectives:
        return problem.weight_vector([])
    return problem.weight_vector(to_train_with(find_weights(problem, experience=experience, seed=seed)))
