"""The least weight that keeps the budget of a single norm, which also leaves the task the most.

A dearer weight never raises the discounted count, and no measure counts less than that one. So a walk along
the front, from cheap weights to dear, skips a stretch if even its dear end has a discounted count beyond the
budget. Where that takes too many solves, bisection finds a weight at which the count crosses the budget.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from morl_norms.planning.accuracy import DRIFT, TIE, difference
from morl_norms.planning.model import Floats, Indices
from morl_norms.tradeoffs.budgets.robust import DEAREST, around, checked
from morl_norms.tradeoffs.budgets.trials import Trial, Trials
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.cuts import Proposal
from morl_norms.tradeoffs.penalties.cutting_planes import cheapest_first
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.targets import Target

_RATIO, _RUNG = 1.004, 512
"""Neighbours on the grid of bisection are this far apart, and the ladder that comes first takes so many."""
_BRACKETS, _LAST_SOLVES = 2, 4


def walked(criterion: Criterion, trials: Trials, margin: float) -> Found | None:
    """The exact answer, unless the front is too long or the budget does not hold within the margin."""
    ends = trials.at(np.zeros(1)), trials.at(np.ones(1), task=0.0)
    if (
        first := _walk(trials, criterion.limits[0] * (1 + TIE), *ends, trials.affordable(1e5, 0, 1000))
    ) is None:
        return None
    threshold = _threshold_of(criterion, first[0].policy)

    def safe(weight: float) -> bool:
        return weight >= 0 and bool(check(criterion, np.array([weight])).safe)

    # The walk goes by the start's value, which does not show a cheaper policy that parts in rare states.
    if threshold is not None:
        high, step = threshold.weights[0], DRIFT * max(threshold.weights[0], margin)
        if safe(high - step):
            finest = step / 4
            while safe(high - step):
                high, step = high - step, 8 * step
            edge = _crossing(safe, high - step, high, finest)
            threshold = _threshold_of(criterion, criterion.solve(np.array([edge])).policy)
    if threshold is None:
        return None
    return checked(criterion, threshold.weights + margin, margin, True, threshold.binding)


def bisected(criterion: Criterion, trials: Trials, margin: float) -> Found | None:
    """It tries only the weights of one geometric grid, so that searches for several budgets share solves."""
    limit = criterion.limits[0] * (1 + TIE)

    def weight(place: float) -> Floats:
        return np.array([margin * (_RATIO**place - 1)])

    def count(place: float) -> float:
        return float(trials.at(weight(place)).counts[0])

    monotone = criterion.count_discount == criterion.discount
    for low, high in islice(_brackets(count, limit), _BRACKETS):
        edge = _crossing(lambda place: count(place) <= limit, low, high, 1)
        # A count can cross the budget again within the margin, or a tie can stand at the very edge.
        thresholds = [weight(place) for place in dict.fromkeys([edge, (edge + high) / 2, high])]
        ends = trials.at(weight(max(edge - 1, 0))), trials.at(weight(edge))
        if edge and (first := _walk(trials, limit, *ends, _LAST_SOLVES)):
            thresholds.insert(0, np.clip([first[1]], weight(edge - 1), weight(edge)))
        for threshold in thresholds:
            weights = threshold + margin
            if all(trials.at(probe).counts[0] <= limit for probe in around(weights, margin)):
                if found := checked(criterion, weights, margin, monotone or not edge):
                    return found
                break
    return None


def _brackets(count: Callable[[float], float], limit: float) -> Iterator[tuple[float, float]]:
    """Stretches of the grid that end within the limit: rungs of a ladder, then dips between them."""
    rungs = range(0, int(np.log(DEAREST) / np.log(_RATIO)), _RUNG)
    for rung in rungs:
        if count(rung) <= limit:
            yield max(rung - _RUNG, 0), rung
    least, width = float(min(rungs, key=count)), float(_RUNG)
    while count(least) > limit and width > _RUNG / 8:
        width /= 2
        least = min((least, max(least - width, 0), least + width), key=count)
        if count(least) <= limit:
            yield max(least - width, 0), least


def _walk(trials: Trials, limit: float, here: Trial, last: Trial, solves: int) -> tuple[Trial, float] | None:
    """The first policy within the budget from ``here`` to ``last``, and its threshold."""
    ahead, tie = [last], 0.0
    while here.counts[0] > limit:
        while ahead and -ahead[-1].value[1] <= limit and solves:
            lost, spared = difference(ahead[-1].value, here.value, here.size) * [-1, 1]
            if spared <= 0:
                break
            weights = np.array([1.0, tie := max(lost, 0.0) / spared])
            between, solves = trials.at(weights[1:]), solves - 1
            if (between.value - here.value) @ weights <= 4 * TIE * (here.size @ weights):
                break
            ahead.append(between)
        if not ahead or not solves:
            return None
        here = ahead.pop()
    return here, tie


def _threshold_of(criterion: Criterion, policy: Indices) -> Proposal | None:
    found = cheapest_first([Target(criterion, policy, Prober(criterion))], 0.0)
    return next((proposal for _, proposal in found), None)


def _crossing(holds: Callable[[float], bool], low: float, high: float, width: float) -> float:
    """A point where ``holds`` is true, within ``width`` of one where it is not. It is true at ``high``."""
    while high - low > width:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
