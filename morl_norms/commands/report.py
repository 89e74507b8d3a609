"""One page, and the figures, on a whole problem."""

import glob
import os
from collections.abc import Mapping
from pathlib import Path

from morl_norms.commands.arguments import configured, of_one_agent
from morl_norms.commands.outputs import check_outputs
from morl_norms.errors import InputError
from morl_norms.files import PathLike, replacing
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.learning.samples.gathering import Sampling, Source
from morl_norms.problem import Problem
from morl_norms.reporting.formats import picture_format
from morl_norms.reporting.page import page
from morl_norms.reporting.report import Findings, Report
from morl_norms.tradeoffs.answers.weights import find_weights
from morl_norms.tradeoffs.conflicts.study import plan_conflicts
from morl_norms.tradeoffs.fronts.space import WeightSpace


def _figure_files(plot: PathLike | None, experience: Source) -> dict[str, Path]:
    """The files that the figures could replace. Which figures there are is known only after the work."""
    if plot is None:
        return {}
    picture_format(plot)
    path = Path(os.path.expanduser(plot))
    pattern = f"{glob.escape(path.stem)}-*{path.suffix}"
    names = {path.with_stem(f"{path.stem}-front").name, *(file.name for file in path.parent.glob(pattern))}
    if isinstance(experience, str | os.PathLike) and Path(experience).match(pattern):
        names.add(Path(experience).name)
    return {f"the figure {name}": path.with_name(name) for name in sorted(names)}


def report(
    problem: Problem,
    out: PathLike | None = None,
    *,
    plot: PathLike | None = None,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    margin: float | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: Source = None,
) -> Report:
    """A page, which works offline, on the norms, the weights, the front and the conflicts.

    It is the result's ``html``, and is written to ``out`` if that is given. With ``plot``, such as
    ``"name.pdf"``, each figure is written too, as ``name-front.pdf`` and so on. The other keywords are as for
    ``weights``.
    """
    problem = of_one_agent(configured(problem, at_most, guarantee=guarantee, margin=margin, slack=slack))
    problem.require_one_task()
    if out is not None and not str(out).lower().endswith((".html", ".htm")):
        raise InputError(f"the report's file must end in .html, got {str(out)!r}")
    check_outputs(problem, out=out, experience=experience, **_figure_files(plot, experience))
    space = WeightSpace(problem, find_weights(problem, Sampling(method, steps, seed, experience)))
    findings = Findings(space, plan_conflicts(space.weights.estimate or Estimate(problem, problem.product)))
    html = page(findings)
    if out is not None:
        with replacing(out) as draft:
            draft.write_text(html, encoding="utf-8", newline="\n")
    figures = [] if plot is None else findings.save_figures(plot)
    return Report(findings, html, None if out is None else Path(out), figures)
