"""The safe weights as convex polytopes, for pictures and sliders that have no solver at hand.

The front cannot tell which weights are safe: a temptation that is rare, far off or only met after a slip
leaves no mark on the start's value, and policies with one value can differ in their violations. So each
compliant policy's region is cut down until the policy is optimal at every corner, and every corner passes the
direct check. While one policy stays optimal, the loss of each other choice is concave in the weights, so what
holds at the corners holds between them. A norm that the policy never violates needs no upper corner, since a
higher price only hurts its rivals.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.accuracy import CLEARLY, MANY_ROUNDINGS, Undecided, difference
from morl_norms.planning.cone import Cone
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Floats, Indices
from morl_norms.progress import announce
from morl_norms.tradeoffs.criteria.uncertainty import Uncertainty
from morl_norms.tradeoffs.penalties.criterion import Criterion
from morl_norms.tradeoffs.penalties.cuts import Cuts
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import check
from morl_norms.tradeoffs.penalties.targets import Target, targets

MAX_CHECKS = 400
_GAPS = (0.001, 0.01, 0.1, 0.5)
"""How far inside its boundary a region is checked, in margins: the first of these that passes."""
_ROWS_AT_ONCE = 64
_BEYOND, _FAR_BEYOND = 10.0, 1e6


@dataclass(frozen=True, eq=False)
class Region:
    """A row ``r`` is the condition ``r · (1, weights) ≥ 0``."""

    policy: Indices
    needed: Floats
    """Where one of these fails, the policy is not optimal."""
    sufficient: Floats | None
    """Where all of these hold, it is optimal and the weights are safe."""


@dataclass(frozen=True, eq=False)
class Regions:
    regions: list[Region]
    exhaustive: bool
    """Whether weights are unsafe wherever none of the regions' policies is optimal."""


class _Twinned(Exception):
    """A policy that does not comply is optimal wherever this one is."""


def safe_regions(
    judged: Uncertainty, margin: float, top: Floats, rivals: Floats, minimal: Floats | None
) -> Regions:
    """The regions up to well past the weights ``top``. ``rivals`` are some policies' start values."""
    criterion, noisy = judged.criterion, bool(judged.variants)
    if len(criterion.infinite):
        return Regions([], True)
    try:
        candidates, exhaustive = targets(criterion, Prober(criterion))
    except Undecided:
        return Regions([], False)
    checker = _Checker(criterion, margin, top, minimal)
    regions: list[Region] = []
    for target in candidates:
        announce("Mapping the safe weights", len(regions), len(candidates))
        with suppress(_Twinned):
            regions.append(checker.region(target, rivals, certify=not noisy))
    if minimal is not None:
        # The minimal weights can be within noise of a boundary, where larger ones are not.
        tries = (
            _round(replace(checker, minimal=each), each, regions, judged.variants)
            for each in [minimal, 2 * minimal][: 1 + noisy]
        )
        regions += next(filter(None, tries), [])
    return Regions(regions, exhaustive and criterion.compliance.certain)


def _round(
    checker: _Checker, weights: Floats, found: list[Region], variants: list[Criterion]
) -> list[Region]:
    """A safe region round these weights, if ``found`` has none.

    Where there is sampling noise, it is safe on every resampled model too, as ``verify`` demands.
    """
    criterion, point = checker.criterion, np.append(1.0, weights)
    if any(each.sufficient is not None and (each.sufficient @ point >= 0).all() for each in found):
        return []
    criteria = [criterion, *variants]
    checks = [check(each, weights) for each in criteria]
    policies = [each.policy for each in checks if each.safe and each.policy is not None]
    if len(policies) < len(criteria):
        return []
    never = -np.eye(1, len(point))
    parts: list[Floats] = []
    with suppress(_Twinned):
        for each, policy in zip(criteria, policies, strict=True):
            announce("Mapping the safe weights", len(parts), len(criteria))
            target = Target(each, policy, Prober(each))
            if (
                rows := replace(checker, criterion=each).region(target, np.zeros((0, len(point)))).sufficient
            ) is None:
                break
            parts.append(rows)
    shared = [Region(policies[0], never, np.vstack(parts))] if len(parts) == len(criteria) else []
    return [*shared, Region(policies[0], never, between(weights, weights))]


def _rows(cuts: Cuts, gap: float) -> Floats:
    return np.column_stack([-cuts.gain / cuts.largest - gap, cuts.extra / cuts.largest[:, None]])


