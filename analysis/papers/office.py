"""The tutorial's claim that reward machines save samples, on the four Office tasks."""

import numpy as np

from analysis import learning_counterfactual as experiment
from analysis.papers.parts import Part
from morl_norms.reporting.layout import Table
from morl_norms.reporting.plots import canvas

SWITCHES = {"with counterfactual experience": True, "without": False}


def sample_efficiency(quick: bool) -> Part:
    seeds = range(2 if quick else 20)
    names, replays = (["office-both"], [True]) if quick else (experiment.OFFICE, [True, False])
    figure = canvas.new_figure(max(5.0, 2.7 * len(names)), 0.6 + 2.6 * len(replays))
    panels = figure.subplots(len(replays), len(names), sharex=True, sharey=True, squeeze=False)
    rows, lines, agrees = [], {}, True
    for replay, row in zip(replays, panels, strict=True):
        for name, ax in zip(names, map(canvas.axes, row), strict=True):
            medians = []
            for number, (label, switch) in enumerate(SWITCHES.items()):
                needed = experiment.steps_to_optimum(
                    experiment.curves(name, seeds, counterfactual=switch, replay=replay)
                )
                share = (needed[:, None] <= experiment.CHECKPOINTS).mean(axis=0)
                lines[label] = ax.step(
                    experiment.CHECKPOINTS, share, where="post", **canvas.line_style(number)
                )[0]
                medians.append(np.median(needed))
            ax.set_xscale("log")
            ax.set_title(f"{name}, {'with' if replay else 'no'} replay", loc="left", fontsize=10)
            steps = [f"{median:,.0f}" if np.isfinite(median) else "not reached" for median in medians]
            rows.append([name, "on" if replay else "off", *steps, f"{medians[0] / medians[1]:.2f}"])
            agrees &= medians[0] < medians[1]
    figure.supxlabel("environment steps", fontsize=10)
    figure.supylabel("share of seeds with an optimal policy", fontsize=10)
    figure.legend(lines.values(), lines, loc="outside upper left", ncols=2, frameon=False)
    return Part(
        "The tutorial's sample efficiency, on Office",
        Table(["task", "replay", *SWITCHES, "ratio"], rows),
        agrees,
        {"office": figure},
        f"Median steps to an optimal policy over {len(seeds)} seeds. Published, with no figures in the text: "
        "reward machines can be more sample efficient.",
    )
