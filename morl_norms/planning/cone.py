"""The corners of a polyhedral cone, kept up to date as halfspaces cut it: the double description method.

A cut removes the corners on its wrong side and adds one on each edge that it crosses. Two corners share an
edge when no third lies on every wall that both lie on. Which walls those are is recorded and never measured
again, so walls that meet in one point, as most do here, need no special care.
"""

import numpy as np
from numpy import ndarray

from morl_norms.planning.model import Floats, Mask
from morl_norms_envs.compiling import kernel


class Cone:
    """At first the positive orthant. A corner is a ray, scaled so that its coordinates add up to 1."""

    def __init__(self, width: int, carried: Floats | None = None) -> None:
        self.corners = np.eye(width)
        self.carried = np.zeros(width) if carried is None else np.array(carried, float)
        """A number for each corner. A new corner's is interpolated along its edge."""
        self._n_walls = 0
        self._walls = np.zeros((width, 0), np.uint64)
        for axis in range(width):
            self._add_wall(np.arange(width) != axis)

    def cut(self, normal: Floats, tolerance: Floats | float) -> None:
        """Keep where ``normal · x ≥ 0``. A corner within ``tolerance`` of 0 lies on the new wall."""
        slack = self.corners @ normal
        side = np.sign(slack).astype(np.int8) * (np.abs(slack) > tolerance)
        kept = side >= 0
        if kept.all():
            return
        lost, staying = _crossed_edges(self._walls, side, self.corners.shape[1] - 2).T
        share = slack[staying] / (slack[staying] - slack[lost])
        rest = -slack[lost] / (slack[staying] - slack[lost])
        made = share[:, None] * self.corners[lost] + rest[:, None] * self.corners[staying]
        self.corners = np.vstack([self.corners[kept], made])
        self.carried = np.append(
            self.carried[kept], share * self.carried[lost] + rest * self.carried[staying]
        )
        self._walls = np.vstack([self._walls[kept], self._walls[lost] & self._walls[staying]])
        self._add_wall(np.append(side[kept] == 0, np.ones(len(made), np.bool_)))

    def _add_wall(self, on_it: Mask) -> None:
        word, bit = divmod(self._n_walls, 64)
        if word == self._walls.shape[1]:
            self._walls = np.column_stack([self._walls, np.zeros(len(self._walls), np.uint64)])
        self._walls[on_it, word] |= np.uint64(1 << bit)
        self._n_walls += 1


@kernel()
def _crossed_edges(walls: ndarray, side: ndarray, fewest: int) -> ndarray:
    """The edges from a corner of side -1 to one of side 1. Each lies on at least ``fewest`` walls."""
    n_corners, n_words = walls.shape
    ends = [0 for _ in range(0)]
    near = np.empty(n_corners, np.int64)
    for lost in range(n_corners):
        if side[lost] >= 0:
            continue
        n_near = 0
        for other in range(n_corners):
            shared = 0
            for word in range(n_words):
                bits = walls[lost, word] & walls[other, word]
                while bits:
                    bits &= bits - np.uint64(1)
                    shared += 1
            if shared >= fewest and other != lost:
                near[n_near] = other
                n_near += 1
        for i in range(n_near):
            alone, j = side[near[i]] > 0, 0
            while alone and j < n_near:
                missed = np.uint64(i == j)
                for word in range(n_words):
                    missed |= walls[lost, word] & walls[near[i], word] & ~walls[near[j], word]
                alone, j = missed != 0, j + 1
            if alone:
                ends.append(lost)
                ends.append(near[i])
    edges = np.empty((len(ends) // 2, 2), np.int64)
    for place in range(len(ends)):
        edges[place // 2, place % 2] = ends[place]
    return edges
