"""Fronts and conflicts in words."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from morl_norms.reporting.diagnoses import sets
from morl_norms.reporting.layout import Block, Cell, Table, each_shown, shown
from morl_norms.reporting.summaries.episodes import in_brief
from morl_norms.reporting.summaries.learning import of_evidence, proviso
from morl_norms.result import diagnosis

if TYPE_CHECKING:
    from morl_norms.tradeoffs.conflicts.result import Conflicts, Dilemma, Group
    from morl_norms.tradeoffs.fronts.pareto import Pareto
    from morl_norms.tradeoffs.fronts.points import Point

_POINTS, _GROUPS, _TOLD = 30, 16, 4
_WIDEST = 7
"""With more objectives than this, the table has a cell of names and not a column for each."""


def _listed(numbers: dict[str, float], digits: int = 6) -> str:
    return ", ".join(f"{name} {shown(float(f'{number:.{digits}g}'))}" for name, number in numbers.items())


def of_pareto(front: Pareto) -> Iterator[Block]:
    yield from _points(front) if front.ok else ["Undecided: the front could not be computed."]
    yield from front.notes
    if front.evidence:
        yield of_evidence(front.evidence)


def _points(front: Pareto) -> Iterator[Block]:
    count = len(front.vertices)
    yield (
        f"{'Estimated from samples: the' if front.evidence else 'The'} convex front has "
        f"{'' if front.complete else 'at least '}{count} {'vertex' if count == 1 else 'vertices'}"
        f"{proviso(front.evidence)}. Values are discounted by {front.discount:.12g}; "
        + ("in brackets are the violations in an episode." if front.norms else "there is no norm.")
    )
    yield from _table(front, front.vertices, 1, "weights that produce it")
    if not front.complete:
        yield (
            f"Vertices may be missing. A mix of these comes within {_listed(front.error or {})} of any "
            "policy. A larger --max-points, with no --tolerance, finds more."
        )
    elif front.error and any(front.error.values()):
        yield f"The sampling error is up to {_listed(front.error, 2)}, at four standard errors."
    if front.between:
        yield "The Pareto front also has these points, which no weights single out:"
        yield from _table(front, front.between, count + 1, "weights")
    elif front.between is not None and not front.between_error:
        yield "The Pareto front has no other point."
    if front.between_error:
        yield f"Points were left out. A listed one comes within {_listed(front.between_error)} of any policy."
    if front.best_compliant:
        yield (
            "The best policy with the fewest violations is not listed: "
            f"{_listed(front.best_compliant.value, 3 if front.evidence else 6)}."
        )
    if front.hypervolume is not None and front.reference:
        yield (
            f"The hypervolume is {shown(front.hypervolume, front.hypervolume_error)}, from "
            f"{_listed(front.reference)}."
        )


def _table(front: Pareto, points: list[Point], first: int, last_title: str) -> Iterator[Block]:
    wide = len(front.tasks) + len(front.norms) > _WIDEST

    def row(number: int, point: Point) -> list[Cell]:
        values, counts = (
            each_shown(point.value, point.error),
            each_shown(point.violations, point.violations_error),
        )
        broken = {
            name: f"{values[name]} ({counts[name]})" for name, count in point.violations.items() if count
        }
        cells: list[Cell] = [number, *(values[name] for name in front.tasks)]
        if front.norms:
            joint = ", ".join(f"{name} {text}" for name, text in broken.items()) or "none"
            cells += [joint] if wide else [broken.get(name, "0") for name in front.norms]
            cells.append("" if not point.complies else "yes, but unsafe" if point.safe is False else "yes")
        weights = ", ".join(
            f"{weight:.{15 if front.complete else 6}g}" for weight in (point.weights or {}).values()
        )
        how = {"vertex": weights or "-", "tie": "only in a tie", "unreachable": "none reach it"}[point.kind]
        return [*cells, f"{how}; it counts steps" if point.counts_steps else how]

    spaced = set(np.linspace(0, len(points) - 1, _POINTS).round().astype(int).tolist())
    spaced.update([index for index, point in enumerate(points) if point.complies][-_POINTS:])
    norms = [*(["violations"] if wide else front.norms), "complies"] if front.norms else []
    yield Table(["#", *front.tasks, *norms, last_title], [row(first + n, points[n]) for n in sorted(spaced)])
    if len(spaced) < len(points):
        yield f"These are {len(spaced)} of {len(points)}; --csv and --json give them all."


def of_conflicts(found: Conflicts) -> Iterator[Block]:
    yield from findings(found)
    yield from (
        f"{title(one, found)}: {in_brief(one.episode)}" for each in found.dilemmas[:_TOLD] for one in each
    )
    if len(found.dilemmas) > _TOLD:
        yield "--json gives the other conflicts' episodes."
    yield from outcomes(found)
    if found.evidence:
        yield of_evidence(found.evidence)


def title(dilemma: Dilemma, found: Conflicts) -> str:
    count = f"about {dilemma.violations:.2g}" if found.evidence else shown(dilemma.violations)
    return (
        f"Keeping {' and '.join(dilemma.kept)} costs {dilemma.gives_way} {count} "
        f"violation{'' if count == '1' else 's'}"
    )


def findings(found: Conflicts) -> Iterator[Block]:
    if not found.alone:
        yield "Undecided: the conflicts could not be computed."
        return
    within = (
        f" within their {'' if found.guarantee == 'fewest' else 'discounted '}budgets"
        if found.at_most
        else ""
    )
    claims = [f"These norms conflict{within}: {sets(found.conflicts)}"] if found.conflicts else []
    if found.stalls:
        claims.append(
            "Only an agent that may never finish, but go on for ever or until time runs out, has the fewest "
            f"violations of: {sets(found.stalls)}"
        )
    opening = {"estimated": "Estimated from samples. ", "undecided": "Undecided, so not to be relied on. "}
    claim = ". ".join(claims) or f"No norms conflict{within}"
    yield f"{opening.get(found.status, '')}{claim}{proviso(found.evidence)}."
    error = found.error or {}
    rough = dict.fromkeys(found.alone, 2 * error.get("task", 0.0))
    yield from Table.by_norm({
        "fewest violations alone": each_shown(found.alone, error.get("alone")),
        "budget": found.at_most and {name: found.at_most.get(name) for name in found.alone},
        "least cost alone": each_shown(found.costs, rough),
        "": {name: _remark(found, name) for name in found.alone},
    })  # fmt: skip
    yield from (str(diagnosis("contradiction", **asdict(each))) for each in found.contradictions)


def _remark(found: Conflicts, name: str) -> str:
    if np.isinf(found.alone[name]):
        return "violated for ever by any policy"
    remarks = {
        "cannot be kept even alone": name in found.unkeepable,
        "only by not finishing": [name] in found.stalls,
        "costs nothing": name in found.free,
    }
    return "; ".join(remark for remark, holds in remarks.items() if holds)


def outcomes(found: Conflicts, weighted_cost: str | None = None) -> Iterator[Block]:
    """``weighted_cost`` is what the weights for the problem's own order cost, where they are known."""
    groups, rough = found.groups[:_GROUPS], (found.error or {}).get("task", 0.0)
    with_shares = len(groups) > 1 and any(group.share for group in groups)
    rows: list[list[Cell]] = []
    for group in groups:
        counts = each_shown(group.violations, group.error)
        cost = None if group.task is None or found.unconstrained is None else found.unconstrained - group.task
        row: list[Cell] = [_orders(group)]
        if with_shares:
            row.append(group.share and f"{100 * group.share:.3g}%")
        row.append(", ".join(f"{name} ({counts[name]})" for name in group.gives_way) or "none")
        row += [shown(group.task, rough), shown(cost, 2 * rough)]
        if weighted_cost:
            row.append(weighted_cost if group.current else None)
        rows.append(row)
    if rows:
        header = ["orders", "share"] if with_shares else ["orders"]
        header += ["who gives way (violations)", "best task value", "least cost"]
        yield Table([*header, "cost under the weights"] if weighted_cost else header, rows)
    if with_shares:
        yield "A row's share is the part of all possible priority orders that lead to its outcome."
    if found.costs is not None:
        # Weights pick a vertex of the convex front, and the best policy with given counts need not be one.
        policy = (
            "policy, randomised or not, with that outcome"
            if found.at_most
            else "policy with those violations"
        )
        yield (
            f"A least cost is the task value that the best {policy} loses. Penalty "
            "weights may not reach that policy. "
            + (
                "This report's weights are for the problem's own order."
                if weighted_cost
                else "The command `weights` gives their cost."
            )
        )
    if len(found.groups) > _GROUPS:
        yield f"These are {_GROUPS} of {len(found.groups)} outcomes; --json gives them all."
    yield from found.notes


def _orders(group: Group) -> str:
    if group.condition == "any":
        return "every order"
    orders = group.condition or f"such as {', then '.join(group.order)}"
    return f"{orders} (the problem's own)" if group.current else orders
