"""Finding a problem's front, with weights for its vertices and its hypervolume."""

from contextlib import suppress
from dataclasses import replace

import moocore
import numpy as np

from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.front import Front, convex_front
from morl_norms.planning.model import Floats, Indices
from morl_norms.planning.parallel import parallel_map
from morl_norms.planning.paths import is_deterministic, undominated_paths
from morl_norms.planning.solver import solve
from morl_norms.progress import announce
from morl_norms.result import by_name, diagnosis
from morl_norms.tradeoffs.fronts.pareto import Pareto
from morl_norms.tradeoffs.fronts.points import (
    UNREACHABLE,
    VERTEX,
    Describer,
    Point,
    central_weights,
    kind_between,
)
from morl_norms.tradeoffs.penalties.rounding import printable
from morl_norms.tradeoffs.penalties.safety import check

MAX_POINTS = 500
_SOLVES_PER_POINT = 40


def plan_front(
    estimate: Estimate,
    *,
    by_component: bool = True,
    whole: bool = True,
    max_points: int = MAX_POINTS,
    tolerance: float = 0.0,
    reference: Floats | None = None,
) -> Pareto:
    """The front on a model of the problem. ``reference`` is the hypervolume's, with positive violations."""
    problem, product = estimate.problem, estimate.product
    model = product.by_component if by_component else product.model
    describer = Describer(estimate, model)
    names = (*describer.tasks, *problem.objectives)
    adding: tuple[float, ...] | None = (1.0,)
    if model.n_tasks > 1:
        adding = None if problem.task_weights is None else tuple(problem.task_vector.tolist())
    result = Pareto(
        "undecided",
        problem.discount,
        describer.tasks,
        problem.objectives,
        task_weights=adding,
        evidence=estimate.evidence,
    )
    if estimate.misleading:
        return result
    try:
        solves = _SOLVES_PER_POINT * max_points
        front = convex_front(model, problem.discount, range(len(names)), solves, max_points, tolerance)
        result = replace(result, vertices=_vertices(describer, front))
        if not front.complete:
            result = replace(result, error=by_name(names, front.error * front.unit), complete=False)
        if whole and front.complete and is_deterministic(model):
            paths, error = undominated_paths(model, problem.discount, front, max_points)
            between = [
                describer.of_path(path, kind_between(front, path.value, model.n_tasks)) for path in paths
            ]
            bound = by_name(names, error * front.unit) if error else None
            result = replace(result, between=_ascending(between), between_error=bound)
        if len(describer.criterion.infinite):
            result = replace(result, diagnoses=(diagnosis("none_complies"),))
        elif model.n_tasks == 1 and not any(point.complies for point in result.points):
            result = replace(
                result,
                best_compliant=describer.of_policy(
                    describer.question.measure(describer.question.slack).best_compliant, UNREACHABLE
                ),
            )
    except Undecided as error:
        return replace(result, diagnoses=(error.diagnosis,))
    if not product.exact:
        return _with_hypervolume(
            _with_sampling_error(replace(result, status="estimated"), describer), reference
        )
    status = "approximate" if result.error or result.between_error else "exact"
    return _with_hypervolume(replace(result, status=status), reference)


def _with_sampling_error(result: Pareto, describer: Describer) -> Pareto:
    """Each vertex's own errors, and in ``error`` the largest of them on top of what was left out."""
    vertices = [describer.with_error(point) for point in result.vertices]
    left_out = result.error or {}
    error = {
        name: left_out.get(name, 0.0) + max((point.error or {})[name] for point in vertices)
        for name in (*result.tasks, *result.norms)
    }
    return replace(result, vertices=vertices, error=error)


def _ascending(points: list[Point]) -> list[Point]:
    return sorted(points, key=lambda point: tuple(point.value.values()))


