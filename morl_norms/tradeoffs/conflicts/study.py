"""Finding the conflicts among a problem's norms, their episodes, and the outcomes of the priority orders."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning import graph
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import Indices, Mask
from morl_norms.planning.parallel import parallel_map
from morl_norms.planning.priorities import Norms, Orders, TooMany, compatible, minimal_conflicts, minimise
from morl_norms.planning.solver import solve
from morl_norms.product.episode import episode, way_to
from morl_norms.result import Diagnosis, by_name, diagnosis
from morl_norms.tradeoffs.conflicts.budgeted import WithinBudgets
from morl_norms.tradeoffs.conflicts.contradictions import contradictions
from morl_norms.tradeoffs.conflicts.finishing import Finishing
from morl_norms.tradeoffs.conflicts.noise import minimise_within_noise
from morl_norms.tradeoffs.conflicts.orders import Ranking, grouped
from morl_norms.tradeoffs.conflicts.result import WITH_EPISODES, Conflicts, Dilemma, Group

MAX_SOLVES = 20_000


def plan_conflicts(estimate: Estimate, max_solves: int = MAX_SOLVES) -> Conflicts:
    """The conflicts on a model of the problem, known or estimated."""
    if not estimate.problem.objectives:
        raise InputError(
            "the problem has no norm that could be in conflict (one with `weight` has its price)"
        )
    try:
        study = _Study(estimate, max_solves)
        found = study.with_costs(study.conflicts())
        return WithinBudgets(estimate, max_solves).of(found) if estimate.problem.has_budgets else found
    except Undecided as error:
        return Conflicts("undecided", evidence=estimate.evidence, diagnoses=(error.diagnosis,))


class _Study:
    def __init__(self, estimate: Estimate, max_solves: int) -> None:
        self.estimate, self.max_solves = estimate, max_solves
        self.model, self.names = estimate.product.model, estimate.problem.objectives
        self.norms, self.whole = range(len(self.names)), graph.whole(self.model)
        self.together = partial(compatible, self.model)
        self.orders = Orders(self.model, partial(minimise_within_noise, estimate), max_solves)
        alone = partial(minimise_within_noise, estimate, self.whole, doubt_zeros=True)
        self.alone = list(parallel_map(self.model, alone, self.norms))
        self.task = np.repeat([1.0, 0.0], [self.model.n_tasks, self.model.n_norms])

    def conflicts(self) -> Conflicts:
        estimate, names = self.estimate, self.names
        masks = {norm: best.choices for norm, best in enumerate(self.alone)}
        most = self.max_solves // 4 + 1
        sets, all_sets = minimal_conflicts(self.together, masks, most)
        finishing, all_finishing = minimal_conflicts(Finishing(estimate.product).together, masks, most)
        all_sets &= all_finishing
        groups, orders, all_orders = self._groups(in_conflict=bool(sets))
        dilemmas = [
            [self._dilemma(each, norm) for norm in sorted(each)[::-1]] for each in sets[:WITH_EPISODES]
        ]
        status, found = "exact", []
        if left_out := [
            part for part, whole in (("conflicts", all_sets), ("orders", all_orders)) if not whole
        ]:
            status, found = "partial", [diagnosis("left_out", parts=left_out)]
        if any(np.isinf(count) for group in groups for count in group.violations.values()):
            found.append(diagnosis("infinite_counts"))
        if not estimate.exact:
            status = "undecided" if estimate.misleading else "estimated"
            found += self._within_noise(sets)
        elif not (self.orders.certain and all(best.certain for best in self.alone)):
            status = "undecided"
            found.append(diagnosis("counts_too_close"))
        return Conflicts(
            status,
            alone={name: best.least for name, best in zip(names, self.alone, strict=True)},
            conflicts=[[names[norm] for norm in sorted(norms)] for norms in sets],
            stalls=[[names[norm] for norm in sorted(norms)] for norms in finishing if norms not in sets],
            dilemmas=dilemmas,
            groups=groups,
            orders=orders,
            contradictions=contradictions(estimate.problem, estimate.product),
            evidence=estimate.evidence,
            error=self._errors(),
            diagnoses=tuple(found),
        )

    def _within_noise(self, confirmed: list[Norms]) -> list[Diagnosis]:
        if not self.estimate.resampled:
            return []
        masks = {norm: minimise(self.whole, norm).choices for norm in self.norms}
        apparent = [
            norms for norms in minimal_conflicts(self.together, masks, 64)[0] if norms not in confirmed
        ]
        named = [[self.names[norm] for norm in sorted(norms)] for norms in apparent]
        return [diagnosis("conflicts_within_noise", conflicts=named)] if named else []

    def _errors(self) -> dict[str, Any] | None:
        estimate = self.estimate
        if estimate.exact:
            return None
        alone = [
            estimate.noise(self._best(minimise(self.whole, norm).choices)[1])[norm] for norm in self.norms
        ]
        free, discount = self._best(self.model.every_choice())[1], estimate.problem.discount
        task = estimate.error(lambda model: evaluate(model, free, discount).start @ self.task)
        return {"alone": by_name(self.names, np.array(alone)), "task": float(task)}

    def with_costs(self, result: Conflicts) -> Conflicts:
        if self.model.n_tasks > 1:
            return replace(result, diagnoses=(*result.diagnoses, diagnosis("no_task_weights")))
        free, costs, costless = solve(self.model, self.task, self.estimate.problem.discount), {}, []
        for norm, name in enumerate(self.names):
            kept = self.alone[norm].choices
            if self.estimate.resampled:
                kept = minimise_within_noise(self.estimate, self.whole, norm).choices
            # The graph decides, since a cost that is far off leaves no mark on the start's value.
            if compatible(self.model, [free.optimal, kept]):
                costless.append(name)
            costs[name] = 0.0 if name in costless else max(free.start_value - self._best(kept)[0], 0.0)
        return replace(result, unconstrained=free.start_value, costs=costs, free=costless)

    def _best(self, allowed: Mask) -> tuple[float, Indices]:
        """The best task value among the allowed choices, and that policy on the whole model."""
        part = graph.restrict(self.model, allowed, from_start=True)
        solution = solve(part.model, self.task, self.estimate.problem.discount)
        return solution.start_value, part.lift(solution.policy, self.model)

    def _dilemma(self, conflict: Norms, norm: int) -> Dilemma:
        model, kept = self.model, sorted(conflict - {norm})
        outcome = self.orders.follow([*kept, norm, *(other for other in self.norms if other not in conflict)])
        policy = self._best(model.only(outcome.choices))[1]
        # The episode goes by a choice that is worse for the norm, and on to a violation.
        made, opening = model.only(policy), []
        reached = graph.reach(model, made)
        if (choice := reached.first(made & ~self.alone[norm].choices)) is not None:
            state, counted = int(model.owner[choice]), model.violates(norm)
            opening = [*reached.way_to(state), *way_to(model, policy, state, counted)]
        run = episode(self.estimate.product, policy, opening)
        return Dilemma(tuple(self.names[each] for each in kept), self.names[norm], outcome.counts[norm], run)

    def _groups(self, in_conflict: bool) -> tuple[list[Group], dict[str, dict[str, float]], bool]:
        names, norms = self.names, self.norms
        outcomes, complete = [self.orders.follow(norms)], True
        try:
            outcomes += self.orders.outcomes() if in_conflict else []
        except TooMany:
            complete = False
            outcomes += [
                self.orders.follow([top, *(norm for norm in norms if norm != top)]) for top in norms[1:]
            ]
        counts = np.array([[outcome.counts[norm] for norm in norms] for outcome in outcomes])
        noise = np.zeros(counts.shape)
        if not self.estimate.exact:
            noise[:] = [
                self.estimate.noise(self._best(self.model.only(each.choices))[1]) for each in outcomes
            ]

        def outcome(first: int) -> Group:
            allowed = self.model.only(outcomes[first].choices)
            worse = [
                norm for norm in norms if not compatible(self.model, [allowed, self.alone[norm].choices])
            ]
            return Group(
                order=tuple(names[norm] for norm in outcomes[first].order),
                violations=by_name(names, counts[first]),
                gives_way=tuple(names[norm] for norm in worse if in_conflict),
                task=self._best(allowed)[0] if self.model.n_tasks == 1 else None,
                error=None if self.estimate.exact else by_name(names, noise[first]),
            )

        return *grouped(Ranking(counts, noise), outcome, names, complete), complete
