"""The search for the minimal weights, by cutting planes.

A linear program proposes weights, and the policies that beat a compliant target near them add cuts, until
none does. With several targets, the one whose program is cheapest so far is always refined next, so the first
to stand unbeaten is the cheapest of all. What is found is then checked directly.
"""

import heapq
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from morl_norms.planning.accuracy import CLEARLY, Undecided
from morl_norms.planning.model import Floats
from morl_norms.progress import announce
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.cuts import Proposal, nearest, widest
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.targets import Target, targets

_MAX_CUTS = 20_000


class _TooFine(Undecided):
    """The weights are right by the cuts, but the margin is lost in the size of the values."""


def minimal_weights(criterion: Criterion, margin: float | None, origin: Floats | None = None) -> Found:
    if len(criterion.infinite):
        return Found(margin or criterion.default_margin)
    prober = certain_prober(criterion)
    return among(*targets(criterion, prober), prober, margin, origin)


def certain_prober(criterion: Criterion) -> Prober:
    if not criterion.compliance.certain:
        raise Undecided("counts_too_close")
    return Prober(criterion)


def among(
    candidates: list[Target],
    exhaustive: bool,
    prober: Prober,
    margin: float | None,
    origin: Floats | None = None,
) -> Found:
    """The cheapest safe weights that make one of the candidates optimal."""
    criterion = prober.criterion
    wanted = margin or criterion.default_margin
    origin = np.zeros(criterion.model.n_norms) if origin is None else origin
    try:
        if (threshold := least_threshold(candidates, wanted)) is None:
            if criterion.weights_exist:
                raise Undecided("too_fine")
            if not exhaustive:
                raise Undecided("too_many_policies")
            return Found(wanted, tried=prober.tried)
        winner = _cheapest_safe(candidates, wanted, origin)
        if winner is None and not criterion.weights_exist:
            fitting = _round_down(max(_widest_safe(target, wanted) or 0.0 for target in candidates))
            winner = _cheapest_safe(candidates, fitting, origin)
            if winner is not None and margin is not None:
                return Found(
                    wanted, threshold=threshold.weights, fitting_margin=fitting, tried=[winner[1].weights]
                )
    except _TooFine as error:
        raise Undecided("too_fine", margin=_margin_that_parts(candidates, wanted)) from error
    if winner is None:
        raise Undecided("too_fine")
    target, minimal = winner
    return Found(minimal.margin, minimal, target.policy, threshold.weights, exhaustive=exhaustive)


def least_threshold(candidates: list[Target], margin: float) -> Proposal | None:
    """That of the cheapest candidate which any safe weights make optimal. Cheaper ones leave the list."""
    for target, proposal in cheapest_first(candidates, 0.0):
        if target.criterion.weights_exist or _widest_safe(target, margin) is not None:
            return proposal
        candidates.remove(target)
    return None


def cheapest_first(
    candidates: list[Target], margin: float, origin: Floats | float = 0.0
) -> Iterator[tuple[Target, Proposal]]:
    """Each target that some weights keep optimal with this margin, with the nearest such, in order."""
    queue: list[tuple[float, int, Target, Proposal]] = []

    def propose(place: int, target: Target) -> None:
        if (
            proposal := nearest(target.cuts, margin, origin + np.zeros(target.criterion.model.n_norms))
        ) is not None:
            heapq.heappush(queue, (np.abs(proposal.weights - origin).sum(), place, target, proposal))

    for place, target in enumerate(candidates):
        propose(place, target)
    while queue:
        _, place, target, proposal = heapq.heappop(queue)
        if _beaten(target, proposal):
            propose(place, target)
        else:
            yield target, proposal


def _cheapest_safe(
    candidates: list[Target], margin: float, origin: Floats | float = 0.0
) -> tuple[Target, Proposal] | None:
    return next((found for found in cheapest_first(candidates, margin, origin) if _safe(*found)), None)


def _widest_safe(target: Target, at_most: float) -> float | None:
    """The largest margin, up to ``at_most``, of any safe weights that keep the target optimal."""
    zero = np.zeros(target.criterion.model.n_norms)
    while (proposal := nearest(target.cuts, at_most, zero) or widest(target.cuts, at_most)) is not None:
        if not _beaten(target, proposal):
            return proposal.margin if _safe(target, proposal) else None
    return None


def _beaten(target: Target, proposal: Proposal) -> bool:
    announce("Searching for weights", len(target.cuts))
    if len(target.cuts) > _MAX_CUTS:
        raise Undecided("search_not_settled")
    return target.safe_at != _point(proposal) and target.challenge(proposal.weights, proposal.margin)


def _point(proposal: Proposal) -> tuple[float, ...]:
    return proposal.margin, *proposal.weights


def _safe(target: Target, proposal: Proposal) -> bool:
    """The direct check. It fails for good where a policy with more violations has the target's values."""
    if target.safe_at == _point(proposal):
        return True
    verdict = check(target.criterion, proposal.weights)
    if verdict.safe:
        target.safe_at = _point(proposal)
        return True
    may_fail = verdict.safe is False and not target.criterion.weights_exist
    if may_fail and (
        target.has_twin(verdict.breach) if verdict.breach else not _passes_with_more_room(target, proposal)
    ):
        return False
    raise _TooFine("too_fine")


def _passes_with_more_room(target: Target, proposal: Proposal) -> bool:
    """Whether a budget was only broken in a tie, because the margin is lost in the size of the weights."""
    margin = CLEARLY * proposal.weights.max()
    if not 0 < proposal.margin < margin:
        return False
    wider = nearest(target.cuts, margin, np.zeros(len(proposal.weights)))
    return wider is not None and bool(check(target.criterion, wider.weights).safe)


def _margin_that_parts(candidates: list[Target], too_fine: float) -> float | None:
    """A larger margin under which the direct check does pass, if one is found."""
    for margin in 10.0 ** (np.ceil(np.log10(too_fine)) + np.arange(2, 15, 3)):
        with suppress(Undecided):
            if _cheapest_safe(candidates, margin) is not None:
                return float(f"{margin:.1g}")
    return None


def _round_down(margin: float) -> float:
    """To three digits, so that the margin fits as it is printed."""
    step = 10.0 ** (np.floor(np.log10(margin)) - 2)
    return float(f"{np.floor(margin * (1 - CLEARLY) / step) * step:.3g}")
