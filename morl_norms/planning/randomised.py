"""Randomised policies.

A lottery over deterministic policies makes each choice some expected number of times. The policy that makes
choices in those proportions makes each as often, and so has the same totals (Derman and Strauch).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from morl_norms.planning import graph
from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.model import END, Floats, Indices, Model


@dataclass(frozen=True, eq=False)
class Randomised:
    """At the start of each episode it draws one of some plans. Most have only one, and so need no memory."""

    plans: Floats
    """For each plan, the chance of each choice in its state."""
    shares: Floats

    def on(self, model: Model, figure: Callable[[Model, Indices], Floats]) -> Floats:
        """The expectation of a ``figure`` of a model and a policy."""
        chains = [averaged(model, chances) for chances in self.plans]
        return self.shares @ np.array([figure(chain, chain.states) for chain in chains])

    def task(self, model: Model, discount: float) -> float:
        return float(self.on(model, lambda chain, policy: evaluate(chain, policy, discount).start[:1])[0])

    def counts(self, model: Model, discount: float) -> Floats:
        return self.on(model, partial(violations, discount=discount))


def visits(model: Model, policy: Indices, discount: float) -> Floats | None:
    """The discounted number of times that each choice is made; ``None`` if that is infinite for some."""
    part = graph.restrict(model, model.only(policy), from_start=True)
    chain, made = part.model, np.zeros(model.n_choices)
    if discount == 1 and not chain.always_ends:
        return None
    going = chain.successor != END
    source = np.repeat(chain.states, np.diff(chain.first_outcome))
    links = (discount * chain.probability[going], (chain.successor[going], source[going]))
    onward = sparse.csc_array(links, shape=(chain.n_states, chain.n_states))
    # Products number their states in order of distance, so without cycles the matrix is triangular already.
    order = "NATURAL" if chain.acyclic else "COLAMD"
    solved = spsolve(sparse.eye_array(chain.n_states, format="csc") - onward, chain.start, order)
    # A state that can be reached keeps its choice, however rarely it is.
    made[part.choices] = np.maximum(solved, np.finfo(np.float64).tiny)
    return made


def mixed(model: Model, policies: Sequence[Indices], shares: Floats, discount: float) -> Floats | None:
    """The randomised policy with this lottery's discounted totals; ``None`` if visits are infinite."""
    made = np.zeros(model.n_choices)
    for policy, share in zip(policies, shares, strict=True):
        if (own := visits(model, policy, discount)) is None:
            return None
        made += share * own
    total = np.add.reduceat(made, model.first_choice[:-1])[model.owner]
    return np.divide(made, total, out=model.only(policies[0]).astype(np.float64), where=total > 0)


def averaged(model: Model, chances: Floats) -> Model:
    """The model in which each state's one choice is to follow the policy. Its only policy is ``states``."""
    part = graph.restrict(model, chances > 0, from_start=False)
    kept = part.model
    return replace(
        kept,
        first_choice=np.arange(kept.n_states + 1, dtype=np.int32),
        action=kept.action[kept.first_choice[:-1]],
        first_outcome=kept.first_outcome[kept.first_choice],
        probability=kept.probability * np.repeat(chances[part.choices], np.diff(kept.first_outcome)),
    )
