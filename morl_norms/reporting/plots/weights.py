"""The map of weight space, and violations against one weight."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Polygon

from morl_norms.errors import InputError
from morl_norms.planning.accuracy import ROUGH
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats
from morl_norms.reporting.plots.canvas import (
    ESTIMATED,
    axes,
    axis_title,
    by_width,
    key,
    line_style,
    swatch,
)
from morl_norms.reporting.plots.colours import (
    BACKGROUND,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    TEXT,
    VERMILION,
)
from morl_norms.reporting.plots.lettering import PointLabels
from morl_norms.tradeoffs.fronts.regions import between, corners_of
from morl_norms.tradeoffs.fronts.space import WeightSpace
from morl_norms.tradeoffs.penalties.safety import check

_TINTS = tuple(f"{colour}30" for colour in (SKY, ORANGE, PURPLE, GREY, VERMILION, BLUE))
_SAFE: dict[str, Any] = {"facecolor": "none", "edgecolor": GREEN, "hatch": "//", "linewidth": 1.0}
_SAFE_TINT = "#009e7326"
_STAR: dict[str, Any] = {
    "marker": "*",
    "markersize": 14,
    "color": TEXT,
    "markeredgecolor": BACKGROUND,
    "markeredgewidth": 0.7,
}
_MOST_LINES = 6
_MOST_STEPS = 100


def plot_weights(space: WeightSpace, ax: Axes | None = None) -> Axes:
    """The map of weight space or, for a single norm, its violations against its weight."""
    return (plot_threshold if len(space.problem.objectives) == 1 else plot_weight_map)(space, ax)


def plot_weight_map(
    space: WeightSpace, ax: Axes | None = None, *, norms: Sequence[str] | None = None
) -> Axes:
    """Each policy's region, numbered as on the front, with the safe region and the minimal weights.

    ``norms`` are the one or two whose weights vary, by default those with the largest minimal weights.
    """
    free = (
        space.leading(2) if norms is None else [space.index(norm) for norm in np.atleast_1d(norms).tolist()]
    )
    if not 1 <= len(free) == len(set(free)) <= 2:
        raise InputError(f"the map needs one norm or two different ones, got {norms!r}")
    ax, top = (
        axes(ax, 6.4, by_width(5.0, 3.3) if len(free) == 2 else by_width(2.4, 1.4)),
        np.append(space.top[free], 1.0)[:2],
    )
    middles: list[Floats] = []
    labels: list[str] = []
    for index, value in enumerate(space.values):
        if len(outline := _outline(space, value - space.values, free)):
            ax.add_patch(Polygon(outline, facecolor=_TINTS[len(labels) % 6], edgecolor=GREY, linewidth=0.6))
            if np.ptp(outline / top, axis=0).min() > 0.015:
                middles.append(outline.mean(axis=0))
                labels.append(str(index + 1))
    entries: dict[str, Artist] = {"a policy's region": Patch(facecolor=_TINTS[0], edgecolor=GREY)}
    for outline in _safe_outlines(space, free):
        # In SVG a see-through fill would fade its own hatching.
        ax.add_patch(Polygon(outline, facecolor=_SAFE_TINT, linewidth=0))
        entries["safe"] = ax.add_patch(Polygon(outline, **_SAFE))
    point = np.append(space.focus[free], 0.5)[:2]
    entries[_focus_name(space)] = ax.plot(*point, linestyle="none", zorder=7, clip_on=False, **_STAR)[0]
    PointLabels(ax, [*middles, point], labels, centred=True)
    ax.set(xlim=(0, top[0]), ylim=(0, top[1]), xlabel=_title(space, free[0]))
    ax.locator_params(nbins=by_width(6, 5))
    if len(free) == 2:
        ax.set_ylabel(_title(space, free[1]))
    else:
        ax.set_yticks([])
    key(ax, entries, _remark(space, free, "safe" in entries))
    return ax


def plot_threshold(space: WeightSpace, ax: Axes | None = None, *, norm: str | None = None) -> Axes:
    """An optimal agent's violations as one weight varies, by default the largest, and where it is safe."""
    varied = space.leading(1)[0] if norm is None else space.index(norm)
    ax, criterion, top = axes(ax, 6.4, by_width(4.6, 3.0)), space.criterion, space.top[varied]
    safe = [(outline[:, 0].min(), outline[:, 0].max()) for outline in _safe_outlines(space, [varied])]
    # Policies that part far off change the violations without changing the vertex, so each stretch is solved.
    conditions = [
        *(value - space.values for value in space.values),
        *(each.needed for each in space.safe.regions),
    ]
    outlines = [_outline(space, rows, [varied]) for rows in conditions]
    edges = np.concatenate([np.linspace(0, top, 21), *(outline[:, 0] for outline in outlines)])
    edges = np.unique((edges / top).round(9)) * top
    edges = edges[np.unique(np.linspace(0, len(edges) - 1, _MOST_STEPS).round().astype(int))]
    counts, solution = [], None
    for low, high in pairwise(edges):
        solution = criterion.solve(
            np.where(np.arange(len(space.top)) == varied, (low + high) / 2, space.focus), solution
        )
        counts.append(violations(criterion.model, solution.policy))
    heights = np.array(counts)
    moving = [
        other for other in np.flatnonzero((heights != heights[0]).any(axis=0)).tolist() if other != varied
    ]
    heights = heights[:, drawn := [varied, *moving][:_MOST_LINES]]
    ceiling = heights[np.isfinite(heights)].max(initial=0.0) or 1.0
    entries: dict[str, Artist] = {}
    for number, (index, column) in enumerate(zip(drawn, np.minimum(heights, 1.25 * ceiling).T, strict=True)):
        line = ax.step(edges, np.append(column, column[-1]), where="post", zorder=3, **line_style(number))[0]
        entries[f"violations of {space.problem.objectives[index]}"] = line
    for low, high in safe:
        entries["safe"] = ax.axvspan(low, high, facecolor=_SAFE_TINT, linewidth=0)
    if safe:
        starts = [outline[:, 0].min() for outline in outlines[len(space.values) :] if len(outline)]
        threshold = max((start for start in starts if start <= min(safe)[0]), default=min(safe)[0])
        # The regions that were mapped may not be all of the safe weights.
        below = np.where(np.arange(len(space.top)) == varied, threshold * (1 - ROUGH), space.focus)
        name = "shown safe from" if threshold and check(criterion, below).safe else "threshold"
        entries[f"{name} {threshold:.6g}"] = ax.axvline(threshold, color=TEXT, linestyle=":", linewidth=1.2)
    ax.plot(space.focus[varied], 0, transform=ax.get_xaxis_transform(), zorder=7, clip_on=False, **_STAR)
    entries[f"{_focus_name(space).removesuffix('s')} {space.focus[varied]:.6g}"] = swatch(**_STAR)
    ax.set(xlim=(0, top), xlabel=_title(space, varied), ylabel="expected violations in an episode")
    ax.locator_params(nbins=by_width(6, 5))
    ax.tick_params(axis="x", pad=6)
    if np.isinf(heights).any():
        ticks = [tick for tick in ax.get_yticks() if 0 <= tick <= 1.1 * ceiling] or [0.0]
        ax.set_yticks([*ticks, 1.25 * ceiling], [*(f"{tick:g}" for tick in ticks), "∞"])
    # Where the violations change by little, an axis from 0 would hide it.
    floor = heights.min() if 0.8 * ceiling < heights.min() < heights.max() == ceiling else 0.0
    span = ceiling - floor
    ax.set_ylim(floor - 0.06 * span, ceiling + (0.32 if np.isinf(heights).any() else 0.08) * span)
    key(ax, entries, _remark(space, [varied], bool(safe)))
    return ax


