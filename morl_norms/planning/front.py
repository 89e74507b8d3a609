"""The convex front: the value vectors that are the only optimum at some weights.

The best weighted value of the vectors found so far is a convex, piecewise linear function on the simplex of
weights. The true optimum is convex too, so it exceeds that function most at one of its corners. Solving at
every corner therefore finds a new vector or proves that there is none (optimistic linear support, after
Roijers, Whiteson and Oliehoek). Qhull finds the corners.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import HalfspaceIntersection, QhullError

from morl_norms.planning.accuracy import TIE, UNDERFLOW, Undecided
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.solver import solve
from morl_norms.progress import announce


@dataclass(frozen=True, eq=False)
class Vertex:
    value: Floats
    """The vector value from the start, for all of the model's objectives."""
    policy: Indices
    corners: Floats
    """The corners of the region of weights where it is optimal, one a row, for all objectives."""


@dataclass(frozen=True, eq=False)
class Front:
    vertices: list[Vertex]
    complete: bool


def convex_front(model: Model, discount: float, objectives: Sequence[int], max_solves: int) -> Front:
    """The front in the given objectives (the others weigh 0), or as much as ``max_solves`` reveal."""
    axes = np.eye(model.n_tasks + model.n_norms)[list(objectives)]
    policies, values, sizes = [], [], []
    solution = None
    for weights in axes:
        solution = solve(model, weights, discount)
        policies.append(solution.policy)
        values.append(evaluate(model, solution.policy, discount).start)
        sizes.append(model.start @ solution.size[:-1])
    # In these units every objective spans about 1, whatever the scale of its rewards.
    size = np.maximum(sizes, np.abs(np.array(values) @ axes.T).max(axis=0))
    unit = np.maximum(np.ptp(np.array(values) @ axes.T, axis=0), 1e-3 * size)
    unit[unit < UNDERFLOW] = 1.0
    axes, tie = axes / unit[:, None], TIE * np.maximum(size / unit, 1.0).max()
    origin = values[0]

    settled = {_key(corner) for corner in np.eye(len(axes))}
    while True:
        points = (np.array(values) - origin) @ axes.T
        corners = _corners(points)
        fresh = [corner for corner in corners if _key(corner) not in settled]
        if not fresh or len(settled) >= max_solves:
            break
        known = len(points)
        for corner in fresh[: max_solves - len(settled)]:
            heights = points @ corner
            if heights[known:].max(initial=-np.inf) > heights[:known].max() + tie:
                continue  # a vector found in this round has removed the corner
            announce("Finding the front", len(settled))
            settled.add(_key(corner))
            solution = solve(model, corner @ axes, discount, solution)
            if solution.start_value - origin @ (corner @ axes) > heights.max() + tie:
                policies.append(solution.policy)
                values.append(evaluate(model, solution.policy, discount).start)
                points = np.vstack([points, (values[-1] - origin) @ axes.T])

    heights = corners @ points.T
    touches = heights >= heights.max(axis=1, keepdims=True) - tie
    vertices = []
    for index in np.flatnonzero(touches.any(axis=0)):
        region = corners[touches[:, index]]
        twins = np.abs(points - points[index]).max(axis=1) <= tie
        lead = (points[index] - points[~twins]) @ region.mean(axis=0)
        if twins.argmax() == index and (lead > tie / len(region)).all():
            vertices.append(Vertex(values[index], policies[index], region @ axes))
    return Front(vertices, complete=not fresh)


def _key(corner: Floats) -> bytes:
    return (np.round(corner, 12) + 0.0).tobytes()


def _corners(points: Floats) -> Floats:
    """The corners, on the simplex, of the upper envelope of ``weights · point``."""
    width = points.shape[1]
    if width == 1 or (points.max(axis=0) - points).max(axis=1).min() <= TIE:
        return np.eye(width)
    # The coordinates are all weights but the last, and the height. A lid closes the polytope.
    lid = points.max() + 2
    halfspaces = np.vstack([
        np.column_stack([points[:, :-1] - points[:, -1:], -np.ones(len(points)), points[:, -1]]),
        -np.eye(width - 1, width + 1),
        np.append(np.ones(width - 1), [0, -1]),
        np.append(np.zeros(width - 1), [1, -lid]),
    ])  # fmt: skip
    inside = np.append(np.full(width - 1, 1 / width), lid - 1)
    try:
        found = HalfspaceIntersection(halfspaces, inside, qhull_options="Qx Q12").intersections
    except QhullError as error:
        raise Undecided("the front's vertices are too close together to be told apart") from error
    weights = found[found[:, -1] < lid - 0.5, :-1]
    weights = np.column_stack([weights, 1 - weights.sum(axis=1)])
    weights[weights < 1e-13] = 0.0
    return np.array(list({_key(corner): corner for corner in weights}.values()))
