"""The definitions, applied to a list of every deterministic policy with dense linear algebra."""

import itertools
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

CLOSE = 1e-9


def dense(model):
    """Each choice's row of transition chances, and its expected (task..., -counts...)."""
    owner = np.repeat(np.arange(model.n_choices), np.diff(model.first_outcome))
    moves = np.zeros((model.n_choices, model.n_states + 1))
    np.add.at(moves, (owner, model.successor), model.probability)
    rewards = np.zeros((model.n_choices, model.n_tasks + model.n_norms))
    np.add.at(
        rewards, owner, model.probability[:, None] * np.hstack([model.task, -model.charges[model.charge]])
    )
    return moves[:, :-1], rewards


def undiscounted(moves, counts):
    """Expected totals in each state: infinite where a closed class with a count can be reached."""
    size = len(moves)
    reaches = np.linalg.matrix_power(np.eye(size) + (moves > 0), size) > 0
    leaks = moves.sum(axis=1) < 1 - CLOSE
    recurrent = np.array([reaches[reaches[s], s].all() and not leaks[reaches[s]].any() for s in range(size)])
    passing = ~recurrent
    totals = np.zeros_like(counts)
    totals[passing] = np.linalg.solve(np.eye(passing.sum()) - moves[passing][:, passing], counts[passing])
    totals[reaches @ (recurrent[:, None] & (counts > 0))] = np.inf
    return totals


def lexicographically_least(counts):
    least = np.ones(len(counts), bool)
    for column in counts.T:
        least &= column <= column[least].min() + CLOSE
    return least


class Enumeration:
    def __init__(self, model, discount, guarantee="fewest"):
        self.model, self.guarantee = model, guarantee
        self.moves, self.rewards = dense(model)
        self.policies = np.array(
            list(itertools.product(*map(range, model.first_choice[:-1], model.first_choice[1:], strict=True)))
        )
        self.values = np.linalg.solve(
            np.eye(model.n_states) - discount * self.moves[self.policies], self.rewards[self.policies]
        )
        self.at_start = np.einsum("s,psk->pk", model.start, self.values)
        # Shape (policies, places where optimality is judged, objectives).
        self.judged = self.values if guarantee == "everywhere" else self.at_start[:, None]

    @cached_property
    def violations(self):
        starts, first_norm = self.model.starts, self.model.n_tasks
        totals = [
            undiscounted(self.moves[policy], -self.rewards[policy, first_norm:]) for policy in self.policies
        ]
        return np.array([self.model.start[starts] @ total[starts] for total in totals])

    @cached_property
    def fewest(self):
        return self.violations[lexicographically_least(self.violations)][0]

    @cached_property
    def compliant(self):
        if self.guarantee == "fewest":
            return lexicographically_least(self.violations)
        return np.all(
            [lexicographically_least(-place[:, 1:]) for place in self.judged.swapaxes(0, 1)], axis=0
        )

    @cached_property
    def endless(self):
        return self.guarantee == "fewest" and np.isinf(self.fewest).any()

    def safe(self, weights):
        scores = self.judged @ np.append(1.0, weights)
        optimal = (scores >= scores.max(axis=0) - CLOSE).all(axis=1)
        return not self.endless and bool(self.compliant[optimal].all())

    def least_sum(self, margin):
        """The sum of the minimal weights, or None. At margin 0, the infimum over safe weights."""
        sums = []
        for target in [] if self.endless else np.unique(self.judged[self.compliant].round(12), axis=0):
            twins = (np.abs(self.judged - target) < CLOSE).all(axis=(1, 2))
            if self.compliant[twins].all() and self._program(target, margin or 1e-5) is not None:
                sums.append(self._program(target, margin))
        return min(sums, default=None)

    def _program(self, target, margin):
        leads = (self.judged - target).reshape(-1, target.shape[-1])
        leads[np.abs(leads) < CLOSE] = 0.0
        gain, extra = leads[:, 0], -leads[:, 1:]
        largest = np.abs(extra).max(axis=1)
        unit = np.where(largest > 0, largest, 1.0)
        floor = (gain + margin * largest) / unit
        found = linprog(np.ones(extra.shape[1]), -extra / unit[:, None], -floor, bounds=(margin, None))
        return found.fun if found.success else None
