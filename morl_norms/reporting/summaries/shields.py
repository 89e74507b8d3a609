"""Shields, what they do to a controller, and exports in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from morl_norms.reporting.layout import Block, Cell, Table, shown
from morl_norms.reporting.summaries.learning import figures, of_evidence, proviso

if TYPE_CHECKING:
    from morl_norms.commands.shield import Export
    from morl_norms.learning.shields.evaluation import ShieldedEvaluation
    from morl_norms.learning.shields.shield import Shield


def _promise(shield: Shield) -> Iterator[Block]:
    counted = "violations" if shield.guarantee == "fewest" else "discounted violations"
    yield (
        f"{shield.status.capitalize()}: under the shield, any controller has at most these {counted} in an "
        f"episode, in expectation{proviso(shield.evidence)}."
    )
    rows: list[list[Cell]] = [[name, bound] for name, bound in shield.bound.items()]
    if shield.first_credit:
        rows = [[*row, shield.first_credit.get(str(row[0]))] for row in rows]
    yield Table(["norm", "at most", "credit"][: len(rows[0])], rows)


def of_shield(shield: Shield) -> Iterator[Block]:
    yield from _promise(shield)
    yield f"It knows {shield.n_states:,} states, and the task can still earn {shown(shield.task)}."
    yield from shield.notes
    if shield.evidence:
        yield of_evidence(shield.evidence)
    if shield.out:
        yield f"Wrote {shield.out}."


def of_evaluation(result: ShieldedEvaluation) -> Iterator[Block]:
    for title, evaluation in (("Without the shield.", result.unshielded), ("With the shield.", result)):
        heading, *rest = figures(evaluation)
        yield from (f"{title} {heading}", *rest, *evaluation.notes)
    yield (
        f"The shield replaced {result.intervention_rate:.1%} of the actions, {result.interventions:.3g} in "
        f"an episode, over {result.intervention_episodes:,} episodes."
    )
    yield from (*_promise(result.shield), *result.shield.notes)


def of_export(result: Export) -> list[Block]:
    return [f"Wrote {result.out}."]
