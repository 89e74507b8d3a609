"""The report as one HTML page, which loads nothing and runs no script but its own."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from morl_norms.product.episode import Episode
from morl_norms.reporting import plots
from morl_norms.reporting.layout import as_html
from morl_norms.reporting.markup import element, folded, picture, side_by_side, text
from morl_norms.reporting.report import Findings
from morl_norms.reporting.sliders import sliders
from morl_norms.reporting.summaries import tradeoffs
from morl_norms.reporting.summaries.episodes import in_brief

_MOST_THRESHOLDS = 6
_MOST_DILEMMAS = 8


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
        element("style", style),
    )
    tone = {"guaranteed": "safe", "bounded": "safe", "impossible": "unsafe"}.get(
        space.weights.status, "unsettled"
    )
    if "gives_up" in space.weights.codes:
        tone = "unsettled"
    body = element(
        "body",
        text("h1", title),
        element("nav", *(text("a", name, href=f"#{name.split()[0].lower()}") + " " for name in sections)),
        text("p", str(space.weights.summary()[0]), class_=f"headline {tone}"),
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
        diagram = picture(plots.plot_monitor(monitor), f"The states and transitions of {norm.name}")
        yield folded("Its monitor", diagram, as_html([monitor.table()]))
    if book.permissions:
        yield text("h3", "Permissions") + as_html([permission.in_words for permission in book.permissions])


def _weights(findings: Findings) -> Iterator[str]:
    space = findings.space
    yield as_html(space.weights.summary()[1:])
    if space.front.ok:
        names = [space.problem.objectives[norm] for norm in space.leading(_MOST_THRESHOLDS)]
        yield side_by_side(
            *(
                picture(plots.plot_threshold(space, norm=name), f"Violations against the weight of {name}")
                for name in names
            )
        )


def _episode(findings: Findings, title: str, run: Episode) -> str:
    drawn = picture(plots.plot_episode(run, findings.space.problem.env), in_brief(run))
    return text("h3", title) + drawn + folded("Step by step", as_html(run.summary()))


def _episodes(findings: Findings) -> Iterator[str]:
    yield side_by_side(*(_episode(findings, title, run) for title, run in findings.episodes.items()))
    if any(run.chance < 1 for run in findings.episodes.values()):
        yield text("p", "Chance plays a part, so each is only one of the agent's shortest episodes.")


def _front(findings: Findings) -> Iterator[str]:
    front = findings.space.front
    if front.ok:
        yield picture(plots.plot_front(front), "The best trade-offs between the task and the norms")
    yield as_html(front.summary())


def _conflicts(findings: Findings) -> Iterator[str]:
    found = findings.conflicts
    yield as_html(list(tradeoffs.findings(found)))
    for names, dilemmas in zip(found.conflicts, found.dilemmas[:_MOST_DILEMMAS], strict=False):
        episodes = side_by_side(
            *(_episode(findings, tradeoffs.title(each, found), each.episode) for each in dilemmas)
        )
        yield folded(f"The dilemma of {' and '.join(names)}", episodes)
    yield text("h3", "Priority orders") + as_html(list(tradeoffs.outcomes(found)))
    if found.conflicts:
        yield picture(plots.plot_orders(found), "Each norm's violations under the priority orders")
