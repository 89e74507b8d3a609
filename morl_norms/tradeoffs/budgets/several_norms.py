"""The weights that leave the task the most within several budgets, and the least such weights.

On a short front, each vertex within the budgets is tried, the best for the task first. On a long one there is
no exact way. The search then starts from the dual prices of the constrained optimum, raises the weights of
the norms that are over budget until none is, and tries weights at random round the best that it has met.
"""

from contextlib import suppress
from itertools import groupby

import numpy as np

from morl_norms.planning.accuracy import SAME, TIE, Undecided
from morl_norms.planning.model import Floats
from morl_norms.tradeoffs.budgets.robust import DEAREST, around, checked
from morl_norms.tradeoffs.budgets.trials import Trials
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.cutting_planes import among
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.targets import Target

_SPREADS = (0.01, 0.03, 0.1, 0.3, 1.0)
_PARENTS = 12
_TRIMS = 8


def best_vertex(
    vertices: list[Target], trials: Trials, prober: Prober, margin: float | None
) -> tuple[Found | None, bool]:
    """The best of these that safe weights produce, and whether only the margin ruled a better one out."""
    unit = max((trials.of(target.policy).size[0] for target in vertices), default=0.0) * SAME or 1.0

    def rank(target: Target) -> int:
        return -round(trials.of(target.policy).task / unit)

    narrow: Found | None = None
    for _, tied in groupby(sorted(vertices, key=rank), rank):
        found = among(list(tied), True, prober, margin)
        if found.minimal is not None:
            return found, narrow is not None
        if narrow is None and found.fitting_margin is not None:
            narrow = found
    return narrow, narrow is not None


class LocalSearch:
    def __init__(self, criterion: Criterion, trials: Trials, margin: float) -> None:
        self.criterion, self.trials, self.margin = criterion, trials, margin
        self.limits = criterion.limits * (1 + TIE)
        self._met: list[tuple[float, float, Floats]] = []
        """The excess over the budgets, the task and the weights of each try."""
        self._best: list[Floats] = []
        """Weights that keep the budgets with the margin, each better for the task than the one before."""

    def run(self, prices: Floats | None) -> Found | None:
        n, random = len(self.limits), np.random.default_rng(0)
        if prices is not None:
            self._repair(prices, 1.05)
        self._repair(np.zeros(n), 2.0)
        for _ in range(self.trials.affordable(3e6, 20, 500 * n)):
            if self._best and self._task(self._best[-1]) >= self._task(np.zeros(n)):
                break
            parents = self._parents()
            parent, spread = parents[int(len(parents) * random.random() ** 2)], random.choice(_SPREADS)
            moved = random.normal(0, spread, n) * (random.random(n) < 0.7)
            self._try((parent + 0.05 * parent.mean()) * np.exp(moved) - 0.05 * parent.mean())
        for weights in self._best[::-1]:
            for each in (self._trimmed(weights), weights):
                with suppress(Undecided):
                    if found := checked(self.criterion, each, self.margin, False):
                        return found
        return None

    def _task(self, weights: Floats) -> float:
        return self.trials.at(weights).task

    def _over(self, weights: Floats) -> Floats:
        """For each norm, the share of its count that is over budget."""
        counts = self.trials.at(weights).counts
        return 1 - np.divide(self.limits, counts, out=np.ones(len(counts)), where=counts > self.limits)

    def _over_nearby(self, weights: Floats) -> Floats:
        """As ``_over``, at the first of the weights within the margin where any norm is."""
        excesses = map(self._over, around(weights, self.margin))
        return next((over for over in excesses if over.any()), np.zeros(len(weights)))

    def _try(self, weights: Floats) -> Floats:
        weights = np.clip(weights, self.margin, DEAREST * self.margin)
        task = self._task(weights)
        better = not self._best or task > self._task(self._best[-1])
        over = self._over_nearby(weights) if better else self._over(weights)
        if better and not over.any():
            self._best.append(weights)
        self._met.append((over.sum(), task, weights))
        return over

    def _repair(self, weights: Floats, factor: float) -> None:
        """Raise the weights of the norms that are over budget, ever faster, until none is."""
        weights = np.maximum(weights, self.margin)
        while (over := self._try(weights)).any() and weights.max() < DEAREST * self.margin:
            weights, factor = np.where(over > 0, factor * weights, weights), min(1.05 * factor, 2.0)

    def _parents(self) -> list[Floats]:
        """The best tries within the budgets, in turn with the nearest that would be better still."""
        bar = self._task(self._best[-1]) if self._best else -np.inf
        within = {task: weights for over, task, weights in self._met if not over}
        beyond = {over: weights for over, task, weights in self._met if over and task > bar}
        first = [within[task] for task in sorted(within, reverse=True)[:_PARENTS]]
        second = [beyond[over] for over in sorted(beyond)[:_PARENTS]]
        return [each[n] for n in range(_PARENTS) for each in (first, second) if n < len(each)]

    def _trimmed(self, weights: Floats) -> Floats:
        """Each weight in turn as low as it goes without losing the budgets or any of the task."""
        weights, task = weights.copy(), self._task(weights)
        for norm in np.argsort(-weights):
            low, tried = self.margin, weights.copy()
            for step in range(_TRIMS + 4 * (weights[norm] > 100 * self.margin)):
                tried[norm] = np.sqrt(low * weights[norm]) if step else low
                if self._task(tried) >= task - SAME * abs(task) and not self._over_nearby(tried).any():
                    weights[norm] = tried[norm]
                else:
                    low = tried[norm]
        return weights
