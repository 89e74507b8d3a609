"""Iterating to the optimal values of one scalar reward.

Without cycles this is one backward pass. With cycles it is modified policy iteration: Gauss-Seidel sweeps
that improve the policy alternate with cheaper ones that follow it, until no value moves by more than about
10⁻¹⁵ of its own size. The errors that sweeps remove slowest are extrapolated away (reduced rank
extrapolation, after Eddy and Mešina). The policy is evaluated exactly where the model is small, and wherever
all this is slow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from morl_norms.planning import chain_kernels, value_kernels
from morl_norms.planning.accuracy import SETTLED, UNDERFLOW, Undecided
from morl_norms.planning.chain import Chain, is_thin
from morl_norms.planning.model import Floats, Indices, Model

_ROUNDS = 1000
_BATCHES, _SWEEPS = 6, 8
_NOISE = 4 * SETTLED
"""Rounding alone can keep values moving by this much, and by more in a choice with many outcomes."""


@dataclass(frozen=True, eq=False)
class Iteration:
    """Its policy and values change in place. ``value`` and ``size`` have a last entry of 0, for the end."""

    model: Model
    discount: float
    reward: Floats
    reward_size: Floats
    policy: Indices
    value: Floats
    size: Floats

    def settle(self, tolerance: float, warm: bool) -> None:
        """Iterate until nothing moves by more than ``tolerance``. If ``warm``, the policy is a good one."""
        model, discount = self.model, self.discount
        small = model.n_states <= 2 * chain_kernels.LARGEST_DENSE
        if not model.acyclic and (discount == 1 or (warm and small)):
            self._evaluate()
        # Sizes only scale the tolerances, so a percent is close enough.
        size_tolerance = max(0.01 * (1 - discount), 1e-6)
        arrays = self.reward, self.reward_size, discount, self.value, self.size, self.policy
        rounding = _NOISE * (1 + np.sqrt(len(model.successor) / model.n_choices))
        change, waited = np.inf, 0
        for turn in range(_ROUNDS):
            before, waited = change, waited + 1
            change, growth, switched = value_kernels.sweep(*model.rows, *model.blocks, *arrays, tolerance, 2)
            stuck = max(before, change) <= _NOISE or before <= change <= rounding
            if growth <= size_tolerance and (change <= tolerance or stuck):
                break
            # Extrapolation can overshoot. At discount 1 that could lead to a policy that never ends, and if
            # it has not worked in a hundred rounds, steady progress is the safer way.
            bold = discount < 1 and turn < 100
            slow = change * min(change / (before + UNDERFLOW), 1.0) ** 40 > tolerance
            if small or waited > 80 or (slow and waited > (25 if bold else 2) and self._ripe(switched)):
                self._evaluate()
                waited = 0
            else:
                self._follow(growth > size_tolerance, extrapolate=bold and _NOISE < change < 0.05)
        else:
            raise Undecided("the values did not settle")
        if not np.isfinite(self.size.max()):
            raise Undecided("values overflow floating point")

    def _ripe(self, switched: int) -> bool:
        """On a thin graph an exact evaluation costs a thousand sweeps, so it waits for a stable policy."""
        model = self.model
        return switched <= model.n_states // 5000 or not is_thin(
            model.first_outcome[model.first_choice], model.successor
        )

    def _follow(self, sizes_too: bool, extrapolate: bool) -> None:
        """Bring the values nearer to the policy's, by sweeps that are cheap as they compare no choices."""
        model, policy = self.model, self.policy
        low, high = model.first_outcome[policy], model.first_outcome[1:][policy]
        *rows, factor, ascends = chain_kernels.unloop(low, high, *model.rows[2:], self.discount)
        for income, total in ((self.reward, self.value), (self.reward_size, self.size))[: 1 + sizes_too]:
            sweep = partial(chain_kernels.gauss_seidel, *rows, ascends, factor * income[policy], total)
            if extrapolate:
                _extrapolate(sweep, total, self.size)
            else:
                sweep(4 * _SWEEPS)
        np.maximum(self.size, np.abs(self.value), out=self.size)

    def _evaluate(self) -> None:
        """Overwrite the values with those of the policy, found as gains less losses."""
        chain = Chain(self.model, self.policy, self.discount, self.model.states)
        states, choices = chain.states, self.policy[chain.states]

        def split(net: Floats, gross: Floats) -> Floats:
            return np.maximum(np.column_stack([gross + net, gross - net]) / 2, 0.0)

        income = split(self.reward[choices], self.reward_size[choices])
        gains, losses = chain.totals(income, split(self.value[states], self.size[states])).T
        if not np.isfinite(gains + losses).all():
            raise Undecided("episodes last too long for their totals to be computed")
        self.value[states], self.size[states] = gains - losses, gains + losses


def _extrapolate(sweep: Callable[[int], None], total: Floats, size: Floats) -> None:
    """Sweep ``total`` in batches, then move it to the mix of the iterates whose relative step is least."""
    steps = np.empty((_BATCHES, len(total)))
    for step in steps:
        step[:] = total
        sweep(_SWEEPS)
        np.subtract(total, step, out=step)
    unit = np.maximum(size, np.abs(total)) + np.abs(steps[0]) + UNDERFLOW
    steps /= unit
    gram = steps @ steps.T
    if 0 < (length := np.trace(gram)) < np.inf:
        mix = np.linalg.solve(gram / length + 1e-13 * np.eye(_BATCHES), np.ones(_BATCHES))
        total -= unit * (np.cumsum(mix / mix.sum())[:-1] @ steps[1:])
