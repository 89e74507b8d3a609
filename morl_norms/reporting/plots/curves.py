"""Learning curves, with bands across seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from morl_norms.errors import InputError, unknown
from morl_norms.learners.training import Training
from morl_norms.learning.policies.curve import Curve
from morl_norms.planning.model import Floats
from morl_norms.reporting.plots.canvas import (
    ESTIMATED,
    axes,
    by_width,
    key,
    line_style,
    new_figure,
    swatch,
)
from morl_norms.reporting.plots.colours import (
    GREY,
)
from morl_norms.reporting.plots.lettering import literal

Runs = Training | Curve | Sequence[Training | Curve]
"""The results of ``train``, or their curves, one for each seed."""


def plot_curves(runs: Runs | Mapping[str, Runs], ax: Axes | None = None, *, objective: str = "task") -> Axes:
    """One objective against the steps taken: the median over seeds, in a band from the least to the most.

    A mapping gives each of several learners a line. A run that stopped early keeps its last value.
    """
    groups, ax = _grouped(runs), axes(ax, 6.4, by_width(4.0, 2.4))
    entries: dict[str, Artist] = {}
    for number, (label, curves) in enumerate(groups.items()):
        steps, values = _aligned(curves, objective)
        low, middle, high = np.quantile(values, [0, 0.5, 1], axis=0, method="higher")
        style, finite = line_style(number), np.isfinite(middle)
        entries[label] = ax.plot(steps, np.where(finite, middle, np.nan), marker=".", markersize=4, **style)[
            0
        ]
        if len(curves) > 1:
            ax.fill_between(
                steps, low, high, np.isfinite(high), color=style["color"], alpha=0.18, linewidth=0
            )
        if (infinite := steps[np.isinf(high)]).size:
            edge = {"transform": ax.get_xaxis_transform(), "clip_on": False, "color": style["color"]}
            ax.plot(infinite, np.ones(len(infinite)), "^", markersize=5, **edge)
            entries["infinite in some run"] = swatch(marker="^", color=GREY)
        if (aborted := np.isin(steps, _aborting(curves)) & finite).any():
            ax.plot(steps[aborted], middle[aborted], "x", markersize=7, color=style["color"])
            entries["aborted in unlearned states"] = swatch(marker="x", color=GREY)
    every = [curve for curves in groups.values() for curve in curves]
    if max(curve.steps[-1] for curve in every) > 100 * min(curve.steps[0] for curve in every) > 0:
        ax.set_xscale("log")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.set_xlabel("environment steps")
    ax.set_ylabel(
        literal("task value" if objective == "task" else f"violations of {objective}", by_width(30, 26))
    )
    remarks = ["median and range over seeds"] if len(every) > len(groups) else []
    if not all(curve.exact for curve in every):
        remarks.append(ESTIMATED)
    key(ax, {label: line for label, line in entries.items() if label}, "; ".join(remarks) or None)
    return ax


def plot_learning(runs: Runs | Mapping[str, Runs]) -> Figure:
    """A panel for the task and for each norm."""
    names = ["task", *next(iter(_grouped(runs).values()))[0].violations]
    columns = by_width(min(len(names), 2 if len(names) == 4 else 3), 1)
    rows = -(-len(names) // columns)
    figure = new_figure(4.2 * columns, by_width(3.2, 2.4) * rows)
    for place, name in enumerate(names, 1):
        plot_curves(runs, figure.add_subplot(rows, columns, place), objective=name)
    return figure


def _aborting(curves: list[Curve]) -> list[int]:
    """The steps after which some run's policy could reach a state that it had not learned."""
    return [
        step for curve in curves for step, chance in zip(curve.steps, curve.aborted, strict=False) if chance
    ]


def _grouped(runs: Runs | Mapping[str, Runs]) -> dict[str, list[Curve]]:
    groups = {}
    for label, given in (runs if isinstance(runs, Mapping) else {"": runs}).items():
        curves: list[Any] = [
            getattr(run, "curve", run) for run in (given if isinstance(given, Sequence) else [given])
        ]
        if not curves or not all(isinstance(curve, Curve) and curve.steps for curve in curves):
            raise InputError(f"learning curves need results of train with at least one point, got {curves!r}")
        groups[str(label)] = curves
    if not groups:
        raise InputError("learning curves need results of train, got none")
    return groups


def _aligned(curves: list[Curve], objective: str) -> tuple[Floats, Floats]:
    """The steps from which every run has a policy, and each run's latest value at those."""
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    steps, values = steps[steps >= max(curve.steps[0] for curve in curves)], []
    for curve in curves:
        known = {"task": curve.task, **curve.violations}
        if objective not in known:
            raise InputError(unknown("objective", str(objective), known))
        values.append(np.array(known[objective], float)[np.searchsorted(curve.steps, steps, "right") - 1])
    return steps, np.array(values)
