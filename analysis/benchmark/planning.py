"""Solves, fronts and minimal weights, beside QuantEcon, mdpsolver, Storm and LinearSupport."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linprog

import morl_norms
from analysis.benchmark import families, peers
from analysis.benchmark.measuring import contest, measure, race, race_heading
from morl_norms.planning.front import convex_front
from morl_norms.planning.solver import solve

_FRONT_PEERS = {"Storm": ("storm_front",), "LinearSupport": ("linear_support", "quantecon")}


def _solving(family, who, warm):
    problem = families.problem(*family)
    model, discount, weights = problem.product.model, problem.discount, np.full(len(problem.objectives), 0.2)
    near = solve(model, np.append(1.0, 1.03 * weights), discount)
    scale = np.abs(near.value).max()
    if who == "ours":
        return lambda: (
            solve(model, np.append(1.0, weights), discount, near if warm else None).start_value / scale
        )
    job = getattr(peers, who)(model, discount, weights, scale, near.value if warm else None)
    return lambda: job() / scale


def race_solve(family, target, warm=False):
    contenders = {"QuantEcon": "quantecon", "mdpsolver": "mdpsolver", "Storm": "storm"}
    others = contest(_solving, {name: (family, who, warm) for name, who in contenders.items()})
    ours = measure(_solving, family, "ours", warm)
    return race(families.label(family), ours, others, target, lambda a, b: abs(a - b) <= 1e-9)


def solves(quick):
    acyclic = [("merchant", 10, 0.9, 2), ("merchant", 16, 0.99, 2, 9), ("timed", 40, 0.99, 1, 200)]
    at_099 = [
        ("grid", 500, 0.99, 1),
        ("sparse", 260_000, 0.99, 1),
        ("stock", 501, 0.99, 1),
        ("airspace", 64, 0.99, 1),
    ]
    cyclic = [
        *((kind, size, 0.9, 1) for kind, size, *_ in at_099),
        *at_099,
        ("ice", 510, 0.99, 1),
        ("grid", 500, 0.999, 1),
        ("stock", 501, 0.999, 1),
    ]
    for title, inputs, warm, target in (
        ("One solve, no cycles", acyclic, False, 20),
        ("One solve with cycles, cold", cyclic, False, 2),
        ("One solve with cycles, from a weight 3% away", at_099, True, 5),
    ):
        race_heading(title)
        for family in [(inputs[0][0], 12, 0.9, 1)] if quick else inputs:
            race_solve(family, target, warm)


def _afresh(family, problem):
    """The problem with nothing worked out on its model. A public model's product is built again too."""
    if family[0] == "public":
        return problem.replace(discount=problem.discount)
    vars(problem)["product"] = replace(problem.product, model=replace(problem.product.model))
    return problem


def _fronting(family, who, *options):
    problem = families.problem(*family)
    model, discount = problem.product.model, problem.discount
    if who != "ours":
        return getattr(peers, who)(model, discount, *options)

    objectives = range(1 + model.n_norms)
    # The peers stop at an absolute error of 10⁻⁴, and our tolerance is a share of each objective's range.
    tolerance = 1e-4 / convex_front(model, discount, objectives, 1).unit.max()

    def job():
        front = convex_front(
            _afresh(family, problem).product.model, discount, objectives, 10**6, tolerance=tolerance
        )
        return np.array([vertex.value for vertex in front.vertices])

    return job


def _same_front(ours, theirs):
    """Whether both give the same optimum for many weights, to the peers' precision."""
    weights = np.random.default_rng(0).dirichlet(np.ones(ours.shape[1]), 1000)
    gap = (weights @ ours.T).max(axis=1) - (weights @ theirs.T).max(axis=1)
    return np.abs(gap).max() <= 1e-3 * max(np.abs(ours).max(), 1)


def race_front(family, target, contenders=_FRONT_PEERS):
    others = contest(_fronting, {name: (family, *who) for name, who in contenders.items()})
    ours = measure(_fronting, family, "ours", patience=300)
    return race(families.label(family), ours, others, target, _same_front)


def fronts(quick):
    inputs = [("example", "pacifist"), ("merchant", 10, 0.9, 2), ("merchant", 14, 0.95, 3, 8)]
    inputs += [("example", "lake"), ("grid", 12, 0.95, 1), ("grid", 40, 0.99, 1), ("sparse", 300, 0.9, 1)]
    inputs += [("stock", 30, 0.99, 2), ("airspace", 12, 0.95, 1)]
    for title, chosen, contenders in (
        (
            "The convex front",
            inputs,
            _FRONT_PEERS,
        ),
        (
            "The convex front, with our own solver lent to the peer",
            inputs[:3],
            {"LinearSupport": ("linear_support", "ours")},
        ),
    ):
        race_heading(title)
        for family in chosen[:1] if quick else chosen:
            race_front(family, 10 if families.problem(*family).product.model.acyclic else 2, contenders)


def _compliant(points):
    """The vertex with the fewest violations, as far as a precision of 10⁻⁴ can tell, and the best task."""
    for norm in range(1, points.shape[1]):
        points = points[points[:, norm] >= points[:, norm].max() - 1e-4]
    return points[points[:, 0].argmax()]


def _weighing(family, who):
    """Under the discounted guarantee, which is the only one that a front can answer."""
    problem = families.problem(*family).replace(guarantee="discounted")
    model = problem.product.model
    if who == "ours":

        def ours():
            found = morl_norms.weights(_afresh(family, problem))
            threshold, counts = (np.array(list(each.values())) for each in (found.threshold, found.bound))
            return np.append(1.0, threshold), found.task - threshold @ counts

        ours()
        return ours
    front = peers.storm_front(model, problem.discount)

    def theirs():
        points = front()
        leads = points - _compliant(points)
        linprog(np.ones(model.n_norms), leads[:, 1:], -leads[:, 0])
        return points

    return theirs


def _ties_on_the_front(ours, points):
    """Whether the optimum on Storm's front, at our threshold, is the value of our compliant agent.

    Its own threshold is no test: a front known to 10⁻⁴ misses the temptations far from the start.
    """
    threshold, value = ours
    return abs((points @ threshold).max() - value) <= 1e-3 * np.abs(points * threshold).max()


def race_weights(family, target):
    ours, storm = (measure(_weighing, family, who) for who in ("ours", "storm"))
    return race(families.label(family), ours, {"Storm": storm}, target, _ties_on_the_front)


def weights(quick):
    race_heading("Minimal weights, against Storm's front followed by a linear program")
    inputs = [
        ("example", "pacifist"),
        ("example", "dilemma"),
        ("merchant", 10, 0.9, 2),
        ("merchant", 14, 0.95, 4, 8),
    ]
    inputs += [("grid", 12, 0.95, 2), ("grid", 60, 0.99, 2), ("sparse", 2000, 0.9, 3)]
    inputs += [("stock", 30, 0.99, 2), ("airspace", 12, 0.95, 4)]
    for family in inputs[:1] if quick else inputs:
        race_weights(family, 20 if families.problem(*family).product.model.acyclic else 5)
