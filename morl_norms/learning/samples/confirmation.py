"""Trying an estimate's agent out in fresh episodes, whose steps join the experience."""

from collections.abc import Iterator

import numpy as np

from morl_norms.learning.policies.episodes import LONGEST, Totals, summed_up
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.samples import explore_kernels as k
from morl_norms.learning.samples.estimate import SIGMAS, Estimate
from morl_norms.learning.samples.recorder import Recorder
from morl_norms.planning.accuracy import CLEARLY
from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.model import Floats, Indices
from morl_norms.progress import announce

_MISSED = 10
"""What is expected this often in the fresh episodes is all but sure to show in one."""


def tried_out(
    recorder: Recorder, estimated: Estimate, choices: Indices, episodes: int, moves: float
) -> Evaluation | None:
    """The agent that makes these choices, in as many of the episodes as fit in ``moves`` steps and resets."""
    policy, log, played = estimated.policy(choices), list[int](), list[Totals]()
    try:
        with recorder.stepping():
            while len(played) < episodes and len(log) < moves:
                announce("Running episodes", len(played), episodes)
                if (totals := _episode(recorder, policy, log, moves)) is not None:
                    played.append(totals)
    finally:
        recorder.count(log)
    return summed_up(estimated.problem, played) if played else None


def _episode(recorder: Recorder, policy: Policy, log: list[int], moves: float) -> Totals | None:
    problem, episode, rewards = policy.problem, policy.problem.tracker(), list[Floats]()
    log.append(2 * (outcome := recorder.reset()))
    state = recorder.details[outcome][1]
    key, labels, allowed, _ = recorder.described[state]
    episode.place(labels)
    violated: list[dict[str, float]] = []
    while len(log) < moves:
        mask = [action in allowed for action in range(problem.observer.n_actions)]
        if not (options := policy.options(key, episode.labels, episode.monitors, episode.steps, mask)):
            return Totals.of(problem, rewards, False, unknown=1, aborted=True, violated=violated)
        choice = int(recorder.states[state, k.FIRST]) + allowed.index(policy.draw(options))
        outcome, truncated = recorder.step(choice)
        log.append(2 * outcome + truncated)
        _, state, carried_out, events, paid = recorder.details[outcome]
        key, labels, allowed, _ = recorder.described[state]
        move = episode.advance(carried_out, events, labels, not allowed, truncated)
        rewards.append(problem.reader.reward(move, paid))
        violated.append(move.violated)
        if move.terminated or truncated or episode.steps == (problem.longest_episode or LONGEST):
            return Totals.of(problem, rewards, move.terminated, unknown=0, aborted=False, violated=violated)
    return None


def contradictions(estimated: Estimate, choices: Indices, fresh: Evaluation) -> Iterator[str]:
    """Where the fresh episodes are further from the estimate than chance explains."""
    problem, model, intervals = estimated.problem, estimated.product.model, fresh.intervals or {}
    merged = problem.state is not None
    expected = zip(problem.objectives, violations(model, choices), estimated.noise(choices), strict=True)
    for name, count, noise in expected:
        mean = fresh.violations[name] - fresh.aborted
        # Twice a 95% interval is about SIGMAS standard errors.
        slack = noise + 2 * (intervals[name][1] - fresh.violations[name]) if count or merged else 0.0
        if mean > count + slack:
            yield f"they had {mean:.3g} violations of {name} each, where {count:.3g} were expected"
    if fresh.ends == 1 and not merged:
        assert estimated.experience is not None and fresh.episodes is not None
        task, *others = (
            evaluate(m, choices, problem.discount).start[0] for m in (model, *estimated.resampled)
        )
        starts = evaluate(model, choices, problem.discount).at(model.starts)[0][:, 0]
        noise = np.std(others or 0.0) + np.ptp(starts) / np.sqrt(estimated.experience.episodes)
        # Under chance a rare reward may be in none of the episodes, whose interval then has no width.
        unseen = _MISSED / fresh.episodes if others else CLEARLY
        slack = SIGMAS * noise + 2 * (intervals["task"][1] - fresh.task) + unseen * np.abs(model.task).max()
        if abs(fresh.task - task) > slack:
            yield f"their task value was {fresh.task:.3g}, where {task:.3g} was expected"
