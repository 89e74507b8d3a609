"""One possible episode of a policy, step by step."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.model import END, Indices, Mask, Model
from morl_norms.product.planned import Product, Step
from morl_norms.summary import Block, Cell, Result, Table, plain, shown

_ROWS = 40


@dataclass(frozen=True, repr=False)
class Episode(Result):
    steps: tuple[Step, ...]
    chance: float
    """The chance of these outcomes, given these actions."""

    def summary(self, marked: int | None = None) -> list[Block]:
        """The steps as a table, with an arrow at step ``marked``. A long one skips uneventful stretches."""
        shown_steps = list(range(len(self.steps)))
        if len(self.steps) > _ROWS:
            offences = [number for number, step in enumerate(self.steps) if step.violated][: _ROWS // 5]
            anchors = np.array([0, len(self.steps) - 1, marked or 0, *offences])
            shown_steps = [number for number in shown_steps if np.abs(anchors - number).min() <= 2]
        rows: list[Sequence[Cell]] = []
        for number, before in zip(shown_steps, [-1, *shown_steps], strict=False):
            step = self.steps[number]
            if number > before + 1:
                rows.append(["…", "", "", "", "", ""])
            broken = [
                name if count == 1 else f"{name} ×{shown(count)}" for name, count in step.violated.items()
            ]
            rows.append([
                f"{'> ' if number == marked else ''}{number + 1}",
                step.state,
                ", ".join(step.labels),
                ", ".join([step.action, *step.events]),
                step.reward if isinstance(step.reward, float) else ", ".join(map(shown, step.reward)),
                ", ".join(broken + [f"({name} excused)" for name in step.excused]),
            ])  # fmt: skip
        last = self.steps[-1]
        place = last.next_state + (f" ({', '.join(last.next_labels)})" if last.next_labels else "")
        closing = (
            f"The episode ends in {place}." if last.terminated else f"From {place} the episode never ends."
        )
        if self.chance < 1:
            closing += f" These outcomes have a chance of {self.chance:.3g}."
        return [Table(["step", "state", "labels", "action", "reward", "violates"], rows), closing]

    def to_dict(self) -> dict[str, Any]:
        return plain({"steps": [asdict(step) for step in self.steps], "chance": self.chance})


def episode(product: Product, policy: Indices, opening: Sequence[int] = ()) -> Episode:
    """The outcomes in ``opening``, then the policy's shortest way to the end, or once round its loop."""
    model, outcomes = product.model, list(opening)
    state = int(model.successor[outcomes[-1]] if outcomes else model.start.argmax())
    if state != END:
        outcomes += way_to(model, policy, state, model.successor == END) or _lap(model, policy, state)
    return Episode(tuple(map(product.step, outcomes)), float(model.probability[outcomes].prod()))


def way_to(model: Model, policy: Indices, state: int, wanted: Mask) -> list[int]:
    """The policy's shortest run of outcomes from ``state`` that closes with a wanted one; empty if none."""
    made = model.only(policy)
    reached = graph.reach(model, made, np.array([state], np.int32))
    choice = reached.first(made & model.any_outcome(wanted))
    if choice is None:
        return []
    return [*reached.way_to(model.owner[choice]), _likeliest(model, choice, wanted)]


def _lap(model: Model, policy: Indices, state: int) -> list[int]:
    lap: dict[int, int] = {}
    anything = np.ones(len(model.successor), np.bool_)
    while state not in lap:
        lap[state] = _likeliest(model, policy[state], anything)
        state = int(model.successor[lap[state]])
    return list(lap.values())


def _likeliest(model: Model, choice: int, wanted: Mask) -> int:
    outcomes = slice(*model.first_outcome[choice : choice + 2])
    return int(outcomes.start + (model.probability[outcomes] * wanted[outcomes]).argmax())
