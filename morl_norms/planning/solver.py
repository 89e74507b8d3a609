"""The optimal values of one scalar reward, and which choices tie for the optimum.

That values have stopped moving proves nothing, so verdicts rest on ``Solution.error``: if ``E ≥ A +
discount·P E`` for every choice, where ``A`` is the choice's advantage under the computed values (its absolute
value for the policy's own choice) plus an allowance for rounding, then the true values lie within ``E`` of
the computed ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morl_norms.planning import value_kernels
from morl_norms.planning.accuracy import CLEARLY, FEW_ROUNDINGS, ROUNDING, SETTLED, TIE, UNDERFLOW, Undecided
from morl_norms.planning.iteration import Iteration
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.planning.topological import settle

_CHUNK = 1 << 21


@dataclass(frozen=True, eq=False)
class Solution(Iteration):
    """An iteration that has settled: an optimal policy with its values."""

    @property
    def start_value(self) -> float:
        return float(self.model.from_start(self.value[self.model.starts]))

    def compare(self, choices: Indices) -> tuple[Floats, Floats, Mask]:
        """For each of ``choices``: its loss against the optimum, the terms' size, and whether it ties."""
        solved = *self.rewards, *self.vectors
        found = np.empty(len(choices)), np.empty(len(choices)), np.empty(len(choices), np.bool_)
        value_kernels.compare(*self.model.rows[1:], self.model.owner, choices, *solved, *found)
        return found

    @cached_property
    def _first_chunk(self) -> tuple[Floats, Floats, Mask]:
        return self.compare(self.model.choices[:_CHUNK])

    def _for_all(self, part: Callable[[Floats, Floats, Mask], np.ndarray]) -> np.ndarray:
        """Something of each choice's comparison. Chunks keep the rest of it out of a large model's memory."""
        first, choices = part(*self._first_chunk), self.model.choices
        if len(choices) <= _CHUNK:
            return first
        whole = np.empty(len(choices), first.dtype)
        whole[:_CHUNK] = first
        for low in range(_CHUNK, len(choices), _CHUNK):
            whole[low : low + _CHUNK] = part(*self.compare(choices[low : low + _CHUNK]))
        return whole

    @cached_property
    def loss(self) -> Floats:
        return self._for_all(lambda loss, terms, ties: loss)

    @cached_property
    def terms(self) -> Floats:
        return self._for_all(lambda loss, terms, ties: terms)

    @cached_property
    def optimal(self) -> Mask:
        """The choices that are best in their state, or tie with the best."""
        return self._for_all(lambda loss, terms, ties: ties)

    @cached_property
    def error(self) -> Floats:
        """A proven bound on the error of each value; infinite where none could be found."""
        need = self._for_all(lambda loss, terms, ties: ROUNDING * terms - loss)
        if self.model.acyclic:
            # The policy's choices lose nothing, and one pass solves the inequality but for its own rounding.
            need *= 2
            return solve_rewards(self.model, need, self.reward_size, self.discount).value
        need[self.policy] += 2 * np.maximum(self.loss[self.policy], 0.0)
        # Asking for more than is needed lets a rough solution pass the exact test.
        asked = need + need[self.policy][self.model.owner]
        for tolerance in (CLEARLY, SETTLED):
            try:
                rough = solve_rewards(self.model, asked, np.abs(asked), self.discount, self.policy, tolerance)
            except Undecided:
                break
            bound = rough.value * (1 + 4 * ROUNDING)
            if (
                self._back_up(need, rough.value) <= bound[self.model.owner] * (1 + FEW_ROUNDINGS) + UNDERFLOW
            ).all():
                return bound
        return np.append(np.full(self.model.n_states, np.inf), 0.0)

    @cached_property
    def doubtful(self) -> Mask:
        """The choices, other than the policy's own, where the error could hide a tie or fake one."""
        if (2 * self.error <= TIE * self.size + UNDERFLOW).all():
            return np.zeros(self.model.n_choices, np.bool_)
        doubt = self.error[self.model.owner] + self._back_up(np.zeros(self.model.n_choices), self.error)
        tie = TIE * self.terms + UNDERFLOW
        doubtful = (doubt > tie) & (self.loss <= tie + doubt)
        doubtful[self.policy] = False
        return doubtful

    def _back_up(self, reward: Floats, value: Floats) -> Floats:
        return back_up(self.model, reward, self.discount, value)


def back_up(model: Model, reward: Floats, discount: float, value: Floats) -> Floats:
    """For each choice, its reward plus the discounted value of what follows."""
    backed = np.empty(model.n_choices)
    value_kernels.back_up(*model.rows[1:], reward, discount, value, backed)
    return backed


def scalarise(model: Model, weights: Floats) -> tuple[Floats, Floats]:
    """Each choice's expected reward and its size, given weights for the task's components, then the norms."""
    weights = np.array(weights, float)
    price = model.charges @ weights[model.n_tasks :]
    rows = model.first_outcome, model.probability, model.task, model.charge
    reward, size = np.empty(model.n_choices), np.empty(model.n_choices)
    value_kernels.scalarise(*rows, weights[: model.n_tasks], price, reward, size)
    return reward, size


def solve(model: Model, weights: Floats, discount: float, near: Solution | None = None) -> Solution:
    """Maximise the weighted task less the weighted counts, from the solution for ``near`` weights if any."""
    near = None if model.acyclic else near
    return solve_rewards(
        model, *scalarise(model, weights), discount, near.policy if near else None, guess=near
    )


def solve_rewards(
    model: Model,
    reward: Floats,
    reward_size: Floats,
    discount: float,
    policy: Indices | None = None,
    tolerance: float = SETTLED,
    guess: Solution | None = None,
) -> Solution:
    """Maximise a reward for each choice, starting from ``policy``.

    At discount 1 that policy must end its episodes, and a policy that does not must be worth -∞.
    """
    warm = policy is not None
    policy = model.first_choice[:-1].copy() if policy is None else policy.copy()
    value, size = np.zeros((2, model.n_states + 1)) if guess is None else np.array([guess.value, guess.size])
    solution = Solution(model, float(discount), reward, reward_size, policy, value, size)
    settle(solution, tolerance, warm)
    return solution


def best_within(model: Model, allowed: Mask, weights: Floats, discount: float) -> Solution:
    """The optimum among the allowed choices, which must never lead to a state that has none."""
    reward, size = scalarise(model, weights)
    reward[~allowed & model.any_choice(allowed)[model.owner]] = -np.inf
    return solve_rewards(model, reward, size, discount, None if model.acyclic else model.first_of(allowed))