def _outline(space: WeightSpace, rows: Floats, free: list[int]) -> Floats:
    """The polygon on which all rows hold, where only the ``free`` weights vary. One alone gives a band."""
    held = np.append(1.0, space.focus)
    held[np.add(free, 1)] = 0.0
    flat = np.column_stack([rows @ held, rows[:, np.add(free, 1)], np.zeros(len(rows))])[:, :3]
    top = np.append(space.top[free], 1.0)[:2]
    # In the front's own order each row would cut a little more off. Shuffled, few cut at all.
    shuffled = np.random.default_rng(0).permutation(flat)
    corners = corners_of(np.vstack([between(np.zeros(2), top), shuffled]), top)
    if corners is None or len(corners) < 3:
        return np.zeros((0, 2))
    return corners[np.argsort(np.arctan2(*((corners - corners.mean(axis=0)) / top).T))]


def _safe_outlines(space: WeightSpace, free: list[int]) -> list[Floats]:
    outlines = (
        _outline(space, each.sufficient, free) for each in space.safe.regions if each.sufficient is not None
    )
    return [outline for outline in outlines if len(outline)]


def _title(space: WeightSpace, norm: int) -> str:
    return axis_title(f"weight of {space.problem.objectives[norm]}")


def _focus_name(space: WeightSpace) -> str:
    return "closest weights" if space.minimal is None else "minimal weights"


def _remark(space: WeightSpace, free: list[int], any_safe: bool) -> str | None:
    remarks = {
        ESTIMATED: not space.estimate.exact,
        "none shown to be safe": not any_safe,
        "other weights may be safe too": any_safe and not space.safe.exhaustive,
        f"the rest held at the {_focus_name(space)}": len(free) < len(space.top),
        "some policies left out": not space.front.complete,
    }
    return "; ".join(remark for remark, holds in remarks.items() if holds) or None
