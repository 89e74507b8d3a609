"""The convex front: the value vectors that are the only optimum at some weights.

The best weighted value of the vectors found so far is a convex, piecewise linear function of the weights. The
true optimum is convex too, so it exceeds that function most at one of its corners. Solving at every corner
therefore finds a new vector or proves that there is none (optimistic linear support, after Roijers, Whiteson
and Oliehoek).

Each new corner lies between two older ones, so convexity also bounds the optimum there before it is solved.
The corner with the most to gain is solved first, and whenever the search stops, that gain is its error.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from morl_norms.planning.accuracy import CLEARLY, ROUGH, TIE, UNDERFLOW
from morl_norms.planning.cone import Cone
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.parallel import ROOM, parallel_map
from morl_norms.planning.solver import Solution, solve
from morl_norms.progress import announce

_REMEMBERED = 4_000_000
"""How many choices the solutions that are kept for warm starts may have in all."""


@dataclass(frozen=True, eq=False)
class Vertex:
    model: Model
    value: Floats
    """The vector value from the start, for all of the model's objectives."""
    choices: Indices
    """Its policy's choices in the states that it reaches, which take far less room than a whole policy."""
    found_at: Floats
    """Weights at which that policy is optimal, for all objectives."""
    corners: Floats
    """On a complete front, the corners of the region where it is optimal, one a row, for all objectives."""

    @property
    def policy(self) -> Indices:
        return self.model.policy_making(self.choices)


@dataclass(frozen=True, eq=False)
class Front:
    vertices: list[Vertex]
    complete: bool
    unit: Floats
    """About how far each of the objectives ranges."""
    error: float
    """Some mix of the vertices comes within this many units of any policy, in all objectives at once."""
    tie: float
    """Values that are this many units apart are equal."""


def convex_front(
    model: Model,
    discount: float,
    objectives: Sequence[int],
    max_solves: int,
    max_vertices: int | None = None,
    tolerance: float = 0.0,
) -> Front:
    """The front in the given objectives (the others weigh 0), to within ``tolerance`` units or the limits.

    Once a limit is reached, up to half as many solves again go to measuring the error. If the corners are
    what ran out, as they do in many objectives, random weights fill the front up towards ``max_vertices``.
    """
    search = _Search(model, discount, objectives)
    error = search.run(max_solves, max_vertices or max_solves, max(tolerance, search.tie))
    regions = _regions(search.cone, search.points, search.tie)
    vertices = [
        Vertex(model, *search.found[index], region @ search.axes) for index, region in regions.items()
    ]
    if max_vertices and error > max(tolerance, search.tie):
        samples = search.samples(2 * max_vertices)
        vertices += [
            Vertex(model, *each, each.weights[None]) for each in islice(samples, max_vertices - len(vertices))
        ]
    complete = error <= search.tie
    return Front(vertices, complete, search.unit, 0.0 if complete else error, search.tie)


class _Found(NamedTuple):
    value: Floats
    choices: Indices
    weights: Floats


