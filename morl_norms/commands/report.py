"""One page, and the figures, on a whole problem."""

from pathlib import Path

from morl_norms.commands.arguments import configured
from morl_norms.commands.weights import weights
from morl_norms.errors import InputError
from morl_norms.files import PathLike, check_writable, replacing
from morl_norms.learning.gathering import Source
from morl_norms.problem import Problem
from morl_norms.reporting.formats import check_plot
from morl_norms.reporting.page import page
from morl_norms.reporting.report import Findings, Report
from morl_norms.tradeoffs.conflicts.search import plan_conflicts
from morl_norms.tradeoffs.fronts.space import WeightSpace


def report(
    problem: Problem,
    out: PathLike | None = None,
    *,
    plot: PathLike | None = None,
    guarantee: str | None = None,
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
    problem = configured(problem, guarantee=guarantee, margin=margin)
    if out is not None and not str(out).lower().endswith((".html", ".htm")):
        raise InputError(f"the report's file must end in .html, got {str(out)!r}")
    check_plot(plot)
    check_writable(out)
    space = WeightSpace(
        problem, weights(problem, method=method, steps=steps, seed=seed, experience=experience)
    )
    findings = Findings(space, plan_conflicts(space.estimate))
    html = page(findings)
    if out is not None:
        with replacing(out) as draft:
            draft.write_text(html, encoding="utf-8", newline="\n")
    figures = [] if plot is None else findings.save_figures(plot)
    return Report(findings, html, None if out is None else Path(out), figures)
