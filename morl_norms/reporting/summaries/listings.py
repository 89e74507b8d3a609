"""Monitors, examples, reports and the answers for many agents in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from morl_norms.reporting.layout import Block, Table, several

if TYPE_CHECKING:
    from morl_norms.commands.examples import Examples
    from morl_norms.multiagent.results import PerAgent
    from morl_norms.norms.overview import Overview
    from morl_norms.reporting.report import Report


def of_overview(result: Overview) -> list[Block]:
    blocks: list[Block] = []
    for name, monitor in result.monitors.items():
        norm = result.norms.get(name)
        lines = [f"{name}: {norm.in_words if norm else 'The reward machine that pays for the task.'}"]
        if norm and norm.kind != "machine":
            lines.append(f"Violation: {norm.specification}")
        blocks += ["\n".join(lines), monitor.table(result.max_states)]
    return blocks


def of_examples(result: Examples) -> list[Block]:
    if result.copied:
        return [f"Wrote {', '.join(map(str, result.copied))}."]
    blocks: list[Block] = []
    for title, names in result.groups.items():
        blocks += [f"{title}:", Table(["example", "what it shows"], [(n, result.examples[n]) for n in names])]
    first = next(iter(result.examples))
    return [
        *blocks,
        f"Start with `morl-norms weights {first}`. To copy an example out and edit it, run "
        "`morl-norms examples NAME`.",
    ]


def of_report(result: Report) -> Iterator[Block]:
    yield result.findings.space.weights.summary()[0]
    if files := [*filter(None, [result.out]), *result.figures]:
        yield f"Wrote {', '.join(map(str, files))}."


def of_agents(result: PerAgent[Any]) -> Iterator[Block]:
    if rounds := result.shared.get("rounds"):
        settled = (
            "The last changed no policy." if result.stopped == "finished" else "Policies were still changing."
        )
        yield (
            f"{len(result.agents)} agents took {result.steps:,} steps, in {several(rounds, 'round')}. "
            f"{settled}"
        )
    for agent, own in result.agents.items():
        yield from (f"For {agent}, given the other agents' policies:", *own.summary())
    if "status" in result.shared and "safe" not in result.shared:
        rows = [
            [str(agent), ", ".join((own.printed or {}).values()) or own.status]
            for agent, own in result.agents.items()
        ]
        yield Table(["agent", "weights"], rows)
    yield (
        "Each agent's figures are estimates given the other agents' policies, and need not hold if any "
        "changes."
    )
    if out := result.shared.get("out"):
        yield f"Wrote {out}."
