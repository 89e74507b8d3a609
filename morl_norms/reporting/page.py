"""The report as one HTML page, which loads nothing and runs no script but its own."""

import math
from base64 import b64encode
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from morl_norms.planning.accuracy import CLEARLY
from morl_norms.product.episode import Episode
from morl_norms.reporting import plots
from morl_norms.reporting.layout import Table
from morl_norms.reporting.markup import blocks, element, folded, narrow_forms, side_by_side, text
from morl_norms.reporting.opening import opening
from morl_norms.reporting.pictures import Picture, picture, pictures
from morl_norms.reporting.report import Findings
from morl_norms.reporting.sliders import sliders
from morl_norms.reporting.summaries import tradeoffs
from morl_norms.reporting.summaries.episodes import in_brief
from morl_norms.reporting.summaries.weights import cost, counts

_MOST_THRESHOLDS = 6
_MOST_DILEMMAS = 8
_MOST_OPEN_ROWS = 12


def page(findings: Findings) -> str:
    space, problem = findings.space, findings.space.problem
    sections = {"Norms": _norms(findings), "Weights": _weights(findings)}
    if space.front.ok:
        sections |= {"Try other weights": iter([sliders(space)]), "Episodes": _episodes(findings)}
    sections |= {"Front": _front(findings), "Conflicts": _conflicts(findings)}
    style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "sliders.js")
    )
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    title = f"Norms and penalties: {problem.name}"
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("meta", http_equiv="Content-Security-Policy", content=policy),
        text("title", title),
        element("style", style, narrow_forms()),
    )
    body = element(
        "body",
        element("header", text("h1", title), *opening(space.weights, findings.conflicts)),
        element("nav", *(text("a", name, href=f"#{name.split()[0].lower()}") + " " for name in sections)),
        *(
            element("section", text("h2", name), *parts, id=name.split()[0].lower())
            for name, parts in sections.items()
        ),
        element("footer", text("p", f"Made by morl-norms {version('morl-norms')}.")),
        element("script", script) if space.front.ok else "",
    )
    return f"<!DOCTYPE html>\n{element('html', head, body, lang='en')}\n"


def _norms(findings: Findings) -> Iterator[str]:
    problem = findings.space.problem
    book, spec = problem.rulebook, problem.env.spec
    priority = {name: f"{rank}. " for rank, names in enumerate(book.members.values(), 1) for name in names}
    yield text(
        "p",
        (f"The environment is {spec.id}. " if spec else "") + "Norms are numbered by priority.",
    )
    for norm in sorted(book.norms, key=lambda norm: float(priority.get(norm.name, "inf"))):
        yield text("h3", priority.get(norm.name, "At a fixed price: ") + norm.name)
        yield element(
            "p", text("span", norm.in_words), "<br>What violates it: ", text("code", norm.specification)
        )
        monitor = book.monitors[norm.name]
        diagram = picture(partial(plots.plot_monitor, monitor), f"The states and transitions of {norm.name}")
        yield folded("Its monitor", diagram, blocks([monitor.table()]))
    if book.permissions:
        yield text("h3", "Permissions") + blocks([permission.in_words for permission in book.permissions])


def _weights(findings: Findings) -> Iterator[str]:
    space = findings.space
    yield blocks(part for part in space.weights.summary()[1:] if part not in space.weights.notes)
    if space.front.ok:
        names = [space.problem.objectives[norm] for norm in space.leading(_MOST_THRESHOLDS)]
        thresholds = (
            Picture(
                partial(plots.plot_threshold, space, norm=name), f"Violations against the weight of {name}"
            )
            for name in names
        )
        yield side_by_side(*pictures(thresholds))


def _compared(findings: Findings, episodes: dict[str, Episode]) -> str:
    """Their pictures side by side, and under those their steps, which need the page's whole width."""
    env = findings.space.problem.env
    drawn = pictures(
        Picture(partial(plots.plot_episode, run, env), in_brief(run)) for run in episodes.values()
    )
    panels = (text("h3", title) + each for title, each in zip(episodes, drawn, strict=True))
    steps = (folded(f"{title}, step by step", blocks(run.summary())) for title, run in episodes.items())
    return side_by_side(*panels) + "".join(steps)


def _episodes(findings: Findings) -> Iterator[str]:
    if any(run.among for run in findings.episodes.values()):
        yield text(
            "p", "Chance plays a part, so each episode is one of many. Its picture says how it was chosen."
        )
    yield _compared(findings, findings.episodes)


def _front(findings: Findings) -> Iterator[str]:
    front = findings.space.front
    if front.ok:
        yield picture(partial(plots.plot_front, front), "The best trade-offs between the task and the norms")
    for part in front.summary():
        if isinstance(part, Table) and len(part.rows) > _MOST_OPEN_ROWS:
            yield folded(f"Table of {len(part.rows)} points", blocks([part]))
        else:
            yield blocks([part])


def _alike(one: dict[str, float], other: dict[str, float]) -> bool:
    return all(math.isclose(count, other[name], rel_tol=CLEARLY) for name, count in one.items())


def _conflicts(findings: Findings) -> Iterator[str]:
    found = findings.conflicts
    yield blocks(tradeoffs.findings(found))
    for names, dilemmas in zip(found.conflicts, found.dilemmas[:_MOST_DILEMMAS], strict=False):
        episodes = _compared(findings, {tradeoffs.title(each, found): each.episode for each in dilemmas})
        yield folded(f"The dilemma of {' and '.join(names)}", episodes)
    if not found.groups:
        yield blocks(found.notes)
        return
    weights = findings.space.weights
    agent, free = weights.agent, weights.unconstrained
    weighted = cost(agent, free) if weights.ok and agent and free else None
    yield text("h3", "Priority orders") + blocks(tradeoffs.outcomes(found, weighted))
    if weighted and agent and not _alike(agent.violations, found.groups[0].violations):
        counted = ", ".join(f"{name} ({count})" for name, count in counts(agent).items())
        yield text("p", f"The agent under the weights has other violations than its row's policy: {counted}.")
    if found.conflicts:
        yield picture(partial(plots.plot_orders, found), "Each norm's violations under the priority orders")
