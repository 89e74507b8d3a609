"""The best randomised policy within the budgets, by column generation (Dantzig and Wolfe).

A linear program finds the best lottery over the policies met so far. Its dual prices say what a violation of
each norm is worth, and the policy that is optimal at those prices joins the others, until none improves the
lottery. That is the constrained optimum if pricing is exact: for violations alone, where the task has the
same discount as they, or where each state is reached at only one step. Otherwise the best policy counts its
steps, and this is a lower bound.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from morl_norms.planning import graph
from morl_norms.planning.accuracy import CLEARLY, ROUGH, SAME, TIE
from morl_norms.planning.compliance import Compliance, comply
from morl_norms.planning.model import END, Floats, Model
from morl_norms.planning.randomised import Randomised, mixed
from morl_norms.planning.solver import best_within
from morl_norms.tradeoffs.budgets.trials import Trial, Trials

_MOST_COLUMNS = 300
_LARGEST_SHARE = 1 / SAME
"""A policy with more times the budget than this could get no share that HiGHS tells from none."""


@dataclass(frozen=True, eq=False)
class Lottery:
    columns: list[Trial]
    shares: Floats
    prices: Floats
    """For each norm, what the aim would gain from a budget that is larger by one."""

    @property
    def task(self) -> float:
        return float(self.shares @ [trial.task for trial in self.columns])

    @property
    def counts(self) -> Floats:
        return self.shares @ np.array([trial.counts for trial in self.columns])


@dataclass(frozen=True, eq=False)
class Program:
    trials: Trials
    limits: Floats
    """Infinite for a norm that has none."""
    sparing: int | None = None
    """The norm whose violations are minimised, if the aim is not the task."""

    @cached_property
    def _allowed(self) -> Compliance:
        """The choices that keep the budgets of 0."""
        zero = np.flatnonzero(self.limits == 0).tolist()
        return comply(self.trials.model, self.trials.count_discount, order=zero)

    @cached_property
    def _pricing(self) -> tuple[Model, float, bool]:
        """A model and a discount under which a solve prices the task, and whether it does so exactly."""
        model, discount = self.trials.model, self.trials.discount
        if discount == self.trials.count_discount:
            return model, discount, True
        if model.acyclic and (step := _step_numbers(model)) is not None:
            return replace(model, task=model.task * discount ** step[:, None]), 1.0, True
        return model, discount, False

    @property
    def lottery(self) -> Lottery | None:
        """The best that was found within the budgets."""
        return self._generated[0]

    @property
    def proven(self) -> bool:
        """Whether no policy is better than ``lottery`` or, without one, keeps the budgets."""
        return self._generated[1]

    @cached_property
    def _generated(self) -> tuple[Lottery | None, bool]:
        if self._allowed.least.any():
            return None, True
        rows = (self.limits > 0) & np.isfinite(self.limits)
        limits, spared = self.limits[rows], np.arange(len(rows)) == self.sparing

        def usable(trial: Trial) -> bool:
            within = trial.counts <= _LARGEST_SHARE * self.limits
            return bool(within.all() and np.isfinite(trial.counts[spared]).all())

        def gain(trial: Trial) -> float:
            return trial.task if self.sparing is None else -trial.counts[self.sparing]

        evenly = np.divide(1.0, self.limits, out=spared.astype(np.float64), where=rows)
        safest = self._least(evenly)
        columns = [trial for trial in dict.fromkeys([safest, *self.trials]) if usable(trial)]
        found, feasible, prices = None, False, np.zeros(len(rows))
        for _ in range(_MOST_COLUMNS if columns else 0):
            gains = np.array([gain(trial) for trial in columns])
            unit = np.ptp(gains) or 1.0
            spent = np.array([trial.counts[rows] / limits for trial in columns]).T
            # Until the budgets are kept, the aim is the least excess over them, which is the last variable.
            solved = linprog(
                np.append((gains.max() - gains) / unit * feasible, 1.0),
                np.column_stack([spent, -np.ones(len(limits))]),
                np.ones(len(limits)),
                [np.append(np.ones(len(columns)), 0.0)],
                [1.0],
                [(0, None)] * len(columns) + [(0, 0 if feasible else None)],
            )
            if not solved.success:
                return found, False
            if not feasible and solved.fun <= TIE:
                feasible = True
                continue
            prices[rows] = np.maximum(-solved.ineqlin.marginals, 0.0) / limits * (unit if feasible else 1.0)
            if feasible:
                used = np.flatnonzero(solved.x[:-1] > 0)
                found = Lottery(
                    [columns[n] for n in used], solved.x[used] / solved.x[used].sum(), prices.copy()
                )
            if for_task := feasible and self.sparing is None:
                model, discount, exact = self._pricing
                best = best_within(model, self._allowed.allowed, np.append(1.0, prices), discount)
                new = self.trials.of(best.policy)
            else:
                aim, exact = prices + feasible * spared, True
                if not usable(new := self._least(aim)) and evenly.any():
                    # A trace of every price keeps the counts finite where they can be.
                    new = self._least(aim + CLEARLY * aim.max() * np.sign(evenly))
            if not usable(new):
                return found, False
            worth = [feasible * gain(trial) - prices[rows] @ trial.counts[rows] for trial in (*columns, new)]
            if worth[-1] <= max(worth[:-1]) + TIE * (new.size[0] if for_task else abs(worth[-1])):
                return found, exact
            columns.append(new)
        # Where even the safest policy is of no use, its weighted count is beyond that of any within the
        # budgets.
        return found, not columns and self.sparing is None

    def _least(self, prices: Floats) -> Trial:
        """A policy with the least weighted count."""
        part = graph.restrict(self.trials.model, self._allowed.allowed, from_start=True)
        merged = replace(part.model, charges=(part.model.charges @ prices)[:, None])
        policy = merged.first_of(comply(merged, self.trials.count_discount).allowed)
        return self.trials.of(part.lift(policy, self.trials.model))

    def best(self) -> Randomised | None:
        """The lottery, as a policy without memory if one does as well.

        That fails where an agent can stay for ever, or where the task and the counts have different
        discounts.
        """
        if (lottery := self.lottery) is None:
            return None
        trials, model = self.trials, self.trials.model
        policies = [trial.policy for trial in lottery.columns]
        if (
            len(policies) > 1
            and (chances := mixed(model, policies, lottery.shares, trials.count_discount)) is not None
        ):
            plain = Randomised(chances[None], np.ones(1))
            enough = lottery.task - ROUGH * np.ptp([trial.task for trial in lottery.columns])
            within = (plain.counts(model, trials.count_discount) <= self.limits * (1 + SAME)).all()
            if within and plain.task(model, trials.discount) >= enough - SAME * abs(enough):
                return plain
        return Randomised(np.array([model.only(policy) for policy in policies], float), lottery.shares)


def _step_numbers(model: Model) -> Floats | None:
    """The step at which each outcome happens, if there is only one."""
    source = np.repeat(model.owner, np.diff(model.first_outcome))
    going = model.successor != END
    links = (np.ones(going.sum()), (source[going], model.successor[going]))
    matrix = sparse.csr_array(links, shape=(model.n_states, model.n_states))
    depth = sparse.csgraph.dijkstra(matrix, indices=model.starts, unweighted=True, min_only=True)
    return depth[source] if np.array_equal(depth[source[going]] + 1, depth[model.successor[going]]) else None
