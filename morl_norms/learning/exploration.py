"""Deciding what is still worth trying, and when nothing is.

First every action is tried once in every state, and a short random walk looks for what directed episodes
miss. Then come rounds with quotas. All actions share a few thousand repeats, and those of the policies that
matter get a hundred. If no action has had two outcomes, that is all. Otherwise the quota of the chancy
actions, and of those that look like one, doubles until the estimate is precise.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from morl_norms.learning import explore_kernels as k
from morl_norms.learning.estimate import SIGMAS, Estimate, TooLittle, estimate
from morl_norms.learning.experience import Experience
from morl_norms.learning.hidden import hidden_state
from morl_norms.learning.recorder import Recorder
from morl_norms.learning.tally import Tally
from morl_norms.learning.ties import strict_ties, tolerant_ties
from morl_norms.planning import graph
from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.model import Indices, Mask
from morl_norms.planning.solver import solve
from morl_norms.progress import announce

MAX_STEPS = 2_000_000
"""The default budget on a live environment."""
_WANDER = 2_000
_REPEATS = 4_000
_REHEARSALS = 100
_RESETS_PER_START = 20
_FIRST_PATIENCE, _PATIENCE = 3_000, 20_000
"""A round ends after this many moves with no wanted try. At first, the way there may rest on a lucky try."""
_FIRST_QUOTA, _LEAST_QUOTA = 8, 32
_COUNT_ERROR, _TASK_ERROR, _COST_ERROR = 0.01, 0.02, 0.1
"""The relative standard errors at which an estimate is precise."""
_BATCH = 2_000


class Exploration:
    def __init__(self, tally: Tally, hidden: str | None = None) -> None:
        """``hidden`` is a sign of hidden state that is known already."""
        self.tally, self._hidden = tally, hidden
        self._rounds, self._round_ends, self._patience = self._quotas(), np.inf, _FIRST_PATIENCE
        self.finished = False
        """Whether nothing is left to learn."""
        self.count_error = _COUNT_ERROR
        """The standard error at which a count below 1 is precise."""
        k.plan(*tally.tables)

    @property
    def steps(self) -> int:
        return self.tally.steps

    def close(self) -> None:
        self.tally.close()

    def run(self, until: int) -> None:
        """Explore until the tally has that many steps, or nothing is left to learn."""
        tally, run = self.tally, self.tally.run
        while tally.steps < until and not self.finished:
            announce("Exploring", tally.steps)
            tally.explore(min(_BATCH, until - tally.steps))
            if (
                run[k.NEXT] == k.NOTHING_LEFT
                or run[k.IDLE] > self._patience
                or tally.steps >= self._round_ends
            ):
                self.finished = next(self._rounds, None) is None

    def experience(self) -> Experience:
        if self._hidden is None and isinstance(self.tally, Recorder):
            self._hidden = hidden_state(self.tally)
        return self.tally.experience(self._hidden)

    def _quotas(self) -> Iterator[bool]:
        """Set each round's quotas, and yield while it runs."""
        tally, quota = self.tally, _FIRST_QUOTA
        tally.run[[k.WANDER, k.NEXT, k.IDLE]] = tally.steps + _WANDER, k.RESET, 0
        yield True
        while True:
            seen = tally.experience()
            open_to_us = seen.states.allowed & ~seen.out_of_reach[:, None]
            wanted = np.full(seen.tries.shape, -(-_REPEATS // max(open_to_us.sum(), 1)))
            resets = _RESETS_PER_START * int(np.count_nonzero(seen.starts))
            suspect = _suspect(seen)
            try:
                estimated = estimate(tally.problem, seen)
            except TooLittle:
                return
            policies = _policies(estimated)
            used = _used(estimated, policies, seen)
            wanted[used] = np.maximum(wanted[used], _REHEARSALS)
            wanted[suspect] = np.maximum(wanted, quota * np.where(used, 8, 1))[suspect]
            if suspect.any():
                if quota > _LEAST_QUOTA and (
                    self._misled() or _precise(estimated, policies, self.count_error)
                ):
                    return
                quota *= 2
            elif (seen.tries >= wanted)[open_to_us].all() and seen.episodes >= resets:
                return
            before = tally.steps
            tally.want(wanted, resets)
            self._round_ends, self._patience = 2 * (before + _PATIENCE), _PATIENCE
            yield True
            if not suspect.any() and (tally.run[k.IDLE] > _PATIENCE or tally.steps == before):
                return

    def _misled(self) -> bool:
        return self.tally.problem.state is None and self.experience().hidden is not None


def _precise(estimated: Estimate, policies: list[Indices], count_error: float) -> bool:
    """Whether the values of ``_policies`` are known well, and with them what compliance costs."""
    if not estimated.resampled:
        return True
    model, discount, measure = estimated.product.model, estimated.problem.discount, estimated.count_discount
    counts = [violations(model, policy, measure) for policy in policies]
    bounds = np.maximum(_COUNT_ERROR * np.array(counts), count_error)
    errors = np.array([estimated.noise(policy, None, measure) for policy in policies]) / SIGMAS
    if (errors > bounds).any() or (counts[1] > counts[0] + bounds[0]).any():
        return False
    tasks = np.array([[evaluate(m, p, discount).start[0] for p in policies] for m in estimated.resampled])
    size = max(evaluate(model, policy, discount).start_size[0] for policy in policies)
    cost = tasks[:, 2] - tasks[:, 1]
    return bool(
        tasks.std(axis=0).max() <= _TASK_ERROR * size
        and cost.std() <= _COST_ERROR * max(cost.mean(), _TASK_ERROR * size)
    )


def _policies(estimated: Estimate) -> list[Indices]:
    """The policy with the fewest violations, the best one within noise of that, and the best for the task."""
    model, strict = estimated.product.model, strict_ties(estimated)
    free = solve(model, model.weighing(0), estimated.problem.discount).policy
    return [strict.policy, tolerant_ties(estimated, strict).policy, free]


def _used(estimated: Estimate, policies: list[Indices], seen: Experience) -> Mask:
    """The actions that these policies take where they go."""
    model, used = estimated.product.model, np.zeros_like(seen.states.allowed)
    for policy in policies:
        states = graph.reach(model, model.only(policy)).states
        used[estimated.product.base_state[states], model.action[policy[states]]] = True
    return used


def _suspect(seen: Experience) -> Mask:
    """The chancy actions, and those whose one outcome has the action, labels and events of a chancy one's.

    An action that was tried a few times may have had only its likeliest outcome.
    """
    if not seen.chancy.any():
        return seen.chancy
    labels = list(seen.states.labels.values())
    flags = [*seen.events.values(), *(at[end] for at in labels for end in (seen.state, seen.next_state))]
    look: Any = seen.action.astype(np.int64)
    for flag in flags:
        look = np.unique(2 * look + flag, return_inverse=True)[1]
    return seen.per_action(np.isin(look, look[seen.chancy.ravel()[seen.cell]])) > 0