def _vertices(describer: Describer, front: Front) -> list[Point]:
    model, criterion = describer.model, describer.criterion
    checkable = model.n_tasks == 1 and model.n_norms > 0 and not describer.estimate.resampled

    def vertex(weights: Floats, policy: Indices) -> Point:
        if not (scale := weights[: model.n_tasks].sum()):
            return describer.of_policy(policy, VERTEX)
        weights = weights / scale if model.n_tasks == 1 else weights
        point = describer.of_policy(policy, VERTEX, weights)
        return (
            replace(point, safe=point.complies and check(criterion, weights[1:]).safe) if checkable else point
        )

    if not front.complete:
        # The middle of a region may belong to a vertex that was left out.
        return _ascending(
            list(parallel_map(model, lambda each: vertex(each.found_at, each.policy), front.vertices))
        )
    # Policies that part far off have one value at the start, so only a solve tells which the weights give.
    centres = central_weights(front, model.n_tasks)

    def in_turn(indices: list[int]) -> dict[int, Point]:
        """Each solve starts from the one before."""
        points, solution = {}, None
        for index in indices:
            solution = solve(model, centres[index], criterion.discount, solution)
            points[index] = vertex(centres[index], solution.policy)
        return points

    order, run = (
        sorted(range(len(centres)), key=lambda index: tuple(centres[index])),
        1 if model.acyclic else 16,
    )
    solved: dict[int, Point] = {}
    for points in parallel_map(model, in_turn, [order[low : low + run] for low in range(0, len(order), run)]):
        announce("Describing the vertices", len(solved), len(order))
        solved |= points
    if checkable and not any(point.safe for point in solved.values()):
        with suppress(Undecided):
            if (minimal := criterion.search(describer.estimate.problem.margin).minimal) is not None:
                weights = np.array(
                    [1, *printable(minimal, lambda rounded: bool(check(criterion, rounded).safe))], float
                )
                index = int(np.argmax([each.value @ weights for each in front.vertices]))
                solved[index] = vertex(weights, criterion.solve(weights[1:]).policy)
    return _ascending(list(solved.values()))


def _with_hypervolume(result: Pareto, reference: Floats | None) -> Pareto:
    """By default the reference lies a tenth of each objective's range beyond its worst value."""
    names = (*result.tasks, *result.norms)
    signs = np.repeat([1.0, -1.0], [len(result.tasks), len(result.norms)])
    values = signs * np.array([list(point.value.values()) for point in result.points])
    span = np.ptp(values, axis=0)
    worst = (
        values.min(axis=0) - np.where(span > 0, span / 10, 1.0) if reference is None else signs * reference
    )
    volume, codes = _hypervolume(values - worst)
    result = replace(result, diagnoses=(*result.diagnoses, *map(diagnosis, codes)))
    if volume is None:
        return result
    errors = np.array([list((point.error or dict.fromkeys(names, 0.0)).values()) for point in result.points])
    most = _hypervolume(values + errors - worst)[0] if errors.any() else None
    error = None if most is None else most - volume
    return replace(
        result, hypervolume=volume, hypervolume_error=error, reference=by_name(names, signs * worst)
    )


def _hypervolume(points: Floats) -> tuple[float | None, tuple[str, ...]]:
    """From the origin, with the code of any remark on it."""
    above = points[(points > 0).all(axis=1)]
    if not len(above):
        return 0.0, ()
    # An objective on which all points agree is only a factor, and would cost time like any other.
    same = np.ptp(above, axis=0) == 0
    factor, above, width = float(above[0, same].prod()), above[:, ~same], int((~same).sum())
    if width > 31:
        return None, ("no_hypervolume",)
    if width > 1 and len(above) > 12 and len(above) ** (width - 2) > 1e12:
        top = above.max(axis=0)
        share = moocore.hv_approx(above / top, np.zeros(width), maximise=True, nsamples=1 << 15)
        return float(factor * top.prod() * share), ("approximate_hypervolume",)
    return float(factor * moocore.hypervolume(above, np.zeros(width), maximise=True)) if width else factor, ()
