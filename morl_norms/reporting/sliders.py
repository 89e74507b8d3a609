"""The report's sliders: their markup, and the data that ``sliders.js`` decides from."""

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from morl_norms.planning.accuracy import SAME
from morl_norms.reporting import plots
from morl_norms.reporting.layout import Table, each_shown, shown, upper
from morl_norms.reporting.markup import blocks, element, side_by_side, text
from morl_norms.reporting.pictures import narrow_picture, picture
from morl_norms.reporting.summaries.episodes import in_brief
from morl_norms.result import plain
from morl_norms.tradeoffs.answers.caveats import gives_up
from morl_norms.tradeoffs.answers.weights import Weights
from morl_norms.tradeoffs.fronts.points import VERTEX, Describer, Point
from morl_norms.tradeoffs.fronts.space import WeightSpace

_MOST_PICTURES = 24
_MOST_WIDE = 8
"""With more policies than this, their pictures are narrow on any screen."""


def sliders(space: WeightSpace) -> str:
    data, points = slider_data(space)
    image = picture(
        partial(plots.plot_weight_map, space),
        "Each policy's region of the weights, and the safe region",
        with_dot=True,
    )
    controls = [_control(space, norm) for norm in range(len(space.focus))]
    back = text(
        "button", f"Back to the {'closest' if space.minimal is None else 'minimal'} weights", id="reset"
    )
    # No "<" is left, so nothing in the data can close its element.
    payload = json.dumps(plain(data), allow_nan=False).replace("<", "\\u003c")
    cards = _cards(space, points)
    return "".join([
        text("p", "Move a slider or type a weight to see the policy that it produces.", class_="on-screen"),
        side_by_side(
            "".join([*controls, back, element("p", id="verdict", role="status"), *cards]),
            element("div", image, class_="map"),
        ),
        text("noscript", "The sliders need JavaScript."),
        element("script", payload, id="slider-data", type="application/json"),
    ])  # fmt: skip


def slider_data(space: WeightSpace) -> tuple[dict[str, Any], list[Point]]:
    """The data, and the policies that it refers to by number: the front's vertices, then any others."""
    points, regions = list(space.front.vertices), []
    describer = Describer(space.estimate, space.criterion.model)
    for region in space.safe.regions:
        number, idle = None, False
        if region.sufficient is not None:
            point = describer.of_policy(region.policy, VERTEX)
            number = next(
                (number for number, other in enumerate(points) if _alike(point, other)), len(points)
            )
            if number == len(points):
                points.append(point)
            if (free := space.weights.unconstrained) is not None:
                idle = bool(gives_up(space.estimate.behaviour(region.policy), free, space.weights.time_limit))
        regions.append(
            {"needed": region.needed, "sufficient": region.sufficient, "policy": number, "gives_up": idle}
        )
    data = {
        "values": space.values,
        "complies": [point.complies for point in points],
        "regions": regions,
        "exhaustive": space.safe.exhaustive,
        "complete": space.front.complete,
        "exact": space.estimate.exact,
        "guaranteed": space.estimate.exact and not space.weights.slack,
        "aim": _aim(space.weights),
        "focus": space.focus,
        "top": space.top,
        "steps": list(map(_step, space.top)),
        "mapped": space.leading(2),
    }
    return data, points


def _aim(found: Weights) -> str:
    if found.slack:
        return "keeps the budgets that the slack gives, but need not have the fewest violations"
    return "keeps the budgets" if found.at_most else "complies"


def _step(top: float) -> float:
    """The round step with which an arrow key crosses a slider in 100 to 250 presses."""
    power = math.floor(math.log10(top)) - 2
    return max(step for digit in (1, 2, 5) if (step := float(f"{digit}e{power}")) <= top / 100 * (1 + SAME))


def _alike(one: Point, other: Point) -> bool:
    first, second = ([*point.value.values(), *point.violations.values()] for point in (one, other))
    return one.complies == other.complies and np.allclose(first, second, rtol=SAME, atol=0)


def _control(space: WeightSpace, norm: int) -> str:
    name, top = space.problem.objectives[norm], space.top[norm]
    # A browser would otherwise put old values back after Back or a reload, and tell the script nothing.
    shared = {"autocomplete": "off"}
    return element(
        "div",
        text("label", name, for_=f"weight-{norm}"),
        element(
            "input",
            type="range",
            min=0,
            max=top,
            step=f"{_step(top) / 10:.6g}",
            aria_label=f"Slider for {name}",
            **shared,
        ),
        # A number field would drop a comma without a word, and turn 71,59 into 7159.
        element("input", type="text", inputmode="decimal", id=f"weight-{norm}", **shared),
        class_="control",
    )


def _cards(space: WeightSpace, points: list[Point]) -> Iterator[str]:
    """Pictures go to the policies that are nearest to optimal where the sliders start."""
    worth = np.array([list(point.value.values()) for point in points]) @ np.append(1.0, -space.focus)
    pictured = np.argsort(-worth, kind="stable")[:_MOST_PICTURES]
    embed = picture if len(points) <= _MOST_WIDE else narrow_picture
    for number, point in enumerate(points):
        if number in pictured:
            run = embed(
                partial(plots.plot_episode, point.episode, space.problem.env), in_brief(point.episode)
            )
        else:
            run = text("p", f"An episode: {in_brief(point.episode)}")
        yield element("div", _facts(space, number, point), run, class_="policy", hidden="")


def _facts(space: WeightSpace, number: int, point: Point) -> str:
    title, found = "A policy that complies", space.weights
    if number < len(space.values):
        title = f"Policy {number + 1} of the front"
        if not space.front.complete:
            title += " (the best of those listed)"
    counts = {"violations": each_shown(point.violations, point.violations_error)}
    if found.at_most:
        measure = "" if found.guarantee == "fewest" else "discounted "
        counts[f"{measure}budget"] = {name: upper(limit) for name, limit in found.at_most.items()}
    else:
        counts["fewest"] = each_shown(found.fewest, (found.error or {}).get("fewest"))
    task = shown(point.value["task"], (point.error or {}).get("task"))
    return text("h3", f"{title}: task value {task}") + blocks(Table.by_norm(counts))
