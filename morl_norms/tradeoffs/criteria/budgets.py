"""Budgets: a policy complies when each norm's expected count is within a limit.

A budget is no property of single choices, as strict compliance is. Weights are checked against it by finding,
for each norm, the optimal policy that violates it most.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning.accuracy import CLEARLY, TIE, Undecided
from morl_norms.planning.compliance import Compliance, comply
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.planning.randomised import Randomised
from morl_norms.planning.solver import Solution
from morl_norms.result import Diagnosis, by_name, diagnosis
from morl_norms.tradeoffs.budgets.one_norm import bisected, walked
from morl_norms.tradeoffs.budgets.optimum import Program
from morl_norms.tradeoffs.budgets.several_norms import LocalSearch, best_vertex
from morl_norms.tradeoffs.budgets.trials import Trials
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.targets import targets

_ATTEMPTS = 8
_SHORT_FRONT = 50


@dataclass(frozen=True, eq=False)
class Budgets(Criterion):
    budgets: Floats
    trials: Trials

    @property
    def limits(self) -> Floats:
        return self.budgets

    @property
    def weights_exist(self) -> bool:
        return False

    @cached_property
    def compliance(self) -> Compliance:
        """Only a budget of 0 rules out single choices."""
        return comply(self.model, self.count_discount, order=np.flatnonzero(self.budgets == 0).tolist())

    def keeps(self, counts: Floats) -> bool:
        return bool((counts <= self.budgets * (1 + TIE)).all())

    def admits(self, optimal: Mask) -> bool:
        return self.keeps(self.worst(optimal))

    def worst(self, allowed: Mask) -> Floats:
        return self.trials.worst(allowed)

    def solve(self, weights: Floats, near: Solution | None = None) -> Solution:
        return self.trials.afresh(weights) if near is None else super().solve(weights, near)

    def on(self, model: Model) -> Budgets:
        return replace(self, model=model, trials=Trials(model, self.discount, self.count_discount))

    @cached_property
    def program(self) -> Program:
        return Program(self.trials, self.budgets)

    def complying(self, policies: Iterable[Indices]) -> Iterable[Indices]:
        return (policy for policy in policies if self.keeps(self.trials.of(policy).counts))

    @property
    def most_solves(self) -> int:
        """Few, since a search among the weights themselves can take over."""
        return self.trials.affordable(2e5, 12, 1000)

    def search(self, margin: float | None, origin: Floats | None = None) -> Found:
        """The weights that are best for the task, and then least. An ``origin`` makes no difference."""
        wanted = margin or self.default_margin
        if self._out_of_reach():
            return Found(wanted)
        alone = self.model.n_norms == 1 and self.budgets[0] > 0
        found = self._for_one_norm(margin) if alone else self._for_several(margin)
        if found is None and not (self.program.lottery is None and self.program.proven):
            raise Undecided("none_found")
        return found or Found(wanted)

    def _for_one_norm(self, margin: float | None) -> Found | None:
        wanted = margin or self.default_margin
        with suppress(Undecided):
            if found := walked(self, self.trials, wanted) or bisected(self, self.trials, wanted):
                return found
        return self._on_the_front(margin)[0] if self.most_solves > _SHORT_FRONT else None

    def _for_several(self, margin: float | None) -> Found | None:
        found, settled = self._on_the_front(margin)
        if settled:
            return found
        lottery, local = self.program.lottery, LocalSearch(self, self.trials, margin or self.default_margin)
        near = local.run(lottery.prices if lottery else None)
        return max(filter(None, [found, near]), key=self._task, default=None)

    def _on_the_front(self, margin: float | None) -> tuple[Found | None, bool]:
        """The answer if the front is short enough to list, and whether no other weights can be better."""
        prober = Prober(self)
        with suppress(Undecided):
            vertices, complete = targets(self, prober)
            if complete:
                found, narrow = best_vertex(vertices, self.trials, prober, margin)
                return found or Found(margin or self.default_margin, tried=prober.tried), not narrow
        return None, False

    def why_no_weights(self, names: Sequence[str]) -> Diagnosis:
        at_most = by_name(names, self.budgets)
        if self.program.lottery is None:
            return diagnosis("budgets_out_of_reach", at_most=at_most, proven=bool(self.program.proven))
        return diagnosis("only_randomised", at_most=at_most)

    def randomised(self, estimate: Estimate) -> Randomised | None:
        """On samples, its counts stay their error below the budgets."""
        best, aims = self.program.best(), self.budgets
        for _ in range(_ATTEMPTS):
            if best is None or not estimate.resampled:
                return best
            counts = partial(best.counts, discount=self.count_discount)
            most = counts(self.model) + np.where(self.budgets > 0, estimate.error(counts), 0)
            if self.keeps(most):
                return best
            aims = np.maximum(aims - 1.05 * np.maximum(most - self.budgets, 0.0), 0.5 * aims)
            best = replace(self.program, limits=aims).best()
        return None

    def _task(self, found: Found) -> float:
        return -np.inf if found.policy is None else self.trials.of(found.policy).task

    def _out_of_reach(self) -> bool:
        """Whether a budget is below what its norm could have alone, by the cheapest bound that shows it."""
        if self.compliance.least.any():
            return True
        alone = [
            self.trials.at(weights, task=0.0).value[1:] @ -weights for weights in np.eye(len(self.budgets))
        ]
        return bool((self.budgets < np.array(alone) * (1 - CLEARLY)).any())

    def cautious(self, estimate: Estimate, margin: float | None, origin: Floats | None) -> Iterator[Found]:
        """Where the policy's own count is in doubt the budget is lowered, and otherwise the margin grows."""
        lowered = self
        for attempt in range(_ATTEMPTS):
            found = lowered.search(margin)
            if found.minimal is None or found.policy is None:
                if not attempt:
                    yield found
                return
            yield found
            counts, measure = self.trials.of(found.policy).counts, self.count_discount
            own = (
                counts
                + estimate.noise(found.policy, None, measure)
                + estimate.surprises(found.policy, measure)
            )
            over = (own > self.budgets) & (counts > 0)
            if over.any():
                aims = lowered.budgets.copy()
                aims[over] = counts[over] * np.clip(self.budgets[over] / own[over], 0.5, 0.98)
                lowered = replace(self, budgets=aims)
            else:
                margin = max(3 * found.margin, 0.02 * found.minimal.weights.max())
