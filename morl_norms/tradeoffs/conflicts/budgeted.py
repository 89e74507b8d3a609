"""Conflicts where a norm is kept as long as it is within its budget.

A norm's *allowance* is its budget, or its fewest violations alone if that is more. Norms conflict when no
policy, randomised or not, keeps all their allowances. In a priority order each norm in turn gets its
allowance or, if the higher ones leave no room for that, as few violations as they do leave room for.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning.accuracy import CLEARLY, SAME, Undecided
from morl_norms.planning.compliance import comply, count_discount
from morl_norms.planning.model import Floats
from morl_norms.planning.priorities import Norms, minimal_conflicts
from morl_norms.product.episode import episode, way_to
from morl_norms.result import by_name, diagnosis
from morl_norms.tradeoffs.budgets.optimum import Lottery, Program
from morl_norms.tradeoffs.budgets.trials import Trials
from morl_norms.tradeoffs.conflicts.orders import Ranking, grouped
from morl_norms.tradeoffs.conflicts.result import WITH_EPISODES, Conflicts, Dilemma, Group

_EVERY_ORDER = 5
_SOLVES_PER_PROGRAM = 20


class WithinBudgets:
    def __init__(self, estimate: Estimate, max_solves: int) -> None:
        problem, model = estimate.problem, estimate.product.model
        self.estimate, self.names, self.most = (
            estimate,
            problem.objectives,
            max_solves // _SOLVES_PER_PROGRAM + 1,
        )
        self.norms, self.has_task = range(model.n_norms), model.n_tasks == 1
        model = model if self.has_task else replace(model, task=0 * model.task[:, :1])
        self.guarantee = "fewest" if problem.guarantee == "fewest" else "discounted"
        self.trials = Trials(model, problem.discount, count_discount(self.guarantee, problem.discount))
        best = [comply(model, self.trials.count_discount, order=[norm]) for norm in self.norms]
        self.alone = np.array([each.least[norm] for norm, each in enumerate(best)])
        free = self.trials.at(np.zeros(model.n_norms))
        slack = (problem.slack or 0) * np.maximum(
            self.alone, np.where(np.isinf(free.counts), 1.0, free.counts)
        )
        loosened = self.alone + np.nan_to_num(slack, nan=0.0)
        self.budgets = np.array([problem.budgets.get(name, loosened[n]) for n, name in enumerate(self.names)])
        policies = [free.policy, *(model.first_of(each.allowed) for each in best)]
        self.noise = np.max(
            [estimate.noise(each, None, self.trials.count_discount) for each in policies], axis=0
        )
        # A fewest count is on the very edge of what can be had, which a linear program cannot hold to.
        self.allowances = np.maximum(self.budgets, self.alone * (1 + SAME))
        self._programs: dict[tuple[bytes, int | None], Program] = {}

    def of(self, strict: Conflicts) -> Conflicts:
        """What becomes of the conflicts among the fewest violations."""
        sets, all_sets = self._conflicts(self.allowances + self.noise)
        apparent = self._conflicts(self.allowances)[0] if self.noise.any() else []
        groups, orders, all_orders = self._groups(bool(sets))
        status = "exact" if strict.status == "partial" else strict.status
        found = [each for each in strict.diagnoses if each.code not in ("left_out", "conflicts_within_noise")]
        if left_out := [
            part for part, whole in (("conflicts", all_sets), ("orders", all_orders)) if not whole
        ]:
            status = "partial" if status == "exact" else status
            found.append(diagnosis("left_out", parts=left_out))
        if doubtful := [self._named(norms) for norms in apparent if norms not in sets]:
            found.append(diagnosis("conflicts_within_noise", conflicts=doubtful))
        costs = None
        if self.has_task:
            tasks = np.array([self._lottery(self._limits([norm])).task for norm in self.norms])
            gaps = self.trials.at(np.zeros(len(tasks))).task - tasks
            costs = by_name(self.names, np.where(gaps > SAME * np.abs(tasks), gaps, 0.0))
            if not all(each.proven for each in self._programs.values()):
                found.append(diagnosis("stationary_only"))
        return replace(
            strict,
            status=status,
            alone=by_name(self.names, self.alone),
            conflicts=list(map(self._named, sets)),
            dilemmas=[[self._dilemma(each, n) for n in sorted(each)[::-1]] for each in sets[:WITH_EPISODES]],
            groups=groups,
            orders=orders,
            costs=costs,
            free=[name for name, cost in (costs or {}).items() if not cost],
            at_most=by_name(self.names, self.budgets),
            guarantee=self.guarantee,
            diagnoses=tuple(found),
        )

    def _named(self, norms: Norms) -> list[str]:
        return [self.names[norm] for norm in sorted(norms)]

    def _program(self, limits: Floats, sparing: int | None = None) -> Program:
        return self._programs.setdefault((limits.tobytes(), sparing), Program(self.trials, limits, sparing))

    def _lottery(self, limits: Floats) -> Lottery:
        """The best for the task within limits that some policy is known to keep."""
        if (lottery := self._program(limits).lottery) is None:
            raise Undecided("counts_too_close")
        return lottery

    def _can_keep(self, limits: Floats) -> bool:
        program = self._program(limits)
        if program.lottery is None and not program.proven:
            raise Undecided("counts_too_close")
        return program.lottery is not None

    def _conflicts(self, allowances: Floats) -> tuple[list[Norms], bool]:
        def together(norms: Sequence[int]) -> bool:
            return self._can_keep(np.where(np.isin(self.norms, norms), allowances, np.inf))

        return minimal_conflicts(together, dict(enumerate(self.norms)), self.most)

    def _limits(self, order: Sequence[int]) -> Floats:
        """What each norm of the order is held to."""
        limits = np.full(len(self.names), np.inf)
        for norm in order:
            higher, limits[norm] = limits.copy(), self.allowances[norm]
            if not self._can_keep(limits.copy()):
                least = self._program(higher, norm).lottery
                limits[norm] = np.inf if least is None else least.counts[norm] * (1 + SAME)
        return limits

    def _dilemma(self, conflict: Norms, norm: int) -> Dilemma:
        kept, product = sorted(conflict - {norm}), self.estimate.product
        lottery = self._lottery(self._limits([*kept, norm]))
        policy = max(lottery.columns, key=lambda each: each.counts[norm]).policy
        ways = (
            way_to(product.model, policy, start, product.model.violates(norm))
            for start in product.model.starts
        )
        run = episode(product, policy, next(filter(None, ways), []))
        return Dilemma(
            tuple(self._named(conflict - {norm})), self.names[norm], float(lottery.counts[norm]), run
        )

    def _groups(self, in_conflict: bool) -> tuple[list[Group], dict[str, dict[str, float]], bool]:
        norms, names = self.norms, self.names
        complete = not in_conflict or (len(norms) <= _EVERY_ORDER and 2 ** len(norms) <= self.most)
        tried = [
            (top, *(norm for norm in norms if norm != top)) for top in (norms if in_conflict else norms[:1])
        ]
        tried = list(permutations(norms)) if complete and in_conflict else tried
        limits = np.array([self._limits(order) for order in tried])
        ranking = Ranking(limits, np.nan_to_num(CLEARLY * limits, posinf=0.0) + self.noise)

        def outcome(first: int) -> Group:
            lottery, over = self._lottery(limits[first]), limits[first] > self.allowances + self.noise
            return Group(
                order=tuple(names[norm] for norm in tried[first]),
                violations=by_name(names, lottery.counts),
                gives_way=tuple(names[norm] for norm in norms if over[norm]),
                task=lottery.task if self.has_task else None,
                error=None if self.estimate.exact else by_name(names, self.noise),
            )

        return *grouped(ranking, outcome, names, complete), complete
