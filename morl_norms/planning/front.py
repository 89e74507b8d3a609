"""The convex front: the value vectors that are the only optimum at some weights.

The best weighted value of the vectors found so far is a convex, piecewise linear function of the weights. The
true optimum is convex too, so it exceeds that function most at one of its corners. Solving at every corner
therefore finds a new vector or proves that there is none (optimistic linear support, after Roijers, Whiteson
and Oliehoek).

Each new corner lies between two older ones, so convexity also bounds the optimum there before it is solved.
The corner with the most to gain is solved first, and whenever the search stops, that gain is its error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morl_norms.planning.accuracy import TIE, UNDERFLOW
from morl_norms.planning.cone import Cone
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.solver import Solution, solve
from morl_norms.progress import announce

_Found = tuple[Floats, Indices, Floats]
"""The value, choices and weights of what may turn out to be a vertex."""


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
    """The corners of the region of weights where it is optimal, one a row, for all objectives."""

    @property
    def policy(self) -> Indices:
        return policy_making(self.model, self.choices)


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


def policy_making(model: Model, choices: Indices) -> Indices:
    """The policy that makes these choices, and elsewhere takes the first."""
    policy = model.first_choice[:-1].copy()
    policy[model.owner[choices]] = choices
    return policy


def convex_front(
    model: Model, discount: float, objectives: Sequence[int], max_solves: int, max_vertices: int = 10**9
) -> Front:
    """The front in the given objectives (the others weigh 0), or as much of it as the limits allow.

    Once a limit is reached, up to half as many solves again go to measuring the error.
    """
    axes = np.eye(model.n_tasks + model.n_norms)[list(objectives)]
    extremes, sizes = [], []
    for weights in axes:
        solution = solve(model, weights, discount)
        extremes.append(_found(solution, weights))
        sizes.append(model.start[model.starts] @ solution.size[model.starts])
    # In these units every objective spans about 1, whatever the scale of its rewards.
    spread = np.array([value for value, *_ in extremes]) @ axes.T
    size = np.maximum(sizes, np.abs(spread).max(axis=0))
    unit = np.maximum(np.ptp(spread, axis=0), 1e-3 * size)
    unit[unit < UNDERFLOW] = 1.0
    axes, tie = axes / unit[:, None], TIE * float(np.maximum(size / unit, 1.0).max())

    # A corner is some weights and then their height above the first vector. It carries the bound.
    found, origin = extremes[:1], extremes[0][0]
    cone = Cone(len(axes) + 1, np.append((spread.diagonal() - spread[0]) / unit, 0.0))
    solves, room, growing, measured = len(axes), max_vertices, True, set()
    scale, gains = _gains(cone)
    while gains[best := int(gains.argmax())] > tie and best not in measured and solves < 1.5 * max_solves:
        announce("Finding the front", len(found))
        corner = cone.corners[best]
        weights, lone = corner[:-1] @ axes, np.flatnonzero(corner[:-1])
        if len(lone) == 1:
            new = extremes[lone[0]]
        else:
            solution, solves = solve(model, weights, discount, solution), solves + 1
            beaten = solution.start_value - origin @ weights > corner[-1] + tie * scale[best]
            new = _found(solution, weights) if beaten else found[0]
        point = axes @ (new[0] - origin)
        gain = (corner[:-1] @ point - corner[-1]) / scale[best]
        gains[best] = gain if gain > tie else 0.0
        cone.carried[best] = corner[-1] + gains[best] * scale[best]
        if gain <= tie:
            continue
        if growing and len(found) >= room:
            # Points that later ones have made redundant do not count towards the limit.
            room = len(found) + max_vertices - len(_regions(cone, _points(found, axes), tie))
        growing &= len(found) < room and max(solves, len(gains) / 2) <= max_solves
        if growing:
            found.append(new)
            cone.cut(np.append(-point, 1.0), 0.01 * tie * scale)
            scale, gains = _gains(cone)
        else:
            measured.add(best)

    regions = _regions(cone, _points(found, axes), tie)
    vertices = [Vertex(model, *found[index], region @ axes) for index, region in regions.items()]
    complete = bool(gains[best] <= tie)
    return Front(vertices, complete, unit, 0.0 if complete else float(gains[best]), tie)


def _gains(cone: Cone) -> tuple[Floats, Floats]:
    """The sum of each corner's weights, and the most that could be gained there if that sum were 1."""
    scale = cone.corners[:, :-1].sum(axis=1)
    return scale, (cone.carried - cone.corners[:, -1]) / np.maximum(scale, UNDERFLOW)


def _found(solution: Solution, weights: Floats) -> _Found:
    values = evaluate(solution.model, solution.policy, solution.discount)
    return values.start, solution.policy[values.chain.states], weights


def _points(found: list[_Found], axes: Floats) -> Floats:
    return (np.array([value for value, *_ in found]) - found[0][0]) @ axes.T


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
