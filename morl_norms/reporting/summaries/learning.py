"""Evaluations, trainings, sweeps and the evidence of samples in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from morl_norms.reporting.layout import Block, Cell, Table, several, shown

if TYPE_CHECKING:
    from morl_norms.learners.training import Training
    from morl_norms.learning.policies.evaluation import Evaluation
    from morl_norms.learning.samples.estimate import Evidence
    from morl_norms.sweeps.table import Sweep
    from morl_norms.tradeoffs.deep.idling import Idling

_SHOWN = 40
_STOPPED = {
    "finished": "when nothing was left to learn",
    "failed": "at an error",
    "budget": "when its steps ran out",
    "interrupted": "when it was interrupted",
    "saved": "all of them from earlier experience",
}


def proviso(evidence: Evidence | None) -> str:
    """What a headline must add to a claim that rests on this evidence."""
    if evidence is None or evidence.enough:
        return ""
    missed = f"an outcome with a chance of up to {100 * evidence.unseen:.3g}% may have been missed"
    return f", among the actions that were tried; {missed}" if evidence.untried else f", though {missed}"


def of_evidence(evidence: Evidence) -> str:
    new = "" if evidence.new_steps == evidence.steps else f" ({evidence.new_steps:,} of them new)"
    text = (
        f"Evidence: {evidence.steps:,} steps{new} in {evidence.episodes:,} episodes, over "
        f"{evidence.states:,} states. "
    )
    if evidence.untried:
        text += (
            f"Of their {evidence.actions:,} actions, {evidence.untried:,} were never tried, so the result "
            "says nothing of those or of what lies behind them; a larger --steps would. "
        )
    else:
        text += (
            f"All their {evidence.actions:,} actions were tried ({evidence.tried_once:,} of them only once). "
        )
    text += (
        f"{evidence.stochastic:,} had several outcomes."
        if evidence.stochastic
        else "No action had two outcomes."
    )
    remarks = {
        f"An outcome with a chance below {100 * evidence.unseen:.2g}% may have been missed.": 0
        < evidence.unseen
        < 1,
        f"{evidence.check_steps:,} more steps checked the saved ones.": evidence.check_steps,
        f"{evidence.out_of_reach:,} states were only entered as time ran out.": evidence.out_of_reach,
        f"States hide something that matters: {evidence.hidden}.": evidence.hidden,
        f"Fresh episodes contradict the experience: {evidence.refuted}.": evidence.refuted,
    }
    return " ".join([text, *(remark for remark, applies in remarks.items() if applies)])


def figures(result: Evaluation) -> Iterator[Block]:
    lines: dict[str, Any] = {"task value": (result.task, (result.intervals or {}).get("task"), None)}
    kinds = [("violations", result.violations, result.intervals)]
    if result.guarantee == "discounted":
        kinds.append(("discounted violations", result.discounted or {}, result.discounted_intervals))
    for kind, means, intervals in kinds:
        budgets = (result.at_most or {}) if kind == kinds[-1][0] else {}
        for name, mean in means.items():
            lines[f"{kind} of {name}"] = mean, (intervals or {}).get(name), budgets.get(name)
    for name, mean in (result.by_norm or {}).items():
        lines[f"violations of {name} alone"] = mean, (result.by_norm_intervals or {}).get(name), None
    rows: list[list[Cell]] = []
    for title, (mean, interval, budget) in lines.items():
        reach = interval and max(interval[1] - mean, mean - interval[0])
        row = [shown(each, reach).partition(" ±")[0] for each in (mean, *(interval or ()))]
        rows.append([title, *row, budget] if result.at_most else [title, *row])
    header = ["objective", *(["mean", "95% interval from", "to"] if result.episodes else ["expected"])]
    if result.episodes:
        yield f"Estimated from {result.episodes:,} fresh episodes:"
    else:
        yield "Evaluated exactly, on the model:" if result.exact else "Estimated from its own experience:"
    yield Table([*header, "budget"] if result.at_most else header, rows)


def of_evaluation(result: Evaluation) -> Iterator[Block]:
    yield from (*figures(result), *result.notes)


def what_it_keeps(result: Evaluation) -> str:
    """What an evaluation shows of a deep learner's agent in which no fault was found."""
    kept = ["does clearly better than doing nothing"]
    if result.at_most:
        kept.append("keeps its budgets" + ("" if result.exact else " by the 95% bound"))
    others = [name for name in result.violations if name not in (result.at_most or {})]
    if clean := ", ".join(name for name in others if not result.violations[name]):
        seen = f"violated {clean} in none of {result.episodes or 0:,} fresh episodes"
        kept.append(f"never violates {clean}" if result.exact else seen)
    kept += [f"has {count:.3g} violations of {name}" for name in others if (count := result.violations[name])]
    return ", and ".join(kept)


def of_idling(idling: Idling | None) -> str:
    if idling is None:
        return ""
    earns, prize = shown(idling.task, idling.interval[1] - idling.task), idling.prize
    apart = f", apart from {prize:.3g} for completing the task" if prize else ""
    return f"Doing nothing ({idling.controller}) earns {earns}{apart}."


def of_training(result: Training) -> Iterator[Block]:
    weights = ", ".join(f"{name} = {shown(weight)}" for name, weight in (result.weights or {}).items())
    learner = f"The {result.learner} learner ({weights})" if weights else f"The {result.learner} learner"
    yield f"{learner} stopped after {result.steps:,} steps, {_STOPPED[result.stopped]}."
    if result.while_learning:
        counts = ", ".join(f"{name} {count:,.10g}" for name, count in result.while_learning.items())
        yield f"Violations while learning: {counts}."
    if result.idling:
        held = f"Its agent {what_it_keeps(result.evaluation)}." if result.ok else "Its agent falls short."
        yield f"{held} {of_idling(result.idling)}"
    yield from (*figures(result.evaluation), *result.notes)
    if result.evidence:
        yield of_evidence(result.evidence)
    if result.out:
        yield f"Wrote {result.out}."


def of_sweep(result: Sweep) -> list[Block]:
    def varies(column: str) -> bool:
        return len({row[column] for row in result.rows}) > 1

    header = [
        column
        for column in result.columns
        if column in ("seed", "task")
        or column.startswith("violations of ")
        or (
            (column in ("order", "agent", "within budgets") or column.startswith("weight of "))
            and varies(column)
        )
    ]
    blocks: list[Block] = [
        f"{several(result.runs, 'run')}: {result.runs - result.reused - result.failed:,} new, "
        f"{result.reused:,} finished earlier, {result.failed:,} failed.",
        Table(header, [[row[column] for column in header] for row in result.rows[:_SHOWN]]),
    ]
    if len(result.rows) > _SHOWN:
        blocks.append(f"The whole table has {len(result.rows):,} rows.")
    if any(row["exact"] is False for row in result.rows):
        given = ", for each agent given the others' policies" if "agent" in result.columns else ""
        blocks.append(f"Values are estimated from fresh episodes{given}. The whole table has intervals.")
    errors = dict.fromkeys(row["error"] for row in result.rows if row["error"])
    blocks += [f"Failed: {error}" for error in list(errors)[:3]]
    kept = [f"Finished runs are kept in {result.folder}."] if result.folder else []
    written = [f"Wrote {result.out}."] if result.out else []
    return [*blocks, *([" ".join(written + kept)] if written or kept else [])]
