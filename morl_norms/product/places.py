"""Whether a violation belongs to the state that a step leaves or to the one that it reaches.

A step's letter has the labels of the state that it leaves, the action, and the events on the way. A count
that those labels and the action bring about by themselves belongs where the step begins. Any other belongs
where it arrives: that of an event or a cost, of a norm that reads only events, or of a final letter.
"""

import numpy as np

from morl_norms.planning.model import Floats
from morl_norms.product.planned import Product


def base_outcomes(product: Product, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The state of the product in which each outcome begins, and the table's outcome that it stands for."""
    model, table = product.model, product.table
    states = model.owner[np.searchsorted(model.first_outcome, outcomes, "right") - 1]
    among_its_state = outcomes - model.first_outcome[model.first_choice[states]]
    return states, table.first_outcome[table.first_choice[product.base_state[states]]] + among_its_state


def counts_by_place(product: Product, outcomes: np.ndarray) -> tuple[Floats, Floats]:
    """Each outcome's counts, with a column for each norm: where it begins, and where it arrives."""
    table, book = product.table, product.reader.rulebook
    counts = product.effects[product.model.charge[outcomes], : len(book.names)]
    at_start = np.zeros_like(counts)
    if len(counting := np.flatnonzero(counts.any(axis=1))):
        states, bases = base_outcomes(product, outcomes[counting])
        labels, events = list(table.labels), list(table.events)
        # Few of the steps differ in what the monitors read.
        readings, kinds = np.unique(
            np.column_stack([
                product.joint[states],
                table.outcome_actions()[bases],
                *(holds[product.base_state[states]] for holds in table.labels.values()),
                *(holds[bases] for holds in table.events.values()),
            ]),
            axis=0,
            return_inverse=True,
        )  # fmt: skip
        by_themselves, free = [], dict.fromkeys(book.costs, 0.0)
        for joint, action, *holds in readings.tolist():
            letter = [name for name, held in zip([*labels, *events], holds, strict=True) if held]
            letter += table.action_names[action : action + 1]
            monitors = product.joint_states[joint].tolist()
            eventless = book.step(monitors, [name for name in letter if name not in events], free)
            by_themselves.append(np.minimum(book.step(monitors, letter, free).counts, eventless.counts))
        at_start[counting] = np.minimum(counts[counting], np.array(by_themselves)[kinds])
        only_events = [set(book.monitors[name].atoms) <= {*events, "start"} for name in book.names]
        at_start[:, only_events] = 0.0
    return at_start, counts - at_start
