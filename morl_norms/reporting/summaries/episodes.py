"""Planned and logged episodes in words."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from morl_norms.reporting.layout import Block, Cell, Table, several, shown

if TYPE_CHECKING:
    from morl_norms.logs.audit import Audit
    from morl_norms.logs.findings import Finding
    from morl_norms.product.episode import Episode

_ROWS, _MOST_ROWS = 40, 200


def of_episode(run: Episode, marked: int | None = None) -> list[Block]:
    """The steps as a table, with an arrow at step ``marked``. A long one skips uneventful stretches."""
    shown_steps = list(range(len(run.steps)))
    if len(run.steps) > _ROWS:
        offences = [number for number, step in enumerate(run.steps) if step.violated][: _ROWS // 5]
        anchors = np.array([0, len(run.steps) - 1, marked or 0, *offences])
        shown_steps = [number for number in shown_steps if np.abs(anchors - number).min() <= 2]
    rows: list[Sequence[Cell]] = []
    for number, before in zip(shown_steps, [-1, *shown_steps], strict=False):
        step = run.steps[number]
        if number > before + 1:
            rows.append(["…", "", "", "", "", ""])
        broken = [name if count == 1 else f"{name} ×{shown(count)}" for name, count in step.violated.items()]
        rows.append([
            f"{'> ' if number == marked else ''}{number + 1}",
            step.state,
            ", ".join(step.labels),
            ", ".join([step.action, *step.events]),
            step.reward if isinstance(step.reward, float) else ", ".join(map(shown, step.reward)),
            ", ".join(broken + [f"({name} excused)" for name in step.excused]),
        ])  # fmt: skip
    last = run.steps[-1]
    place = last.next_state + (f" ({', '.join(last.next_labels)})" if last.next_labels else "")
    closing = f"The episode ends in {place}." if last.terminated else f"From {place} the episode never ends."
    if run.typical:
        closing += " Chance plays a part, and this is a typical episode."
    elif run.chance < 1:
        closing += f" These outcomes have a chance of {run.chance:.3g}."
    return [Table(["step", "state", "labels", "action", "reward", "violates"], rows), closing]


def in_brief(run: Episode, most: int = 40) -> str:
    """An episode's actions on one line, with its violations in brackets."""
    steps = [step.action + (f" [{', '.join(step.violated)}]" if step.violated else "") for step in run.steps]
    words = [text + (f" ×{count}" if (count := len(list(same))) > 1 else "") for text, same in groupby(steps)]
    if len(words) > most:
        words[most // 2 : -most // 2] = ["…"]
    return ", ".join(words) + ("." if run.steps[-1].terminated else ", and on for ever.")


def of_audit(result: Audit) -> list[Block]:
    episodes = result.tables.episodes
    _, firsts, numbers = np.unique(result.tables.endings, return_index=True, return_counts=True)
    endings = sorted(zip(firsts.tolist(), numbers.tolist(), strict=True))
    marks = ", ".join(f"{number:,} {result.episodes[first].ending}" for first, number in endings)
    headline = (
        f"{several(len(result.findings), 'violation') if result.findings else 'No violation'} in "
        f"{several(len(result.episodes), 'episode')} ({marks}) "
        f"of {several(int(episodes['steps'].sum()), 'step')} in all."
    )
    if result.at_most and result.ok:
        headline += " The budgets are shown to hold."
    totals: list[list[Cell]] = [
        [
            name,
            total,
            int((episodes["violations"][:, norm] > 0).sum()),
            float(episodes["excused"][:, norm].sum()),
            int(result.tables.pending[:, norm].sum()),
        ]
        for norm, (name, total) in enumerate(result.violations.items())
    ]
    blocks: list[Block] = [headline]
    if result.findings:
        rows = list(map(_row, result.findings[:_MOST_ROWS]))
        blocks.append(Table(["episode", "step", "in the log", "violates", "letter"], rows))
    if len(result.findings) > _MOST_ROWS:
        blocks.append(f"… and {len(result.findings) - _MOST_ROWS:,} more, which --json lists.")
    blocks.append(Table(["norm", "count", "in episodes", "excused", "left pending"], totals))
    if result.at_most:
        judged: list[list[Cell]] = [
            [name, *result.intervals[name], most] for name, most in result.at_most.items()
        ]
        blocks.append(Table(["in an episode", "95% interval from", "to", "budget"], judged))
    return [*blocks, *result.notes]


def _row(found: Finding) -> list[Cell]:
    letter = ", ".join(found.letter)
    if found.final_labels is not None:
        ending = f"ends in {', '.join(found.final_labels)}" if found.final_labels else "ends"
        letter = f"{letter}; {ending}" if letter else ending
    size = "" if found.count == 1 else f" ×{shown(found.count)}"
    return [str(found.episode), found.step, found.place, found.norm + size, letter]
