"""The most violations that any policy of some choices has.

Without a discount, a policy can stay for ever in an *end component*: a set of states with choices that never
leave it. If one of those choices can violate the norm, the count is infinite. Otherwise moving about the
component is free, so it becomes one state with only its ways out, and then every policy ends.
"""

import numpy as np
from scipy import sparse

from morl_norms.planning import graph
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import END, Floats, Indices, Mask, Model
from morl_norms.planning.solver import scalarise, solve_rewards


def most_violations(model: Model, allowed: Mask, discount: float) -> Floats:
    """For each norm, an upper bound that some policy of ``allowed`` choices reaches, but for rounding."""
    part = graph.restrict(model, allowed, from_start=True).model
    if part.n_choices == part.n_states:
        return violations(part, part.choices, discount)
    return np.array([_most(part, norm, discount) for norm in range(model.n_norms)])


def _most(model: Model, norm: int, discount: float) -> float:
    exposed = graph.distances(model, model.every_choice(), model.any_choice(model.offends(norm))) >= 0
    if not exposed[model.starts].any():
        return 0.0
    model = graph.restrict(model, exposed[model.owner], from_start=False).model
    if discount == 1 and not model.always_ends:
        inside, component = _end_components(model)
        if (inside & model.offends(norm)).any():
            return np.inf
        model = _merged(model, ~inside, component)
    _, count = scalarise(model, model.weighing(model.n_tasks + norm))
    try:
        worst = solve_rewards(model, count, count, discount)
    except Undecided:
        return np.inf
    return worst.start_value + float(model.from_start(worst.error[model.starts]))


def _end_components(model: Model) -> tuple[Mask, Indices]:
    """The choices that stay in a maximal end component, and for each state the number of its component."""
    inside, sizes = ~model.can_end, np.diff(model.first_outcome)
    source = np.repeat(model.owner, sizes)
    while True:
        edges = np.repeat(inside, sizes)
        links = (np.ones(edges.sum()), (source[edges], model.successor[edges]))
        matrix = sparse.csr_array(links, shape=(model.n_states, model.n_states))
        component = sparse.csgraph.connected_components(matrix, connection="strong")[1]
        staying = inside & ~model.any_outcome(component[source] != component[model.successor])
        if np.array_equal(staying, inside):
            return inside, component
        inside = staying


def _merged(model: Model, kept: Mask, component: Indices) -> Model:
    """The model with a state for each component, which has the ``kept`` choices of all its states."""
    choices = np.flatnonzero(kept)
    choices = choices[np.argsort(component[model.owner[choices]], kind="stable")]
    sizes = np.diff(model.first_outcome)[choices]
    first_outcome = np.append(0, sizes.cumsum()).astype(np.int32)
    outcomes = np.repeat(model.first_outcome[choices] - first_outcome[:-1], sizes) + np.arange(sizes.sum())
    return Model(
        first_choice=np.append(0, np.bincount(component[model.owner[choices]]).cumsum()).astype(np.int32),
        action=model.action[choices],
        first_outcome=first_outcome,
        successor=np.append(component, END).astype(np.int32)[model.successor[outcomes]],
        probability=model.probability[outcomes],
        task=model.task[outcomes],
        charge=model.charge[outcomes],
        charges=model.charges,
        start=np.bincount(component, model.start).astype(np.float64),
    )
