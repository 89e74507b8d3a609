"""The vector value of a policy: the task's components, then minus each norm's count."""

from dataclasses import dataclass

import numpy as np

from morl_norms.planning import value_kernels
from morl_norms.planning.accuracy import difference
from morl_norms.planning.chain import Chain
from morl_norms.planning.model import Floats, Indices, Model


@dataclass(frozen=True, eq=False)
class Values:
    """A policy's totals in the states that it was evaluated in."""

    model: Model
    chain: Chain
    totals: Floats
    """For each of the chain's states: the task's gains, its losses, and the counts."""

    def at(self, states: Indices) -> tuple[Floats, Floats]:
        """The vector value in each of ``states``, and the size of each entry."""
        return _signed(self.totals.take(self.chain.row[states], axis=0), self.model.n_tasks)

    @property
    def start(self) -> Floats:
        """The vector value of the start distribution."""
        return self.model.from_start(self.at(self.model.starts)[0])

    @property
    def start_size(self) -> Floats:
        return self.model.from_start(self.at(self.model.starts)[1])

    def advantages(self, choices: Indices) -> Floats:
        """What each of these choices adds to the vector value, if the policy takes over afterwards.

        Ties are exactly zero. The policy must have been evaluated in every state.
        """
        model = self.model
        row, rewards = self.chain.row, _rewards(model, choices)
        value_kernels.add_onward(*model.rows[1:], choices, self.chain.discount, row, self.totals, rewards)
        backed, backed_size = _signed(rewards, model.n_tasks)
        value, size = self.at(model.owner[choices])
        return difference(backed, value, np.maximum(size, backed_size))


def evaluate(
    model: Model, policy: Indices, discount: float, roots: Indices | None = None, share: float = 0.0
) -> Values:
    """Evaluate ``policy`` in ``roots``, by default the start; without cycles, in all the states it reaches.

    A count below a ``share`` of all the counts is only accurate relative to that, which can save much time.
    """
    chain = Chain(model, policy, discount, model.starts if roots is None else roots)
    reward = _rewards(model, policy[chain.states])
    return Values(model, chain, chain.totals(reward, pairs=model.n_tasks, share=share))


def expected_total(model: Model, policy: Indices, per_outcome: Floats) -> float:
    """The undiscounted expectation, from the start, of a quantity ≥ 0 that outcomes carry."""
    chain = Chain(model, policy, 1.0, model.starts)
    reward = np.add.reduceat(model.probability * per_outcome, model.first_outcome[:-1])[policy[chain.states]]
    return float(model.from_start(chain.totals(reward[:, None])[chain.row[model.starts], 0]))


def violations(model: Model, policy: Indices, discount: float = 1.0) -> Floats:
    """Each norm's expected number of violations, which without a discount may be infinite."""
    chain = Chain(model, policy, discount, model.starts)
    counts = chain.totals(_rewards(model, policy[chain.states])[:, 2 * model.n_tasks :])
    return model.from_start(counts[chain.row[model.starts]])


def _rewards(model: Model, choices: Indices) -> Floats:
    rows = model.first_outcome, model.probability, model.task, model.charge, model.charges
    rewards = np.zeros((len(choices), 2 * model.n_tasks + model.n_norms))
    value_kernels.expected_rewards(*rows, choices, rewards)
    return rewards


def _signed(totals: Floats, n_tasks: int) -> tuple[Floats, Floats]:
    gains, losses, counts = np.split(totals, [n_tasks, 2 * n_tasks], axis=1)
    return np.hstack([gains - losses, -counts]), np.hstack([gains + losses, counts])
