"""The optimal values of one scalar reward, and which choices tie for the optimum.

Without cycles this is one backward pass. With cycles it is modified policy iteration: Gauss-Seidel sweeps
that improve the policy alternate with cheaper ones that follow it, until no value moves by more than 10⁻¹⁵ of
its own size. The policy is evaluated exactly where the model is small, or where sweeps are slow.

Small moves alone prove nothing, so verdicts rest on ``Solution.error``: if ``E ≥ A + discount·P E`` for every
choice, where ``A`` is the choice's advantage under the computed values (its absolute value for the policy's
own choice) plus an allowance for rounding, then the true values lie within ``E`` of the computed ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morl_norms.planning import chain_kernels, value_kernels
from morl_norms.planning.accuracy import ROUNDING, SETTLED, TIE, UNDERFLOW, Undecided
from morl_norms.planning.chain import Chain, is_thin
from morl_norms.planning.model import Floats, Indices, Mask, Model

_ROUNDS = 1000
_SWEEPS = 32


@dataclass(frozen=True, eq=False)
class Solution:
    """An optimal policy with its values. ``value`` and ``size`` have a last entry of 0, for the end."""

    model: Model
    discount: float
    reward: Floats
    reward_size: Floats
    policy: Indices
    value: Floats
    size: Floats

    @property
    def start_value(self) -> float:
        return float(self.model.start[self.model.starts] @ self.value[self.model.starts])

    def compare(self, choices: Indices) -> tuple[Floats, Floats, Mask]:
        """For each of ``choices``: its loss against the optimum, the terms' size, and whether it ties."""
        solved = self.reward, self.reward_size, self.discount, self.value, self.size, self.policy
        return value_kernels.compare(*self.model.rows[1:], self.model.owner, choices, *solved)

    @cached_property
    def _all(self) -> tuple[Floats, Floats, Mask]:
        return self.compare(self.model.choices)

    @property
    def loss(self) -> Floats:
        return self._all[0]

    @property
    def terms(self) -> Floats:
        return self._all[1]

    @property
    def optimal(self) -> Mask:
        """The choices that are best in their state, or tie with the best."""
        return self._all[2]

    @cached_property
    def error(self) -> Floats:
        """A proven bound on the error of each value; infinite where none could be found."""
        need = ROUNDING * self.terms
        need -= self.loss
        need[self.policy] += 2 * np.maximum(self.loss[self.policy], 0.0)
        if self.model.acyclic:
            # One pass solves the inequality exactly, but for its own rounding.
            return 2 * solve_rewards(self.model, need, self.terms, self.discount).value
        # Asking for more than is needed lets a rough solution pass the exact test.
        asked = need + need[self.policy][self.model.owner]
        for tolerance in (1e-6, SETTLED):
            try:
                rough = solve_rewards(self.model, asked, np.abs(asked), self.discount, self.policy, tolerance)
            except Undecided:
                break
            bound = rough.value * (1 + 4 * ROUNDING)
            if (self._back_up(need, rough.value) <= bound[self.model.owner] * (1 + 1e-14) + UNDERFLOW).all():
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
        return value_kernels.back_up(*self.model.rows[1:], self.model.choices, reward, self.discount, value)


def scalarise(model: Model, weights: Floats) -> tuple[Floats, Floats]:
    """Each choice's expected reward and its size, given weights for the task's components, then the norms."""
    weights = np.array(weights, float)
    price = model.charges @ weights[model.n_tasks :]
    rows = model.first_outcome, model.probability, model.task, model.charge
    return value_kernels.scalarise(*rows, weights[: model.n_tasks], price)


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
    given = policy is not None
    policy = model.first_choice[:-1].copy() if policy is None else policy.copy()
    value, size = (
        np.zeros((2, model.n_states + 1)) if guess is None else (guess.value.copy(), guess.size.copy())
    )
    solution = Solution(model, float(discount), reward, reward_size, policy, value, size)
    small = model.n_states <= 2 * chain_kernels.LARGEST_DENSE
    if not model.acyclic and (discount == 1 or (given and small)):
        _evaluate(solution)
    # Sizes only scale the tolerances, so a percent is close enough.
    size_tolerance = max(0.01 * (1 - discount), 1e-6)
    change, evaluated = np.inf, 0
    for turn in range(_ROUNDS):
        before = change
        change, growth, switched = value_kernels.sweep(
            *model.rows,
            *model.blocks,
            reward,
            reward_size,
            float(discount),
            value,
            size,
            policy,
            tolerance,
            2,
        )
        if growth <= size_tolerance and (change <= tolerance or before <= change <= 0.001 * TIE):
            break
        slow = change * min(change / (before + UNDERFLOW), 1.0) ** 40 > tolerance
        if (
            small
            or turn - evaluated >= 60
            or (slow and turn - evaluated >= 2 and _worth_evaluating(model, switched))
        ):
            _evaluate(solution)
            evaluated = turn
        else:
            _follow(solution, sizes_too=growth > size_tolerance)
    else:
        raise Undecided("the values did not settle")
    if not np.isfinite(size).all():
        raise Undecided("values overflow floating point")
    return solution


def _worth_evaluating(model: Model, switched: int) -> bool:
    """On a thin graph an exact evaluation costs a thousand sweeps, so it waits for a stable policy."""
    return switched <= model.n_states // 5000 or not is_thin(
        model.first_outcome[model.first_choice], model.successor
    )


def _follow(solution: Solution, sizes_too: bool) -> None:
    """Bring the values nearer to the policy's, by sweeps that are cheap because they compare no choices."""
    model, policy = solution.model, solution.policy
    low, high = model.first_outcome[policy], model.first_outcome[1:][policy]
    *rows, factor, ascends = chain_kernels.unloop(low, high, *model.rows[2:], solution.discount)
    pairs = (solution.reward, solution.value), (solution.reward_size, solution.size)
    for income, total in pairs[: 1 + sizes_too]:
        chain_kernels.gauss_seidel(*rows, ascends, factor * income[policy], total, _SWEEPS)


def _evaluate(solution: Solution) -> None:
    """Overwrite the values with those of the policy, found as gains less losses."""
    model, value, size = solution.model, solution.value, solution.size
    chain = Chain(model, solution.policy, solution.discount, model.states)
    states, choices = chain.states, solution.policy[chain.states]

    def split(net: Floats, gross: Floats) -> Floats:
        return np.maximum(np.column_stack([gross + net, gross - net]) / 2, 0.0)

    income = split(solution.reward[choices], solution.reward_size[choices])
    gains, losses = chain.totals(income, split(value[states], size[states])).T
    if not np.isfinite(gains + losses).all():
        raise Undecided("episodes last too long for their totals to be computed")
    value[states], size[states] = gains - losses, gains + losses
