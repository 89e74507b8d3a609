"""Deciding what is still worth trying, and when nothing is.

First every action is tried once in every state, and a short random walk looks for what directed episodes
miss. Then come rounds with quotas. All actions share a few thousand repeats, and those of the policies that
matter get a hundred, in case chance has escaped notice. The quota of the actions that draw a random number
doubles until a rare outcome would have shown, and that of the stochastic ones until the estimate is precise.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from morl_norms.learning.samples import explore_kernels as k
from morl_norms.learning.samples.estimate import SIGMAS, Estimate, TooLittle, estimate
from morl_norms.learning.samples.experience import MISS, RARE, Experience
from morl_norms.learning.samples.hidden import hidden_state
from morl_norms.learning.samples.recorder import Recorder
from morl_norms.learning.samples.tally import Tally
from morl_norms.learning.samples.ties import strict_ties, tolerant_ties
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
_FIRST_QUOTA, _LEAST_QUOTA, _MOST_QUOTA = 8, 32, 2**40
_ENOUGH = math.ceil(math.log(MISS) / math.log(1 - RARE))
"""The tries after which a rare outcome would have shown."""
_COUNT_ERROR, _TASK_ERROR, _COST_ERROR, _GAP_ERROR = 0.01, 0.02, 0.1, 0.125
"""The relative standard errors at which an estimate is precise."""
_BATCH = 2_000


class Exploration:
    def __init__(self, tally: Tally, budget: int, in_full: bool = False, hidden: str | None = None) -> None:
        """``budget`` counts steps and resets. ``hidden`` is a sign of hidden state that is known already."""
        self.tally, self.budget, self._hidden = tally, budget, hidden
        self.in_full = in_full
        """Whether the whole budget is to be used, if chance is seen."""
        self._count_error = min(
            [_COUNT_ERROR, *(each / 10 / SIGMAS for each in tally.problem.budgets.values() if each)]
        )
        """The standard error at which a count below 1 is precise. ``SIGMAS`` are a tenth of a budget."""
        self.finished = False
        """Whether nothing is left to learn."""
        self._quota, self._round_ends, self._patience = _FIRST_QUOTA, np.inf, _FIRST_PATIENCE
        self._rounds = self._opening()
        k.plan(*tally.tables)

    @property
    def steps(self) -> int:
        return self.tally.steps

    @property
    def left(self) -> int:
        """What remains of the budget."""
        return max(self.budget - self.tally.moves, 0)

    def close(self) -> None:
        self.tally.close()

    def run(self, until: float = np.inf, spare: int = 0) -> None:
        """Explore until there are that many steps, only ``spare`` is left, or nothing is left to learn."""
        tally, run = self.tally, self.tally.run
        while tally.steps < until and self.left > spare and not self.finished:
            announce("Exploring", tally.steps)
            tally.explore(int(min(_BATCH, until - tally.steps, self.left - spare)))
            if (
                run[k.NEXT] == k.NOTHING_LEFT
                or run[k.IDLE] > self._patience
                or tally.moves >= self._round_ends
            ):
                self.finished = next(self._rounds, None) is None

    def resume(self) -> None:
        """Go on after someone else has taken steps, which may have shown something new."""
        self._rounds = self._quotas()
        self.finished = not self.left or next(self._rounds, None) is None

    def experience(self) -> Experience:
        if self._hidden is None and isinstance(self.tally, Recorder):
            self._hidden = hidden_state(self.tally)
        return self.tally.experience(self._hidden)

    def _opening(self) -> Iterator[bool]:
        self.tally.run[[k.WANDER, k.NEXT, k.IDLE]] = self.tally.steps + _WANDER, k.RESET, 0
        yield True
        yield from self._quotas()

    def _quotas(self) -> Iterator[bool]:
        """Set each round's quotas, and yield while it runs."""
        tally = self.tally
        while True:
            seen = tally.experience()
            try:
                estimated = estimate(tally.problem, seen)
            except TooLittle:
                return
            settled = self._quota > _LEAST_QUOTA
            if settled and seen.stochastic.any() and self._misled():
                return
            policies, stochastic = _policies(estimated), _stochastic(seen)
            used = _used(estimated, policies, seen)
            wanted = np.full(seen.tries.shape, math.ceil(_REPEATS / max(int(seen.open_actions.sum()), 1)))
            wanted[used] = np.maximum(wanted[used], _REHEARSALS)
            # Without a sign of chance there is nothing to plan by, so the rounds can be few.
            repeats = min(self._quota, _ENOUGH) if stochastic.any() else min(16 * self._quota, _ENOUGH)
            wanted[seen.draws] = np.maximum(wanted[seen.draws], repeats)
            starts = int(np.count_nonzero(seen.starts))
            resets = max(_RESETS_PER_START * starts, repeats * seen.reset_draws)

            refining = (self.in_full and seen.shows_chance) or (
                stochastic.any() and not (settled and _precise(estimated, policies, self._count_error))
            )
            if refining:
                wanted[stochastic] = np.maximum(wanted, self._quota * np.where(used, 8, 1))[stochastic]
                resets = max(resets, 8 * self._quota * (starts > 1))
            met = (seen.tries >= wanted)[seen.open_actions].all() and seen.episodes >= resets
            if met and not refining and seen.unseen <= RARE:
                return
            if refining or repeats < _ENOUGH:
                self._quota = min(2 * self._quota, _MOST_QUOTA)
            if met and self._quota < _MOST_QUOTA:
                continue

            before = tally.moves
            tally.want(wanted, resets)
            self._round_ends, self._patience = 2 * (before + _PATIENCE), max(_PATIENCE, before // 2)
            yield True
            stuck = tally.run[k.IDLE] > self._patience and not seen.shows_chance
            if stuck or (tally.moves - before <= 1 and not refining) or self._quota == _MOST_QUOTA:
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
    # A weight is a gain divided by the violations that it takes, so few of those must be counted closely.
    gap = estimated.noise(policies[2], policies[1], measure) / SIGMAS
    with np.errstate(invalid="ignore"):
        extra = counts[2] - counts[1]
    if ((extra > 0) & (gap > _GAP_ERROR * extra)).any():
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


def _stochastic(seen: Experience) -> Mask:
    """The stochastic actions, and those whose outcome has the action, labels and events of such a one's.

    An action that was tried a few times may have had only its likeliest outcome.
    """
    if not seen.stochastic.any():
        return seen.stochastic
    labels = list(seen.states.labels.values())
    flags = [*seen.events.values(), *(at[end] for at in labels for end in (seen.state, seen.next_state))]
    look: Any = seen.action.astype(np.int64)
    for flag in flags:
        look = np.unique(2 * look + flag, return_inverse=True)[1]
    return seen.draws & (seen.per_action(np.isin(look, look[seen.stochastic.ravel()[seen.cell]])) > 0)
