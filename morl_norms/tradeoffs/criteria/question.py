"""The criterion that a problem asks for, and the one that takes its place where strict compliance fails."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.model import Floats, Mask
from morl_norms.result import Diagnosis
from morl_norms.tradeoffs.budgets.trials import Trials
from morl_norms.tradeoffs.criteria.budgets import Budgets
from morl_norms.tradeoffs.criteria.strict import Strict
from morl_norms.tradeoffs.criteria.uncertainty import Uncertainty, judged_on
from morl_norms.tradeoffs.penalties.criterion import Criterion, Found

DEFAULT_SLACK = 0.01


@dataclass(frozen=True, eq=False)
class Attempt:
    """A search for weights under one criterion."""

    judged: Uncertainty
    slack: float
    found: Found | None
    obstacle: Diagnosis | None = None
    """Why nothing was established, if so."""

    @property
    def weights(self) -> Floats | None:
        return self.found.minimal.weights if self.found and self.found.minimal else None


@dataclass(frozen=True, eq=False)
class Question:
    estimate: Estimate
    _attempts: dict[float, Attempt] = field(default_factory=dict)

    @cached_property
    def strict(self) -> Strict:
        problem, model = self.estimate.problem, self.estimate.product.model
        if model.n_tasks > 1:
            problem.require_one_task()
        return Strict(model, problem.discount, problem.guarantee)

    @cached_property
    def _discounted(self) -> Strict:
        return replace(self.strict, guarantee="discounted")

    @cached_property
    def open(self) -> Mask:
        """The objectives that have no budget of their own."""
        problem = self.estimate.problem
        return np.array([name not in problem.budgets for name in problem.objectives], np.bool_)

    def measure(self, slack: float) -> Strict:
        """Strict compliance by the measure that budgets with this slack count by.

        A slack on an infinite count would say nothing, and ``everywhere`` has no count from the start.
        """
        strict = self.strict
        if slack and (strict.everywhere or self.open[strict.infinite].any()):
            return self._discounted
        return strict

    @cached_property
    def _trials(self) -> dict[str, Trials]:
        measures = (self.strict, self._discounted)
        return {each.guarantee: Trials(each.model, each.discount, each.count_discount) for each in measures}

    def within(self, budgets: Floats, guarantee: str) -> Budgets:
        return Budgets(self.strict.model, self.strict.discount, guarantee, budgets, self._trials[guarantee])

    def criterion(self, slack: float) -> Criterion:
        """The problem's budgets, and for the others ``fewest + slack × max(fewest, without norms)``."""
        problem, strict = self.estimate.problem, self.measure(slack)
        if not (slack or problem.budgets):
            return strict
        if strict.everywhere:
            raise InputError(
                'a budget counts from the start, so it needs the guarantee "fewest" or "discounted"'
            )
        budgets = np.array([problem.budgets.get(name, np.inf) for name in problem.objectives])
        if self.open.any():
            least = strict.limits
            if slack:
                free = self._trials[strict.guarantee].at(np.zeros(len(budgets))).counts
                least = least + slack * np.maximum(least, np.where(np.isinf(free), 1.0, free))
            budgets[self.open] = least[self.open]
        return self.within(budgets, strict.guarantee)

    @property
    def slack(self) -> float:
        """The one that the problem asks for."""
        return (self.estimate.problem.slack or 0.0) if self.open.any() else 0.0

    @cached_property
    def asked(self) -> Uncertainty:
        """The problem's own criterion. On samples, a slack is widened by the error of its weights' bound."""
        criterion = self.criterion(self.slack)
        if self._widens(criterion):
            return self.attempt(self.slack).judged
        return judged_on(self.estimate, criterion)

    def _widens(self, criterion: Criterion) -> bool:
        return criterion is not self.strict and bool(self.estimate.resampled) and bool(self.open.any())

    def attempt(self, slack: float) -> Attempt:
        if slack not in self._attempts:
            self._attempts[slack] = self._attempt(slack)
        return self._attempts[slack]

    def _attempt(self, slack: float) -> Attempt:
        criterion, margin = self.criterion(slack), self.estimate.problem.margin
        widens = self._widens(criterion)
        judged = self.asked if slack == self.slack and not widens else judged_on(self.estimate, criterion)
        try:
            if widens and (found := criterion.search(margin)).minimal is not None:
                # The fewest violations are themselves an estimate, so the error is added to what comes of
                # them.
                wider = np.maximum(criterion.limits, self.open * judged.bound(found.minimal.weights))
                judged = judged_on(self.estimate, self.within(wider, criterion.guarantee))
                if judged.check(found.minimal.weights).safe:
                    return Attempt(judged, slack, found)
            return Attempt(judged, slack, judged.search(margin))
        except Undecided as error:
            return Attempt(judged, slack, None, error.diagnosis)

    @property
    def falls_back(self) -> bool:
        """Whether the default slack may take the place of strict compliance."""
        return self.estimate.problem.slack is None and bool(self.open.any())

    @cached_property
    def settled(self) -> Attempt:
        """The attempt that answers the question."""
        first = self.attempt(self.slack)
        return self.attempt(DEFAULT_SLACK) if first.weights is None and self.falls_back else first
