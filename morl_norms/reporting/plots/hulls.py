"""The surface of a front in two or three objectives: the best that mixtures of its policies can do."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.spatial import ConvexHull

from morl_norms.planning.model import Floats

_FLAT = 1e-9


@dataclass(frozen=True)
class Hull:
    corners: Floats
    """The given points, and then points on the rim."""
    facets: np.ndarray
    """Segments or triangles of corners, on which the first objective is the best for the others' values."""
    edges: list[tuple[int, int]]
    """The pairs of given points between which a policy can be mixed with no loss."""


def hull(points: Floats, worst: Floats) -> Hull:
    """The convex hull of ``points`` and of all that is worse, as far as ``worst``.

    ``worst`` lies strictly beyond every point in each objective, which also says which way is better.
    """
    size = points.shape[1]
    moved = [np.where(which, worst, points) for which in product((False, True), repeat=size)]
    corners = np.vstack(moved)
    found = ConvexHull((corners - worst) / np.ptp(corners, axis=0) * np.sign(points[0] - worst))
    normals = found.equations[:, :size]
    edges = {
        (min(pair), max(pair))
        for number, facet in enumerate(found.simplices.tolist())
        for pair in combinations(facet, 2)
        if max(pair) < len(points) and not _diagonal(found, number, pair)
    }
    return Hull(corners, found.simplices[normals[:, 0] > _FLAT], sorted(edges))


def _diagonal(found: ConvexHull, facet: int, pair: tuple[int, int]) -> bool:
    """Whether an edge merely cuts one flat face into triangles."""
    across = found.neighbors[facet][~np.isin(found.simplices[facet], pair)]
    return any(np.allclose(found.equations[facet], found.equations[other], 0, _FLAT) for other in across)
