"""Trying an estimate's agent out in fresh episodes, whose steps join the experience."""

from collections.abc import Iterator

import numpy as np

from morl_norms.learning import explore_kernels as k
from morl_norms.learning.episodes import LONGEST, Totals, summed_up
from morl_norms.learning.estimate import SIGMAS, Estimate
from morl_norms.learning.evaluation import Evaluation
from morl_norms.learning.policy import Policy
from morl_norms.learning.recorder import Recorder
from morl_norms.learning.replay import as_policy
from morl_norms.learning.tally import longest_episode
from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.model import Floats, Indices
from morl_norms.progress import announce
from morl_norms.summary import shown

_MISSED = 10
"""What is expected this often in the fresh episodes is all but sure to show in one."""


def tried_out(
    recorder: Recorder, estimated: Estimate, choices: Indices, episodes: int, moves: float
) -> Evaluation | None:
    """The agent that makes these choices, in as many of the episodes as fit in ``moves`` steps and resets."""
    policy, log, played = as_policy(estimated, choices), list[int](), []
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
    problem, reader = policy.problem, policy.problem.reader
    log.append(2 * (outcome := recorder.reset()))
    state, monitors, rewards = recorder.details[outcome][1], reader.initial, list[Floats]()
    while len(log) < moves:
        key, labels, allowed, _ = recorder.described[state]
        mask = [action in allowed for action in range(problem.observer.n_actions)]
        action, known = policy.choose(key, labels, monitors, len(rewards), mask)
        if not known:
            return Totals.of(problem, rewards, False, 1)
        outcome, truncated = recorder.step(int(recorder.states[state, k.FIRST]) + allowed.index(action))
        log.append(2 * outcome + truncated)
        _, state, carried_out, events, paid = recorder.details[outcome]
        _, next_labels, allowed, _ = recorder.described[state]
        ends = not allowed or len(rewards) + 1 == problem.effective_horizon
        move = reader.read(monitors, labels, carried_out, events, next_labels, ends)
        monitors = move.states
        rewards.append(reader.reward(move, paid))
        if move.terminated or truncated or len(rewards) == (longest_episode(problem) or LONGEST):
            return Totals.of(problem, rewards, move.terminated, 0)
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
            yield f"they had {shown(mean)} violations of {name} each, where {shown(count)} were expected"
    if fresh.ends == 1 and not merged:
        assert estimated.experience is not None and fresh.episodes is not None
        task, *others = (
            evaluate(m, choices, problem.discount).start[0] for m in (model, *estimated.resampled)
        )
        starts = evaluate(model, choices, problem.discount).at(model.starts)[0][:, 0]
        noise = np.std(others or 0.0) + np.ptp(starts) / np.sqrt(estimated.experience.episodes)
        # Under chance a rare reward may be in none of the episodes, whose interval then has no width.
        unseen = _MISSED / fresh.episodes if others else 1e-6
        slack = SIGMAS * noise + 2 * (intervals["task"][1] - fresh.task) + unseen * np.abs(model.task).max()
        if abs(fresh.task - task) > slack:
            yield f"their task value was {shown(fresh.task)}, where {shown(task)} was expected"
