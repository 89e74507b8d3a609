"""Whether earlier experience may be used for a problem, and how that problem reads it."""

from dataclasses import replace

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning import identity
from morl_norms.learning.experience import Experience
from morl_norms.problem import Problem
from morl_norms.product.labelling import labelled


def adapted(experience: Experience, problem: Problem) -> Experience:
    """The same steps as ``problem`` reads them, with any changed labels and events worked out anew."""
    shape = experience.states.allowed.shape[1], experience.reward.shape[1]
    fits = shape == (problem.observer.n_actions, len(problem.base.reward_names))
    if not fits or experience.environment != identity.dynamics(problem):
        raise InputError(
            "the experience comes from another environment, other arguments, wrappers or code, or "
            "another state function; gather it anew"
        )
    horizon = problem.effective_horizon
    if experience.horizon and (horizon is None or horizon > experience.horizon):
        return adapted(replace(experience, horizon=horizon, truncated=0 * experience.truncated), problem)
    if experience.atoms == identity.atoms(problem):
        return experience
    observer, table = problem.observer, experience.table(problem)
    real = np.isin(table.outcome_states(), experience.state)
    own = {
        kind: {name: at for name, at in getattr(table, kind).items() if name in names}
        for kind, names in observer.reported.items()
    }
    missing = {"": "the state function has merged the observations"}
    if observer.state is None:
        table = replace(table, labels=own["labels"], events=own["events"])
        table, missing = labelled(table, observer, problem.env.observation_space)
    for reason in missing.values():
        raise InputError(f"the experience has other labels or events, and cannot be read anew: {reason}")
    return replace(
        experience,
        states=replace(experience.states, labels=table.labels),
        events={name: at[real] for name, at in table.events.items()},
        atoms=identity.atoms(problem),
    )