def between(low: Floats, high: Floats) -> Floats:
    """The rows of a box."""
    axes = np.eye(len(low))
    return np.vstack([np.column_stack([-low, axes]), np.column_stack([high, -axes])[np.isfinite(high)]])


def corners_of(rows: Floats, scale: Floats, most: int = 10**9) -> Floats | None:
    """The finite corners, for weights ≥ 0 of about the size ``scale``. None if there are too many."""
    cone, normals = Cone(1 + len(scale)), rows * np.append(1.0, scale)
    while len(normals):
        # Most rows cut nothing off, and are passed over a batch at a time.
        cutting = (cone.corners @ normals[:_ROWS_AT_ONCE].T < 0).any(axis=0)
        if not cutting.any():
            normals = normals[_ROWS_AT_ONCE:]
            continue
        normal, normals = normals[cutting.argmax()], normals[cutting.argmax() + 1 :]
        cone.cut(normal, MANY_ROUNDINGS * (cone.corners @ np.abs(normal)))
        if len(cone.corners) > most:
            return None
    finite = cone.corners[cone.corners[:, 0] > 0]
    return scale * finite[:, 1:] / finite[:, :1]


@dataclass(frozen=True, eq=False)
class _Checker:
    criterion: Criterion
    margin: float
    top: Floats
    minimal: Floats | None

    def region(self, target: Target, rivals: Floats, certify: bool = True) -> Region:
        criterion, model, policy, minimal = self.criterion, self.criterion.model, target.policy, self.minimal
        values = evaluate(model, policy, criterion.discount)
        size = values.start_size
        leads = difference(rivals, values.start, np.maximum(np.abs(rivals), size))
        # A lead that is small beside the values has lost its digits. It is found again where it arises.
        leads = leads[((leads == 0) | (np.abs(leads) > 10 * CLEARLY * size)).all(axis=1)]
        seeds = Cuts.from_advantages(np.zeros(len(leads), np.int32), leads)

        judged = model.states if criterion.everywhere else graph.reach(model, model.only(policy)).states
        violated = np.array([model.offends(norm)[policy[judged]].any() for norm in range(model.n_norms)])
        boxes = [(np.zeros(model.n_norms), np.where(violated, _BEYOND * self.top, np.inf))]
        if minimal is not None:
            # The nearest cuts come first, since with many norms the far ones alone give countless corners.
            for dropped in np.eye(model.n_norms):
                with suppress(Undecided):
                    target.challenge(minimal * (1 - dropped), 0.0)
            # Where the whole region has too many corners, its part round the minimal weights has few.
            step = self.margin / (2 * model.n_norms)
            boxes.append((minimal - step, np.where(violated, minimal + step, np.inf)))
        sufficient = None
        for low, high in boxes if certify else []:
            with suppress(Undecided):
                if (sufficient := self._certified(target, seeds, low, high)) is not None:
                    break
        return Region(policy, _rows(Cuts.joined([seeds, target.cuts]), 0.0), sufficient)

    def _certified(self, target: Target, seeds: Cuts, low: Floats, high: Floats) -> Floats | None:
        def rows(gap: float, ceiling: Floats) -> Floats:
            box = between(np.maximum(low, gap), ceiling)
            return np.vstack([box, _rows(Cuts.joined([target.cuts, seeds]), gap)])

        passed: dict[bytes, bool] = {}
        for gap in self.margin * np.array(_GAPS):
            while True:
                corners = corners_of(rows(gap, high), self.top, 4 * MAX_CHECKS)
                if corners is None or not len(corners):
                    return None
                known = len(target.cuts)
                if self._all_pass(target, corners, gap, passed):
                    return rows(1.5 * gap, np.minimum(high, _FAR_BEYOND * self.top))
                if len(target.cuts) == known:
                    break
        return None

    def _all_pass(self, target: Target, corners: Floats, gap: float, passed: dict[bytes, bool]) -> bool:
        """Stops at the first corner that fails, having added any cuts that it shows."""
        fresh = [
            corner for corner in corners[np.argsort(corners.sum(axis=1))] if not passed.get(corner.tobytes())
        ]
        if len(passed) + len(fresh) > MAX_CHECKS:
            raise Undecided("too_many_corners")
        for corner in fresh:
            passed[corner.tobytes()] = False
            if target.challenge(corner, 0.0):
                return False
            verdict = check(self.criterion, corner)
            if not verdict.safe:
                if (
                    verdict.breach is not None
                    and not self.criterion.weights_exist
                    and target.has_twin(verdict.breach)
                ):
                    raise _Twinned
                target.challenge(corner, gap)
                return False
            passed[corner.tobytes()] = True
        return True
