"""``train`` and ``weights`` with a deep learner. Stable-Baselines3 is imported only when they run."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from morl_norms.checks import choice, counted
from morl_norms.errors import InputError
from morl_norms.files import PathLike, check_writable
from morl_norms.learning.curves import Curve
from morl_norms.learning.deep import LEARNERS
from morl_norms.learning.episodes import EPISODES, sampled
from morl_norms.learning.sampling import stream
from morl_norms.learning.training import Training
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.summary import by_name

if TYPE_CHECKING:
    from morl_norms.tradeoffs.deep.result import DeepWeights

STEPS = 100_000
_FEWEST_TO_TRAIN, _FEWEST_TO_SEARCH = 100, 2000


def _ready(learner: str, steps: int | None, fewest: int, settings: Mapping[str, Any] | None) -> None:
    choice("deep learner", learner, LEARNERS)
    if steps is not None and steps < fewest:
        raise InputError(f"steps must be at least {fewest} for the learner {learner}, got {steps}")
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dictionary of Stable-Baselines3's keywords, got {settings!r}")
    if not (find_spec("stable_baselines3") and find_spec("sb3_contrib")):
        raise InputError(f'the learner {learner} needs the extra "deep": pip install ".[deep]"')


def deep_weights(
    problem: Problem,
    learner: str,
    steps: int | None,
    seed: int,
    episodes: int | None = None,
    checkpoint: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
) -> "DeepWeights":
    steps, seed = counted("steps", steps), counted("seed", seed) or 0
    _ready(learner, steps, _FEWEST_TO_SEARCH, settings)
    if not problem.objectives:
        raise InputError(f"the problem {problem.name!r} has no norm to find a weight for")
    check_writable(checkpoint)
    from morl_norms.tradeoffs.deep.weights import deep_weights as search

    episodes = EPISODES if episodes is None else episodes
    return search(problem, learner, steps, seed, episodes, checkpoint, settings or {})


def deep_training(
    problem: Problem,
    learner: str,
    penalties: Floats | None,
    steps: int | None,
    seed: int,
    out: PathLike | None,
    episodes: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Training:
    """Without ``penalties`` it searches for them, and the policy is the one that confirmed them."""
    _ready(learner, steps, _FEWEST_TO_TRAIN, settings)
    from morl_norms.learning.deep.callback import ViolationsCallback
    from morl_norms.learning.deep.learner import Learner

    if penalties is None:
        found = deep_weights(problem, learner, steps, seed, 0, settings=settings)
        if found.weights is None:
            raise InputError(f"there are no weights to train with. {' '.join(found.notes)}")
        policy, weights, curve, notes = found.policy, found.weights, Curve(exact=False), found.notes
        taken, stopped = found.steps, "confirmed"
    else:
        running = Learner.begun(problem, learner, steps or STEPS, stream(seed, 3), settings)
        log, before = ViolationsCallback(problem), len(running.steps)
        learned = running.learn(penalties, (steps or STEPS) - before, stream(seed, 5), callback=log)
        policy, weights, notes = learned.policy, by_name(problem.objectives, penalties), running.notes
        taken, stopped = before + learned.steps, "interrupted" if learned.interrupted else "budget"
        curve = log.curve()
    if out is not None:
        policy.save(out)
    evaluation = None if episodes else policy.exactly()
    # After Ctrl-C nobody wants to wait for many episodes.
    episodes = episodes or (10 if stopped == "interrupted" else EPISODES)
    evaluation = evaluation or sampled(problem, policy.act, episodes, seed)
    return Training(learner, weights, taken, stopped, policy, evaluation, curve, out=out, notes=notes)
