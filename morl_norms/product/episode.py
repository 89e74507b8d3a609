"""One possible episode of a policy, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.model import END, Indices, Mask, Model
from morl_norms.product.planned import Product, Step
from morl_norms.result import Result


@dataclass(frozen=True, repr=False)
class Episode(Result):
    """One possible episode of a policy. It prints as a table of steps."""

    steps: tuple[Step, ...]
    """The steps, in order."""
    chance: float
    """The chance of these outcomes, given these actions."""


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
