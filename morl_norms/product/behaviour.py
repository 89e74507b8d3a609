"""What a policy does on the product, computed exactly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.evaluation import evaluate, expected_total, violations
from morl_norms.planning.model import END, Floats, Indices, Model
from morl_norms.product.horizons import ending_within
from morl_norms.product.planned import Product
from morl_norms.result import by_name


@dataclass(frozen=True)
class Behaviour:
    """What one agent earns and violates, in expectation."""

    task: float
    """The task's discounted value."""
    earns: bool
    """Whether it can ever get a positive task reward."""
    violations: dict[str, float]
    """The expected violations in an episode, undiscounted. They may be infinite."""
    ends: float
    """The chance that the episode ends, within the time limit if there is one."""
    pending: dict[str, float]
    """For each duty that can stay pending for ever, the chance that it does."""
    error: dict[str, Any] | None = None
    """From samples, four standard errors of ``task``, ``ends``, ``violations`` and ``by_norm``."""
    by_norm: dict[str, float] | None = None
    """Where norms share a rank, each one's own part of ``violations``."""


def behaviour(product: Product, policy: Indices, discount: float) -> Behaviour:
    """Evaluate a policy of a product whose task has one component."""
    model, rulebook = product.model, product.reader.rulebook
    values = evaluate(replace(model, charges=np.empty((len(model.charges), 0))), policy, discount)
    earns = bool(values.totals[:, 0].any())
    counts = by_name(rulebook.objectives, violations(model, policy))
    ends, pending = 1.0, {}
    if not model.always_ends:
        made = model.only(policy[values.chain.states])
        can_end = model.any_choice(made & model.can_end)
        if (graph.distances(model, made, can_end)[values.chain.states] < 0).any():
            ends = expected_total(model, policy, model.successor == END)
            for name, stands in zip(rulebook.names, product.pending().T, strict=True):
                stuck = np.append(graph.distances(model, made, can_end | ~stands) < 0, False)
                if stuck[values.chain.states].any():
                    entering = stuck[model.successor] & ~np.repeat(
                        stuck[model.owner], np.diff(model.first_outcome)
                    )
                    pending[name] = float(model.start @ stuck[:-1]) + expected_total(model, policy, entering)
    if product.time_limit and ends:
        ends = ending_within(model, policy, product.time_limit, ends)
    by_norm = own_counts(product, lambda parted: violations(parted, policy))
    return Behaviour(float(values.start[0]), earns, counts, ends, pending, by_norm=by_norm)


def own_counts(product: Product, counted: Callable[[Model], Floats]) -> dict[str, float] | None:
    """What ``counted`` makes of a model whose objectives are the norms that share a rank, if any do."""
    book = product.reader.rulebook
    if not book.sharing:
        return None
    # Rows of charges that were added to the product's own are no norm's.
    charges = np.zeros((len(product.model.charges), len(book.sharing)))
    charges[: len(product.effects)] = product.effects[:, [book.names.index(name) for name in book.sharing]]
    return by_name(book.sharing, counted(replace(product.model, charges=charges)))
