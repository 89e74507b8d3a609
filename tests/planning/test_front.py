"""The cone against Qhull, and the error that an unfinished front states."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection
from scipy.spatial.distance import cdist

from morl_norms.planning.cone import Cone
from morl_norms.planning.front import convex_front
from morl_norms.planning.model import END
from tests.models import model_of
from tests.problems import problem_of


@pytest.mark.parametrize("width", [3, 4, 6])
@pytest.mark.parametrize("degenerate", [False, True])
def test_corners_equal_qhulls(width, degenerate):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        normals = rng.integers(-1, 3, (80, width)) if degenerate else rng.normal(0.5, 1, (80, width))
        normals = normals[normals.sum(axis=1) > 0].astype(float)
        cone = Cone(width)
        for normal in normals:
            cone.cut(normal, 1e-13)
        walls = -np.vstack([normals, np.eye(width)])
        halfspaces = np.column_stack([walls[:, :-1] - walls[:, -1:], walls[:, -1]])
        theirs = HalfspaceIntersection(halfspaces, np.full(width - 1, 1 / width)).intersections
        distances = cdist(cone.corners[:, :-1], theirs)
        assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-9
        assert (cdist(cone.corners, cone.corners) < 1e-9).sum() == len(cone.corners)


def orchard(ticks, rows, columns, risk):
    """Fruit is fetched past a nest, which may send one home. A clock runs down to 0 and changes nothing."""
    states = list(product(range(ticks - 1, -1, -1), (False, True), range(rows), range(columns)))
    home, nest, tree = ((rows // 2, column) for column in (0, columns // 2, columns - 1))
    states.sort(key=lambda state: state != (ticks - 1, False, *home))
    number = {state: place for place, state in enumerate(states)}

    def outcomes(clock, holds, row, column):
        clock, cell = max(clock - 1, 0), (min(max(row, 0), rows - 1), min(max(column, 0), columns - 1))
        sold, stung = holds and cell == home, risk if cell == nest else 0
        onward = (1 - stung, number[clock, (holds or cell == tree) and not sold, *cell], sold, 0)
        return [onward, (stung, number[clock, False, *home], 0, 1)] if stung else [onward]

    moves = (0, 1), (0, -1), (1, 0), (-1, 0)
    return problem_of(
        model_of([[outcomes(t, h, y + dy, x + dx) for dy, dx in moves] for t, h, y, x in states])
    )


@pytest.mark.parametrize("ticks", range(15, 24))
def test_choices_that_tie_before_the_cycles_do_not_switch_for_ever(ticks):
    """At a corner of the front, a risky and a safe way have one value and different sizes."""
    timed, plain = (convex_front(orchard(n, 3, 5, 0.1).product.model, 0.95, [0, 1], 100) for n in (ticks, 1))
    values = [np.array(sorted(tuple(vertex.value) for vertex in front.vertices)) for front in (timed, plain)]
    assert timed.complete and values[0] == pytest.approx(values[1], abs=1e-12)


def menu(rows):
    """One step, with a choice of these tasks and counts."""
    return model_of([[[(1.0, END, *row)] for row in rows]])


def on_a_sphere(n_points, width, seed=0):
    points = np.abs(np.random.default_rng(seed).normal(size=(n_points, width)))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return np.column_stack([points[:, 0], 1 - points[:, 1:]])


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("n_points", "width"), [(200, 2), (100, 3), (40, 5), (6, 16)])
def test_every_point_of_a_sphere_is_a_vertex(n_points, width, scale):
    rows = on_a_sphere(n_points, width) * np.append(scale, np.ones(width - 1))
    front = convex_front(menu(rows), 0.9, range(width), 10**6)
    assert (front.complete, front.error, len(front.vertices)) == (True, 0, n_points)


@pytest.mark.parametrize("limits", [(30, None), (10**6, 12), (100, 1), (10**6, None, 0.05)])
def test_an_unfinished_front_is_within_its_error(limits):
    rows = on_a_sphere(80, 4)
    front = convex_front(menu(rows), 0.9, range(4), *limits)
    assert not front.complete and len(front.vertices) <= (limits[1] or 80)
    found = np.array([vertex.value for vertex in front.vertices]) / front.unit
    shortfalls = [
        linprog(
            np.eye(len(found) + 1)[-1],
            -np.column_stack([found.T, np.ones(4)]),
            -value / front.unit,
            [np.append(np.ones(len(found)), 0)],
            [1],
        ).fun
        for value in rows * [1, -1, -1, -1]
    ]
    assert front.error / 4 < max(shortfalls) <= front.error + 1e-9


def test_an_unfinished_front_lists_only_true_vertices():
    rows = np.array(list(product([0, 1], repeat=7)), float)
    rows = np.column_stack([rows.sum(axis=1), rows])
    dominated = rows - np.eye(8)[0] / 2
    front = convex_front(menu(np.vstack([dominated, rows])), 0.9, range(8), 40, 60)
    assert not front.complete and len(front.vertices) > 20
    assert all(vertex.value.sum() == 0 and vertex.found_at.all() for vertex in front.vertices)
