"""Problems around small models, so that whole commands can be checked against enumeration."""

from dataclasses import replace

import numpy as np

from morl_norms import Norm, Problem
from morl_norms.planning.model import END
from morl_norms.sources.outcomes import table_from_outcomes
from tests.models import model_of, random_model

AWKWARD_NAMES = [
    "never_leave_the_marked_corridor_while_carrying_hazardous_goods_after_sundown_or_before_dawn",
    "</script><b>x</b><!--",
    r"=costs $5 or $\frac{",
    "_é\"'&amp;",
]


def problem_of(model, discount=0.9, names=None, **keywords):
    """Each of the model's counts, which must be 0 or 1, becomes an event that one norm forbids."""
    names = names or [f"n{norm}" for norm in range(model.n_norms)]
    choice = np.repeat(model.choices, np.diff(model.first_outcome))
    table = table_from_outcomes(
        state=model.owner[choice],
        action=model.action[choice],
        next_state=np.where(model.successor == END, model.n_states, model.successor),
        probability=model.probability,
        reward=model.task,
        terminated=model.successor == END,
        start=np.append(model.start, 0.0),
        events={f"e{norm}": model.charges[model.charge, norm] > 0 for norm in range(model.n_norms)},
    )
    norms = [Norm(name, forbid=f"e{norm}") for norm, name in enumerate(names)]
    return Problem(None, norms, discount, model=table, **keywords)


def random_problem(seed, *, stochastic, cyclic, most_norms=3, **keywords):
    """Now and then with a norm that never fires, or with two that are the same."""
    rng = np.random.default_rng([seed, stochastic, cyclic])
    model = random_model(rng, stochastic=stochastic, cyclic=cyclic, n_norms=rng.integers(1, most_norms + 1))
    if (quirk := rng.integers(5)) < 2 and model.n_norms < most_norms:
        model = replace(model, charges=np.column_stack([model.charges, quirk * model.charges[:, 0]]))
    discount = rng.choice([0.5, 0.9, 1.0] if model.always_ends else [0.5, 0.9])
    return problem_of(model, discount, **keywords)


def gates(*each, n_norms=15, **keywords):
    """One gate after another. A gate lists its ways through, each with the norms that it breaks."""
    after = [*range(1, len(each)), END]
    states = [
        [[(1.0, onward, len(broken), *np.isin(range(n_norms), broken))] for broken in gate]
        for onward, gate in zip(after, each, strict=True)
    ]
    return problem_of(model_of(states), **keywords)