class _Search:
    """Weights are in units in which every objective spans about 1, whatever the scale of its rewards."""

    def __init__(self, model: Model, discount: float, objectives: Sequence[int]) -> None:
        self.model, self.discount, self.solves = model, discount, 0
        axes = np.eye(model.n_tasks + model.n_norms)[list(objectives)]
        self._recent: deque[tuple[Floats, Solution]] = deque(
            maxlen=0 if model.acyclic else min(_REMEMBERED // model.n_choices + 1, 256)
        )
        self._in_pairs = len(axes) == 2 and 4 * len(model.successor) <= ROOM
        self._ahead: dict[bytes, tuple[Solution, _Found | None]] = {}

        def extreme(weights: Floats) -> tuple[_Found, float]:
            solution = solve(model, weights, discount)
            return self._describe(solution, weights), model.from_start(solution.size[model.starts])

        self._extremes, sizes = zip(*parallel_map(model, extreme, list(axes)), strict=True)
        spread = np.array([each.value for each in self._extremes]) @ axes.T
        size = np.maximum(sizes, np.abs(spread).max(axis=0))
        self.unit = np.maximum(np.ptp(spread, axis=0), ROUGH * size)
        self.unit[self.unit < UNDERFLOW] = 1.0
        self.axes, self.tie = axes / self.unit[:, None], TIE * float(np.maximum(size / self.unit, 1.0).max())
        self.found = [self._sharpened(self._extremes[0], np.eye(len(axes))[0])]
        # A corner is some weights and then their height above the first vector. It carries the bound.
        heights = spread.diagonal() / self.unit - self.axes @ self.found[0].value
        self.cone = Cone(len(axes) + 1, np.append(heights, 0.0))

    @property
    def points(self) -> Floats:
        return (np.array([each.value for each in self.found]) - self.found[0].value) @ self.axes.T

    def run(self, max_solves: int, max_vertices: int, tolerance: float) -> float:
        """Solve at corners until nothing more than ``tolerance`` can be gained, and return what still can."""
        cone, room, growing, measured = self.cone, max_vertices, True, set()
        scale, gains = self._gains()
        while (
            gains[best := int(gains.argmax())] > tolerance
            and best not in measured
            and self.solves < 1.5 * max_solves
        ):
            announce("Finding the front", len(self.found))
            # In two objectives no corner's optimum bears on another's, so two can be solved at once.
            others = np.argsort(-gains, kind="stable")[1:4].tolist() if self._in_pairs and growing else []
            corners = [
                cone.corners[each] / scale[each] for each in (best, *others) if gains[each] > tolerance
            ]
            direction, height = corners[0][:-1], corners[0][-1]
            self._solve_ahead([(corner[:-1], corner[-1] + self.tie) for corner in corners])
            new = self._above(direction, height + self.tie)
            gains[best] = 0.0 if new is None else direction @ self._point(new) - height
            cone.carried[best] = cone.corners[best, -1] + gains[best] * scale[best]
            if new is None or gains[best] <= tolerance:
                continue
            if growing and len(self.found) >= room:
                # Points that later ones have made redundant do not count towards the limit.
                room = len(self.found) + max_vertices - len(_regions(cone, self.points, self.tie))
            growing &= len(self.found) < room and max(self.solves, len(gains) / 2) <= max_solves
            if growing:
                self.found.append(self._sharpened(new, direction))
                cone.cut(np.append(-self._point(self.found[-1]), 1.0), 0.01 * self.tie * scale)
                scale, gains = self._gains()
            else:
                measured.add(best)
        return float(gains[best])

    def samples(self, tries: int) -> Iterator[_Found]:
        """New vertices, from random weights."""
        points = self.points
        for direction in np.random.default_rng(0).dirichlet(np.ones(len(self.axes)), tries):
            if (new := self._above(direction, (points @ direction).max() + self.tie)) is not None:
                points = np.vstack([points, self._point(new)])
                yield new

    def _solve_ahead(self, corners: list[tuple[Floats, float]]) -> None:
        """Unless the first is solved already, solve it beside the next that is not, whatever the cores."""
        waiting = [each for each in corners if each[0].all() and each[0].tobytes() not in self._ahead]
        if len(waiting) > 1 and waiting[0] is corners[0]:
            found = list(parallel_map(self.model, lambda each: self._tried(*each), waiting[:2]))
            self._ahead |= {corner[0].tobytes(): each for corner, each in zip(waiting, found, strict=False)}

    def _tried(self, direction: Floats, height: float) -> tuple[Solution, _Found | None]:
        solution, weights = self._solve(direction), direction @ self.axes
        above = solution.start_value - self.found[0].value @ weights > height
        return solution, self._describe(solution, weights) if above else None

    def _above(self, direction: Floats, height: float) -> _Found | None:
        """The optimum at these weights, if it is above ``height``."""
        if len(lone := np.flatnonzero(direction)) == 1:
            new: _Found | None = self._extremes[lone[0]]
        else:
            solved = self._ahead.pop(direction.tobytes(), None)
            solution, new = solved or self._tried(direction, height)
            self._note(direction, solution)
        return new if new is not None and direction @ self._point(new) > height else None

    def _sharpened(self, found: _Found, direction: Floats) -> _Found:
        """An optimum that ignores some objectives may be dominated, so those get to break its ties."""
        if direction.all():
            return found
        nudged = direction + CLEARLY * (direction == 0) * np.sqrt(np.arange(2, len(direction) + 2))
        self._note(nudged, solution := self._solve(nudged))
        other = self._describe(solution, nudged @ self.axes)
        return other if direction @ self.axes @ (found.value - other.value) <= 0.001 * self.tie else found

    def _solve(self, direction: Floats) -> Solution:
        """With cycles, it starts from the solution for the nearest weights that are still remembered."""
        near = None
        if self._recent:
            directions, solutions = zip(*self._recent, strict=True)
            near = solutions[np.abs(directions - direction).sum(axis=1).argmin()]
        return solve(self.model, direction @ self.axes, self.discount, near)

    def _note(self, direction: Floats, solution: Solution) -> None:
        self._recent.append((direction, solution))
        self.solves += 1

    def _describe(self, solution: Solution, weights: Floats) -> _Found:
        values = evaluate(self.model, solution.policy, self.discount)
        return _Found(values.start, solution.policy[values.chain.states], weights)

    def _point(self, found: _Found) -> Floats:
        return self.axes @ (found.value - self.found[0].value)

    def _gains(self) -> tuple[Floats, Floats]:
        """The sum of each corner's weights, and the most that could be gained there if that sum were 1."""
        scale = self.cone.corners[:, :-1].sum(axis=1)
        return scale, (self.cone.carried - self.cone.corners[:, -1]) / np.maximum(scale, UNDERFLOW)


def _regions(cone: Cone, points: Floats, tie: float) -> dict[int, Floats]:
    """The corners of each point's region, leaving out a point if another is as good on all of its corners."""
    corners = cone.corners[cone.corners[:, :-1].any(axis=1)]
    corners = corners / corners[:, :-1].sum(axis=1, keepdims=True)
    regions, standing = {}, np.ones(len(points), np.bool_)
    for index, point in enumerate(points):
        region = corners[corners[:, :-1] @ point >= corners[:, -1] - tie, :-1]
        standing[index] = False
        if len(region):
            # Only a point that is as good in the middle can be as good on every corner.
            leads = point - points[standing]
            close = leads[leads @ region.mean(axis=0) <= tie]
            if ((close @ region.T).max(axis=1) > tie).all():
                regions[index], standing[index] = region, True
    return regions
