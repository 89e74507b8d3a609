"""What a policy earns and violates: the answer of ``evaluate``, and its exact computation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from morl_norms.learning.policies.protocol import Chances
from morl_norms.planning.accuracy import SAME
from morl_norms.planning.evaluation import expected_total, violations
from morl_norms.planning.model import END, Mask, Model
from morl_norms.planning.randomised import averaged
from morl_norms.problem import Problem
from morl_norms.product.behaviour import behaviour
from morl_norms.product.planned import Product
from morl_norms.result import Result, by_name, diagnosis

Interval = tuple[float, float]
Planned = Callable[[Product, int, Mask], tuple[Chances, bool]]


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """The result of ``evaluate``: what a policy or controller earns and violates."""

    task: float
    """The task's discounted value."""
    violations: dict[str, float]
    """The expected violations in an episode, undiscounted."""
    ends: float
    """The chance that an episode terminates. A sampled one that does not is counted as far as it went."""
    exact: bool
    """Whether the values were computed on a known model. Otherwise they come from fresh ``episodes`` or,
    without those, from the experience that the policy was learned from."""
    episodes: int | None = None
    """How many fresh episodes were run, if any."""
    intervals: dict[str, Interval] | None = None
    """For sampled values, 95% confidence intervals, for ``task`` and each objective."""
    unknown: int = 0
    """The states, or sampled steps, in which a policy had learned nothing."""
    aborted: float = 0.0
    """The chance that an episode stops in such a state, for want of a fallback. It then has the task value
    that it had earned so far, and one more violation of each objective, so that it is never clean."""
    discounted: dict[str, float] | None = None
    """With budgets, a slack or a discounted measure, the discounted violations."""
    discounted_intervals: dict[str, Interval] | None = None
    """For sampled values, 95% confidence intervals for ``discounted``."""
    at_most: dict[str, float] | None = None
    """The budgets that it was held to."""
    guarantee: str | None = None
    """How the budgets count violations: ``fewest`` (undiscounted) or ``discounted``."""
    length: float | None = None
    """The mean steps of the sampled episodes."""
    by_norm: dict[str, float] | None = None
    """Where norms share a rank, each one's own part of ``violations``. An aborted episode adds to none."""
    by_norm_intervals: dict[str, Interval] | None = None
    """For sampled values, 95% confidence intervals for ``by_norm``."""

    def __post_init__(self) -> None:
        found = []
        if self.unfinished:
            found.append(diagnosis("truncated" if self.episodes else "never_ends", chance=self.unfinished))
        if self.unknown:
            facts = {"count": self.unknown, "sampled": bool(self.episodes), "fallback": not self.aborted}
            found.append(diagnosis("unknown_states", **facts))
        if self.aborted:
            found.append(diagnosis("aborted", chance=self.aborted))
        object.__setattr__(self, "diagnoses", self.diagnoses or tuple(found))

    @property
    def unfinished(self) -> float:
        """The chance that an episode is truncated or never ends."""
        rest = 1 - self.ends - self.aborted
        return rest if rest > SAME else 0.0

    @property
    def ok(self) -> bool:
        """Whether no episode was aborted, and each budget is shown to hold."""
        return not {"aborted", "budget_broken", "budget_not_shown"} & set(self.codes)


def exactly(problem: Problem, product: Product, plans: Sequence[tuple[float, Planned]]) -> Evaluation:
    """The expectation over some plans, each with its chance."""
    shares, each = np.array([share for share, _ in plans]), [_of(problem, product, plan) for _, plan in plans]

    def mean(key: str) -> Any:
        figures = [getattr(one, key) for one in each]
        if isinstance(figures[0], dict):
            return by_name(figures[0], shares @ np.array([[*one.values()] for one in figures]))
        return figures[0] if figures[0] is None else float(shares @ figures)

    means = {key: mean(key) for key in ("task", "violations", "ends", "aborted", "discounted", "by_norm")}
    return Evaluation(**means, exact=product.exact, unknown=sum(one.unknown for one in each))


def _of(problem: Problem, product: Product, planned: Planned) -> Evaluation:
    """Evaluate a policy whose actions depend on the product's state alone, asking only where it goes."""
    model = product.model
    chances, queue, unknown = np.zeros(model.n_choices), model.starts.tolist(), 0
    reached, stops = {END, *queue}, []
    for state in queue:
        first, stop = model.first_choice[state : state + 2].tolist()
        actions, mask = model.action[first:stop].tolist(), np.zeros(problem.observer.n_actions, np.bool_)
        mask[actions] = True
        options, known = planned(product, state, mask)
        unknown += not known
        if not options:
            stops.append(state)
            chances[first] = 1.0
            continue
        for action, chance in options.items():
            chances[choice := first + actions.index(action)] = chance
            for successor in model.successor[slice(*model.first_outcome[choice : choice + 2])].tolist():
                if successor not in reached:
                    reached.add(successor)
                    queue.append(successor)
    kept = np.sort(queue)  # the states of the chain
    chain, aborted = averaged(model, chances), 0.0
    if stops:
        outcomes = np.repeat(np.isin(kept, stops), np.diff(chain.first_outcome))
        chain = _aborting(chain, outcomes)
        aborted = expected_total(chain, chain.states, outcomes.astype(float))
    own = {key: getattr(product, key)[kept] for key in ("base_state", "joint", "step_number")}
    done = behaviour(replace(product, model=chain, **own), chain.states, problem.discount)
    discounted = violations(chain, chain.states, problem.discount) if problem.shows_discounted else None
    return Evaluation(
        done.task,
        done.violations,
        max(done.ends - aborted, 0.0),
        product.exact,
        unknown=unknown,
        aborted=aborted,
        discounted=None if discounted is None else by_name(problem.objectives, discounted),
        by_norm=done.by_norm,
    )


def _aborting(model: Model, outcomes: Mask) -> Model:
    """The model in which these outcomes earn nothing, violate each objective once and end the episode."""
    return replace(
        model,
        successor=np.where(outcomes, np.int32(END), model.successor),
        task=np.where(outcomes[:, None], 0.0, model.task),
        charge=np.where(outcomes, np.int32(len(model.charges)), model.charge),
        charges=np.vstack([model.charges, np.ones(model.n_norms)]),
    )
