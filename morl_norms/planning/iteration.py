"""Iterating to the optimal values of one scalar reward.

This is modified policy iteration, for a model that is mostly one large component: Gauss-Seidel sweeps
that improve the policy alternate with cheaper ones that follow it, until no value moves by more than about
10⁻¹⁵ of its own size. The policy is evaluated exactly on small or narrow models, where its own cycles are
small, and wherever all this is slow.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from morl_norms.planning import value_kernels
from morl_norms.planning.accuracy import CLEARLY, DRIFT, NOISE, ROUGH, UNDERFLOW, Undecided
from morl_norms.planning.chain import Chain
from morl_norms.planning.chain_kernels import LARGEST_DENSE
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.parallel import in_halves
from morl_norms.planning.relaxation import Relaxation, is_thin
from morl_norms.planning.relaxation_kernels import unloop

_ROUNDS = 2000
_IN_CACHE = 2_000_000
"""With more outcomes, following a policy's cycles through memory costs more than the sweeps that it saves."""
_CHEAP_BAND = 10_000_000
"""Up to this many operations, eliminating a banded chain is quicker than sweeping it."""

type _Room = tuple[Indices, Indices, Floats, Floats]


def _room_for_a_policy(model: Model) -> _Room:
    """Arrays that ``unloop`` can fill for any policy."""
    n = model.n_states
    entries = min(n * int(np.diff(model.first_outcome).max()), len(model.successor))
    return np.empty(n + 1, np.int32), np.empty(entries, np.int32), np.empty(entries), np.empty(n)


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

    @property
    def size_tolerance(self) -> float:
        """Sizes only scale the tolerances, so a percent is close enough."""
        return max(0.01 * (1 - self.discount), CLEARLY)

    @property
    def rewards(self) -> tuple[Floats, Floats, float]:
        return self.reward, self.reward_size, self.discount

    @property
    def vectors(self) -> tuple[Floats, Floats, Indices]:
        return self.value, self.size, self.policy

    def settle(self, tolerance: float, warm: bool) -> None:
        """Iterate until nothing moves by more than ``tolerance``. If ``warm``, the policy is a good one."""
        model, discount = self.model, self.discount
        may_split = len(model.successor) <= _IN_CACHE
        splits = warm and may_split and self._evaluate(LARGEST_DENSE)
        # From a cold start, discounted sweeps reach the optimum sooner than many exact evaluations do.
        exactly = not splits and (warm or discount == 1)
        narrow = exactly and model.n_states * model.bandwidth**2 <= _CHEAP_BAND
        small = narrow or model.n_states <= 2 * LARGEST_DENSE
        thin = small or is_thin(model.first_outcome[model.first_choice], model.successor)
        if exactly and (small or discount == 1):
            self._evaluate()
        outcomes = len(model.successor) / model.n_choices
        improve = partial(value_kernels.sweep, *model.rows, *self.rewards)
        change, waited, room = np.inf, 0, None
        for turn in range(max(_ROUNDS, model.n_states)):
            before, waited = change, waited + 1
            halves = in_halves(partial(improve, turn % 2 == 1), model.n_states, 4, *self.vectors)
            changes, growths, switches = zip(*halves, strict=True)
            change, growth, switched = max(changes), max(growths), sum(switches)
            share = switched / model.n_states
            if growth <= self.size_tolerance and value_kernels.has_settled(
                before, change, tolerance, outcomes
            ):
                return
            # Along a maze each round may gain only one bend. Exact evaluation makes such gains last.
            if turn >= _ROUNDS and not (splits and switched and change > CLEARLY):
                break
            # Extrapolation can overshoot. At discount 1 that could lead to a policy that never ends, and if
            # it has not worked in a hundred rounds, steady progress is the safer way.
            bold = discount < 1 and turn < 100
            slow = change * min(change / (before + UNDERFLOW), 1.0) ** 40 > tolerance
            # On a thin graph an exact evaluation costs thousands of sweeps, so it waits for a stable policy.
            ripe = not thin or switched <= model.n_states // 5000
            if small or waited > 80 or (slow and ripe and waited > (25 if bold else 2)):
                self._evaluate()
                waited = 0
                continue
            # A policy's cycles can be far smaller than the model's. Looking has a cost, so it gets rarer.
            if splits or (may_split and turn.bit_count() <= 1):
                splits = self._evaluate(LARGEST_DENSE)
            if not splits:
                # The values need only be as close to the policy's as that is to its last form.
                enough = max(tolerance, NOISE, change * min(share, 0.1))
                # A switch can change a size at once, so sizes wait until the values are nearly there.
                sizes_lag = change < DRIFT and growth > self.size_tolerance
                room = room or _room_for_a_policy(model)
                self._follow(room, thin, enough, 4 if share < ROUGH else 1, sizes_lag, bold)
        raise Undecided("not_settled")

    def _follow(
        self, room: _Room, thin: bool, enough: float, tries: int, sizes_too: bool, bold: bool
    ) -> None:
        """Bring the values nearer to the policy's, by sweeps that are cheap as they compare no choices."""
        model, policy, value, size = self.model, self.policy, self.value, self.size
        matrix, factor = room[:3], room[3]
        ascends = unloop(*model.rows[1:], policy, self.discount, *matrix, factor)
        relaxation, reward = Relaxation(*matrix, ascends, thin), factor * self.reward.take(policy)
        # Most of a size is usually its value, and then it keeps up without sweeps of its own.
        cancelled = np.maximum(size - np.abs(value), 0.0)
        for _ in range(tries):
            if relaxation.approach(reward, value, size, enough, bold) <= enough:
                break
        np.add(cancelled, np.abs(value), out=size)
        if sizes_too:
            relaxation.approach(factor * self.reward_size[policy], size, size, self.size_tolerance, bold)
            np.maximum(size, np.abs(value), out=size)

    def _evaluate(self, largest: int | None = None) -> bool:
        """Make the values the policy's gains less its losses, unless a cycle is over ``largest``."""
        chain = Chain(self.model, self.policy, self.discount, self.model.states[::-1].copy(), largest)
        if not len(states := chain.states.astype(np.intp)):
            return False
        choices = self.policy[states].astype(np.intp)

        def split(net: Floats, gross: Floats) -> Floats:
            return np.maximum(np.column_stack([gross + net, gross - net]) / 2, 0.0)

        reward = split(self.reward[choices], self.reward_size[choices])
        gains, losses = chain.totals(reward, split(self.value[states], self.size[states]), pairs=1).T
        if not np.isfinite(gains + losses).all():
            raise Undecided("too_long")
        self.value[states], self.size[states] = gains - losses, gains + losses
        return True
