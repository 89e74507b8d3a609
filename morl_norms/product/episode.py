"""One possible episode of a policy, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.model import END, Indices, Mask, Model
from morl_norms.product.places import counts_by_place
from morl_norms.product.planned import Product, Step
from morl_norms.product.runs import Runs
from morl_norms.result import Result


@dataclass(frozen=True, repr=False)
class Episode(Result):
    """One possible episode of a policy. It prints as a table of steps."""

    steps: tuple[Step, ...]
    """The steps, in order."""
    chance: float
    """The chance of these outcomes, given these actions."""
    typical: bool = field(default=False, repr=False, compare=False)
    """Whether chance plays a part, and this is the median of many simulated episodes."""
    on_arrival: tuple[tuple[str, ...], ...] = field(default=(), repr=False, compare=False)
    """For each step, the norms that it violates only where it arrives, such as by an event."""
    among: tuple[Product, Runs] | None = field(default=None, repr=False, compare=False)
    """Where it stands for all the episodes of a policy: those, for plots of what happens in expectation."""


def episode(product: Product, policy: Indices, opening: Sequence[int] | None = None) -> Episode:
    """A typical episode of the policy, as ``Runs.typical`` defines it.

    With an ``opening``, even an empty one: those outcomes, then the policy's shortest way to the end, or once
    round its loop.
    """
    model, names, outcomes = product.model, product.reader.rulebook.names, list(opening or ())
    among = None
    if opening is None and (runs := Runs(model, policy)).stochastic:
        among, outcomes = (product, runs), runs.typical(product.effects[:, : len(names)].sum(axis=1))
    typical = bool(among and outcomes)
    state = int(model.successor[outcomes[-1]] if outcomes else model.start.argmax())
    if state != END and not typical:
        outcomes += way_to(model, policy, state, model.successor == END) or _lap(model, policy, state)
    at_start, arriving = counts_by_place(product, np.array(outcomes))
    on_arrival = tuple(tuple(compress(names, row)) for row in (arriving > 0) & (at_start == 0))
    steps, chance = tuple(map(product.step, outcomes)), float(model.probability[outcomes].prod())
    return Episode(steps, chance, typical, on_arrival, among)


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
