"""A deep learner's front: the task against the violations, with intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from morl_norms.errors import InputError, unknown
from morl_norms.reporting.plots.canvas import axes, axis_title, by_width, key
from morl_norms.reporting.plots.colours import (
    BLUE,
    GREY,
)
from morl_norms.reporting.plots.lettering import PointLabels
from morl_norms.tradeoffs.deep.front import LearnedFront


def plot_learned_front(front: LearnedFront, ax: Axes | None, objectives: Sequence[str] | None) -> Axes:
    """The violations of the norms among ``objectives`` are added up, and so are their intervals' ends."""
    chosen = [objectives] if isinstance(objectives, str) else objectives or ()
    if stray := [name for name in chosen if name not in ("task", *front.norms)]:
        raise InputError(unknown("objective", str(stray[0]), ["task", *front.norms]))
    norms = [name for name in chosen if name != "task"] or front.norms
    task = np.array([[agent.task, *agent.intervals["task"]] for agent in front.agents])
    counts = np.sum(
        [[[a.violations[name], *a.intervals[name]] for a in front.agents] for name in norms], axis=0
    )
    ax, entries, on_it = (
        axes(ax, 6.4, by_width(4.6, 3.2)),
        {},
        np.array([agent in front.points for agent in front.agents]),
    )
    if len(front.norms) == 1:
        ax.plot(counts[on_it, 0], task[on_it, 0], color=BLUE, linewidth=1, alpha=0.6)
    for label, these, colour in (("on the front", on_it, BLUE), ("beaten by another", ~on_it, GREY)):
        if these.any():
            across, up = (np.abs(each[these, 1:] - each[these, :1]).T for each in (counts, task))
            bars = ax.errorbar(counts[these, 0], task[these, 0], up, across, "o", color=colour, elinewidth=1)
            entries[label] = bars.lines[0]
    ax.set(xlabel=axis_title(f"{' + '.join(norms)} (violations in an episode)"), ylabel="task value")
    ax.margins(0.09)
    PointLabels(ax, np.column_stack([counts[:, 0], task[:, 0]]), [str(n + 1) for n in range(len(task))])
    key(ax, entries, f"agents that {front.learner} trained, with 95% intervals")
    return ax
