"""The report's sliders: their markup, and the data that ``sliders.js`` decides from."""

import json
from typing import Any

import numpy as np

from morl_norms.planning.accuracy import SAME
from morl_norms.reporting import plots
from morl_norms.reporting.layout import Table, as_html, shown
from morl_norms.reporting.markup import element, picture, side_by_side, text
from morl_norms.reporting.summaries.episodes import in_brief
from morl_norms.result import plain
from morl_norms.tradeoffs.fronts.points import VERTEX, Describer, Point
from morl_norms.tradeoffs.fronts.space import WeightSpace

_MOST_PICTURES = 24


def sliders(space: WeightSpace) -> str:
    data, points = slider_data(space)
    figure = plots.plot_weight_map(space)
    image = picture(figure, "Each policy's region of the weights, and the safe region", crop=False)
    data["map"] = {"frame": figure.get_position().bounds, "norms": space.leading(2)}
    controls = [_control(space, norm) for norm in range(len(space.focus))]
    back = text(
        "button", f"Back to the {'closest' if space.minimal is None else 'minimal'} weights", id="reset"
    )
    # No "<" is left, so nothing in the data can close its element.
    payload = json.dumps(plain(data), allow_nan=False).replace("<", "\\u003c")
    cards = [_card(space, number, point) for number, point in enumerate(points)]
    return "".join([
        side_by_side(
            "".join([*controls, back, element("p", id="verdict", role="status"), *cards]),
            element("div", image, element("span", id="dot"), class_="map"),
        ),
        text("noscript", "The sliders need JavaScript."),
        element("script", payload, id="slider-data", type="application/json"),
    ])  # fmt: skip


def slider_data(space: WeightSpace) -> tuple[dict[str, Any], list[Point]]:
    """The data, and the policies that it refers to by number: the front's vertices, then any others."""
    points, regions = list(space.front.vertices), []
    describer = Describer(space.estimate, space.criterion.model)
    for region in space.safe.regions:
        number = None
        if region.sufficient is not None:
            point = describer.of_policy(region.policy, VERTEX)
            number = next(
                (number for number, other in enumerate(points) if _alike(point, other)), len(points)
            )
            if number == len(points):
                points.append(point)
        regions.append({"needed": region.needed, "sufficient": region.sufficient, "policy": number})
    data = {
        "values": space.values,
        "complies": [point.complies for point in points],
        "regions": regions,
        "exhaustive": space.safe.exhaustive,
        "exact": space.estimate.exact,
        "focus": space.focus,
        "top": space.top,
    }
    return data, points


def _alike(one: Point, other: Point) -> bool:
    first, second = ([*point.value.values(), *point.violations.values()] for point in (one, other))
    return one.complies == other.complies and np.allclose(first, second, rtol=SAME, atol=0)


def _control(space: WeightSpace, norm: int) -> str:
    name, top = space.problem.objectives[norm], space.top[norm]
    # A browser would otherwise put old values back after Back or a reload, and tell the script nothing.
    shared = {"min": 0, "autocomplete": "off"}
    return element(
        "div",
        text("label", name, for_=f"weight-{norm}"),
        element(
            "input",
            type="range",
            max=top,
            step=f"{top / 1000:.6g}",
            aria_label=f"Slider for {name}",
            **shared,
        ),
        element("input", type="number", step="any", id=f"weight-{norm}", **shared),
        class_="control",
    )


def _card(space: WeightSpace, number: int, point: Point) -> str:
    title = f"Policy {number + 1} of the front" if number < len(space.values) else "A policy that complies"
    if not space.front.complete:
        title += " (the best of those listed)"
    fewest = space.weights.fewest or {}
    rows = [[name, count, fewest.get(name)] for name, count in point.violations.items()]
    parts = [
        text("h3", f"{title}: task value {shown(point.value['task'])}"),
        as_html([Table(["norm", "violations", "fewest"], rows)]),
    ]
    if number < _MOST_PICTURES or point.safe:
        parts.append(picture(plots.plot_episode(point.episode, space.problem.env), in_brief(point.episode)))
    else:
        parts.append(text("p", f"An episode: {in_brief(point.episode)}"))
    return element("div", *parts, class_="policy", hidden="")
