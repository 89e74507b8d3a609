"""``weights`` with a deep learner: running the rounds within a budget, and trying out the answer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.deep.learner import Trainer
from morl_norms.learning.deep.steps import randomly
from morl_norms.learning.policies.episodes import interval, sampled
from morl_norms.learning.random_numbers import stream
from morl_norms.planning.accuracy import CLEARLY
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.result import Diagnosis, by_name, diagnosis
from morl_norms.tradeoffs.deep import checkpoint as checkpoints
from morl_norms.tradeoffs.deep.result import DeepWeights, Line
from morl_norms.tradeoffs.deep.rounds import Round, beats_random, compliant, trial, what_it_shows
from morl_norms.tradeoffs.deep.schedule import Next, Stop, next_round, standing

STEPS = 600_000
_ROUNDS = 12
_TRIAL = 0.2
"""The part of a round's steps that goes to trying out its policy."""


def deep_weights(
    problem: Problem,
    name: str,
    steps: int | None,
    seed: int,
    episodes: int,
    checkpoint: PathLike | None,
    settings: Mapping[str, Any],
) -> DeepWeights:
    if problem.guarantee == "everywhere":
        raise InputError(
            "a deep learner is judged by its episodes, which cannot cover every state as the guarantee "
            "'everywhere' asks; use 'fewest' or 'discounted'"
        )
    if checkpoint is not None and Path(checkpoint).expanduser().exists():
        learner, rounds, budget = checkpoints.load(checkpoint, problem, name, seed, settings)
        budget = steps or budget
    else:
        budget = steps or STEPS
        learner, rounds = Trainer.begun(problem, name, budget // _ROUNDS, stream(seed, 3), settings), []
    share = int(budget / (_ROUNDS + 0.5))  # the half is the random policy's, and slack for the trials
    margin = problem.margin or 0.05 * learner.unit
    try:
        if not rounds:
            rounds.append(_reference(learner, seed, share))
        while isinstance(step := next_round(rounds, margin, share, _left(rounds, budget, share)), Next):
            rounds.append(_run(learner, step, seed, len(rounds), share))
            if checkpoint is not None:
                checkpoints.save(checkpoint, learner, rounds, seed, budget)
    except KeyboardInterrupt:
        if len(rounds) < 2:
            raise
        step = Stop(None, diagnosis("interrupted", resumable=checkpoint is not None))
    return _answer(learner, rounds, step, margin, seed, episodes)


def _left(rounds: Sequence[Round], budget: int, share: int) -> int:
    longest = max([share, *(each.steps for each in rounds[1:] if each.share == share)])
    return max(budget - sum(each.steps for each in rounds), 0) // longest


def _reference(learner: Trainer, seed: int, share: int) -> Round:
    problem = learner.problem
    values, counts, taken = trial(problem, randomly(problem, stream(seed, 4)), seed, int(_TRIAL * share))
    return Round("random", np.zeros(counts.shape[1]), len(learner.steps) + taken, share, values, counts, {})


def _rounded(weights: Floats) -> Floats:
    """Up to four digits, so that the weights that are printed are the very ones that were tried."""
    units = [10.0 ** (math.floor(math.log10(weight)) - 3) if weight > 0 else 1.0 for weight in weights]
    return np.array([abs(float(f"{each:.4g}")) for each in np.ceil(weights / units - CLEARLY) * units])


def _run(learner: Trainer, step: Next, seed: int, number: int, share: int) -> Round:
    start, weights = step.start.parameters if step.start else None, _rounded(step.weights)
    learned = learner.learn(weights, int((1 - _TRIAL) * share), stream(seed, 5, number), start)
    if learned.interrupted:
        raise KeyboardInterrupt
    values, counts, taken = trial(learner.problem, learned.policy.act, seed, int(_TRIAL * share))
    return Round(step.purpose, weights, learned.steps + taken, share, values, counts, learned.parameters)


def _answer(
    learner: Trainer, rounds: Sequence[Round], stop: Stop, margin: float, seed: int, episodes: int
) -> DeepWeights:
    problem, names, agent = learner.problem, learner.problem.objectives, stop.agent
    lines = tuple(
        Line(
            each.purpose,
            by_name(names, each.weights),
            each.task,
            by_name(names, each.violations),
            what_it_shows(each, rounds),
            each.steps,
            len(each.values),
        )
        for each in rounds
    )
    notes = (*([stop.note] if stop.note else []), *learner.diagnoses)
    result = DeepWeights(
        problem.discount,
        margin,
        problem.effective_horizon,
        status="undecided",
        guarantee=problem.guarantee,
        diagnoses=notes,
    )
    result = replace(result, learner=learner.name, rounds=lines)
    if not any(each.purpose == "strict" for each in rounds):
        return result
    now = standing(rounds, margin)
    target = now.target if now else compliant(rounds[1:])[0]
    result = replace(result, fewest=by_name(names, target.violations))
    if agent is None or now is None:
        return replace(result, closest=by_name(names, _rounded(now.padded)) if now else None)

    policy = learner.policy(agent.parameters)
    fresh = sampled(policy, episodes, seed) if episodes else None
    result = replace(result, policy=policy, fresh=fresh)
    for norm, name in enumerate(names if fresh and problem.guarantee == "fewest" else ()):
        assert fresh is not None and fresh.intervals is not None
        if fresh.intervals[name][0] > interval(target.counts[:, norm], counts=True)[1]:
            doubt = diagnosis(
                "trials_refuted",
                norm=name,
                fresh=fresh.violations[name],
                target=float(target.violations[norm]),
            )
            return replace(result, closest=by_name(names, agent.weights), diagnoses=(*notes, doubt))
    return replace(
        result,
        status="estimated",
        weights=by_name(names, agent.weights),
        printed={name: f"{weight:.6g}" for name, weight in by_name(names, agent.weights).items()},
        threshold=by_name(names, now.threshold),
        diagnoses=(*notes, *_remarks(names, rounds, agent)),
    )


def _remarks(names: Sequence[str], rounds: Sequence[Round], agent: Round) -> list[Diagnosis]:
    highest = np.max([each.weights for each in rounds], axis=0)
    remarks = [
        diagnosis("violations_remain", norm=name, highest=float(highest[norm]))
        for norm, name in enumerate(names)
        if all(each.violations[norm] > 0 for each in compliant(rounds[1:]))
    ]
    if not beats_random(agent, rounds):
        remarks.append(diagnosis("no_better_than_random"))
    return remarks
