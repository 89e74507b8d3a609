"""The optimal policies at the weights tried so far. Searches for different budgets share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morl_norms.planning.evaluation import evaluate, violations
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.planning.solver import Solution, solve
from morl_norms.planning.worst_case import most_violations
from morl_norms.progress import announce

_REMEMBERED = 20_000_000
"""How many states the remembered policies may have in all."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Most are only asked for their counts, so each figure is worked out when it is first needed."""

    policy: Indices
    model: Model
    discount: float
    count_discount: float

    @cached_property
    def _values(self) -> tuple[Floats, Floats]:
        values = evaluate(self.model, self.policy, self.discount)
        return values.start, values.start_size

    @property
    def value(self) -> Floats:
        """The task, and minus each norm's violations, discounted."""
        return self._values[0]

    @property
    def size(self) -> Floats:
        return self._values[1]

    @cached_property
    def counts(self) -> Floats:
        """The violations by the measure."""
        if self.count_discount == self.discount:
            return 0.0 - self.value[1:]
        return violations(self.model, self.policy, self.count_discount)

    @property
    def task(self) -> float:
        return float(self.value[0])


class Trials:
    def __init__(self, model: Model, discount: float, count_discount: float) -> None:
        self.model, self.discount, self.count_discount = model, discount, count_discount
        self._at: dict[bytes, Trial] = {}
        self._of: dict[bytes, Trial] = {}
        self._latest: Solution | None = None
        self._afresh: tuple[bytes, Solution] | None = None
        self._worst: dict[bytes, Floats] = {}

    def __iter__(self) -> Iterator[Trial]:
        return iter(list(self._of.values()))

    def affordable(self, work: float, least: int, most: int) -> int:
        """How many solves take about as long as one of a model with cycles and ``work`` outcomes."""
        outcomes = len(self.model.successor) / (20 if self.model.acyclic else 1)
        return int(np.clip(work / outcomes, least, most))

    def at(self, weights: Floats, task: float = 1.0) -> Trial:
        """An optimal policy under these penalties, if the task weighs so much."""
        mix = np.append(task, weights)
        if (trial := self._at.get(mix.tobytes())) is None:
            announce("Searching for weights", len(self._at))
            self._latest = solve(self.model, mix, self.discount, self._latest)
            trial = self._at[mix.tobytes()] = self.of(self._latest.policy)
        return trial

    def afresh(self, weights: Floats) -> Solution:
        """The solution that owes nothing to earlier ones, and so is the one that ``verify`` finds."""
        if (known := self._afresh) is None or known[0] != weights.tobytes():
            known = self._afresh = (
                weights.tobytes(),
                solve(self.model, np.append(1.0, weights), self.discount),
            )
        return known[1]

    def worst(self, allowed: Mask) -> Floats:
        if (key := np.packbits(allowed).tobytes()) not in self._worst:
            self._worst[key] = most_violations(self.model, allowed, self.count_discount)
        return self._worst[key]

    def of(self, policy: Indices) -> Trial:
        if (trial := self._of.get(policy.tobytes())) is None:
            if len(self._of) * len(policy) > _REMEMBERED:
                self._at.clear()
                self._of.clear()
            trial = self._of[policy.tobytes()] = Trial(policy, self.model, self.discount, self.count_discount)
        return trial
