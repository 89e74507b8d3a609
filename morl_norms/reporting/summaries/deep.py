"""What a deep learner's results say."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from morl_norms.reporting.layout import Block, Table, shown
from morl_norms.reporting.summaries.learning import figures, of_idling, what_it_keeps

if TYPE_CHECKING:
    from morl_norms.tradeoffs.deep.front import LearnedFront, LearnedPoint
    from morl_norms.tradeoffs.deep.result import DeepVerdict, DeepWeights


def _evidence(result: DeepWeights | DeepVerdict) -> Iterator[Block]:
    yield from result.notes
    yield from figures(result.fresh)
    yield f"Training took {result.steps:,} steps. {of_idling(result.idling)}".strip()


def of_weights(result: DeepWeights) -> Iterator[Block]:
    if result.ok:
        yield (
            f"Estimated from samples, not guaranteed: {result.learner} trained an agent that "
            f"{what_it_keeps(result.fresh)}. The weights changed as it learned, and these are its last. "
            "Whether they do for a new agent from the start, `verify --learner` tells."
        )
    elif result.idling is None:
        yield "Undecided: the run ended early, so its agent was not judged."
    else:
        yield f"Undecided: the best agent that {result.learner} trained falls short."
    closest = {name: f"{weight:.4g}" for name, weight in (result.closest or {}).items()} or None
    yield from Table.by_norm({"weight": result.printed, "its last weight": closest})
    yield from _evidence(result)


def of_verdict(result: DeepVerdict) -> Iterator[Block]:
    agent = f"the agent that {result.learner} trained under these weights"
    if result.safe:
        yield f"Yes, from samples: {agent} {what_it_keeps(result.fresh)}. Another seed may differ."
    else:
        yield (
            f"Undecided: too little is known of {agent}."
            if result.safe is None
            else f"No: {agent} falls short."
        )
    yield from Table.by_norm({"weight": result.weights})
    yield from _evidence(result)


def of_front(front: LearnedFront) -> Iterator[Block]:
    def cell(point: LearnedPoint, name: str, mean: float) -> str:
        low, high = point.intervals[name]
        mean_, low_, high_ = (shown(each, high - mean).partition(" ±")[0] for each in (mean, low, high))
        return f"{mean_} ({low_} to {high_})"

    def listed(numbers: dict[str, float]) -> str:
        return ", ".join(f"{number:.3g}" for number in numbers.values())

    points = front.points
    yield (
        f"Estimated from samples: {front.learner} trained {len(front.agents)} agents in {front.steps:,} "
        f"steps, and no other beats {len(points)} of them. Better ones may exist. Violations are those of "
        f"an episode, and in brackets are 95% intervals from {front.episodes:,} fresh episodes."
    )
    yield Table(
        ["agent", "task value", *front.norms, "trained towards", "last weights", "on the front"],
        [
            [
                number,
                *(cell(point, *entry) for entry in {"task": point.task, **point.violations}.items()),
                f"at most {listed(point.at_most)}" if point.at_most else "the task alone",
                listed(point.weights),
                "yes" if point in points else "",
            ]
            for number, point in enumerate(front.agents, 1)
        ],
    )
    yield from front.notes
