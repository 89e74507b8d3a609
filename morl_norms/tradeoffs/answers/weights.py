"""The answer of ``weights``: the minimal weights, their reasons, and what compliance costs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.samples.estimate import Estimate
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.planning.accuracy import SAME, Undecided
from morl_norms.planning.model import Indices
from morl_norms.problem import Problem
from morl_norms.product.behaviour import Behaviour
from morl_norms.result import by_name, diagnosis
from morl_norms.tradeoffs.answers import caveats, dead_ends
from morl_norms.tradeoffs.answers.answer import Answer, answered, limits
from morl_norms.tradeoffs.answers.reasons import Reason, reasons
from morl_norms.tradeoffs.criteria.question import Attempt, Question
from morl_norms.tradeoffs.penalties.rounding import printable

_DEAR = 1000
"""A weight of more than this many times the largest reward is worth an alternative."""


@dataclass(frozen=True)
class Alternative:
    """Checked weights for a looser demand than strict compliance."""

    slack: float
    """The share of the violations without norms that is allowed on top of the fewest."""
    guarantee: str
    """How ``bound`` counts violations: ``fewest`` (undiscounted) or ``discounted``."""
    weights: dict[str, float]
    """The penalty for each objective."""
    printed: dict[str, str]
    """The weights rounded for people. They passed the same check."""
    bound: dict[str, float]
    """The most expected violations that any optimal agent has under the weights."""
    task: float
    """The discounted task value of an optimal agent."""
    ends: float
    """The chance that this agent's episode ends."""
    error: dict[str, Any] | None
    """From samples, four standard errors, as in ``Behaviour``."""


@dataclass(frozen=True, repr=False)
class Weights(Answer):
    """The result of ``weights``: the smallest safe penalties, their reasons, and what compliance costs.

    Its ``status`` is ``guaranteed`` (checked on a known model), ``bounded`` (the same, with a slack),
    ``estimated`` (from samples), ``impossible`` (no weights are safe) or ``undecided``.
    """

    derived = ("task", "violations")
    slacks: ClassVar = (0.1, 0.01, 0.001)
    """Those that are tried for the ``alternatives``."""

    discount: float
    """The learner's discount. The weights are safe only at this one."""
    margin: float
    """How far any one weight may move and stay safe."""
    horizon: int | None
    """The step that terminates episodes, if there is one."""
    time_limit: int | None = None
    """The limit within which the agents' ``ends`` are counted, where it is not the horizon."""
    weights: dict[str, float] | None = None
    """The penalty for one violation of each objective, or ``None`` if no safe weights were found."""
    printed: dict[str, str] | None = None
    """The weights rounded for people. They passed the same check."""
    threshold: dict[str, float] | None = None
    """The infimum of the safe weights. It is itself a tie, and not safe."""
    reasons: dict[str, Reason | None] = field(default_factory=dict)
    """For each objective, the temptation that its weight must outweigh, if there is one."""
    closest: dict[str, float] | None = None
    """Where there are no weights, those with the tightest bound. ``bound`` and ``agent`` are then theirs."""
    fitting_margin: float | None = None
    """Where only the margin asked for is impossible, one that would do."""
    alternatives: tuple[Alternative, ...] = ()
    """Weights at several slacks, where strict compliance fails, makes the agent give up, or needs a huge
    weight.
    """
    best_compliant: Behaviour | None = None
    """The policy that is best for the task among those with the fewest violations."""
    unconstrained: Behaviour | None = None
    """The agent that is optimal without penalties."""
    randomised_task: float | None = None
    """With budgets, the discounted task value of ``randomised``."""
    randomised: Policy | None = field(default=None, repr=False, compare=False)
    """With budgets, the best randomised policy that keeps them."""

    @property
    def ok(self) -> bool:
        """Whether safe weights were found."""
        return self.weights is not None

    @property
    def task(self) -> float | None:
        """The discounted task value of ``agent``."""
        return self.agent.task if self.agent else None

    @property
    def violations(self) -> dict[str, float] | None:
        """The expected violations of ``agent`` in an episode, undiscounted."""
        return self.agent.violations if self.agent else None


def find_weights(problem: Problem, sampling: Sampling) -> Weights:
    return answered(problem, sampling, _weights, _agent)


def _agent(question: Question) -> Indices | None:
    with suppress(Undecided):
        if found := question.settled.found:
            return found.policy
    return None


def weights_on(estimate: Estimate) -> Weights:
    """The answer on a product that is there already, with no further step."""
    result, _ = _weights(Question(estimate))
    return replace(result, diagnoses=(*result.diagnoses, *estimate.diagnoses(result.status)))


def _weights(question: Question) -> tuple[Weights, Indices | None]:
    """The answer, and the choices of the agent under its weights."""
    estimate, strict = question.estimate, question.strict
    problem, product = estimate.problem, estimate.product
    setting = problem.discount, problem.margin or strict.default_margin, product.horizon, product.time_limit
    result = Weights(*setting, status="undecided", guarantee=problem.guarantee)
    if estimate.misleading:
        return result, None
    try:
        attempt = question.settled
        measure = question.measure(attempt.slack)
        result = replace(
            result,
            **limits(question, attempt.judged.criterion, attempt.slack),
            unconstrained=estimate.behaviour(strict.solve(np.zeros(strict.model.n_norms)).policy),
            best_compliant=None if len(measure.infinite) else estimate.behaviour(measure.best_compliant),
            diagnoses=tuple(dead_ends.fallback(question, attempt)),
        )
        result = (_without_weights if attempt.weights is None else _with_weights)(result, question, attempt)
        result = _with_randomised(result, question, attempt)
    except Undecided as error:
        return replace(result, diagnoses=(error.diagnosis,)), None
    dear = attempt.weights is not None and attempt.weights.max() > _DEAR * 100 * strict.default_margin
    failed = question.attempt(question.slack).weights is None
    if question.open.any() and not question.slack and (failed or dear or "gives_up" in result.codes):
        result = replace(result, alternatives=tuple(_alternatives(question)))
    return result, attempt.found.policy if attempt.found else None


def _with_weights(result: Weights, question: Question, attempt: Attempt) -> Weights:
    estimate, judged, found = question.estimate, attempt.judged, attempt.found
    assert found and found.minimal and found.policy is not None and found.threshold is not None
    assert result.unconstrained is not None
    names, weights, agent = (
        estimate.problem.objectives,
        found.minimal.weights,
        estimate.behaviour(found.policy),
    )
    # Safe weights leave strict compliance no room, and on a large model the solves for a bound are dear.
    bound = judged.criterion.limits if judged.criterion is question.strict else judged.bound(weights)
    remarks = [
        *caveats.of_agent(agent, result.best_compliant, result.unconstrained, result.time_limit),
        *result.diagnoses,
        *caveats.of_problem(estimate),
    ]
    if found.margin != result.margin:
        code = "margin_shrank" if found.margin < result.margin else "margin_widened"
        remarks.append(diagnosis(code, asked=result.margin, margin=found.margin))
    if not found.exhaustive:
        remarks.append(diagnosis("not_exhaustive"))
    if result.at_most is None and result.guarantee == "fewest" and not estimate.exact:
        for name, fewest in (result.fewest or {}).items():
            if agent.violations[name] > fewest * (1 + SAME):
                remarks.append(diagnosis("within_noise", norm=name, gap=agent.violations[name] - fewest))
    error = result.error
    if error is not None and found.threshold_error is not None:
        error = error | {"threshold": by_name(names, found.threshold_error)}
    return replace(
        result,
        status="estimated" if not estimate.exact else "bounded" if attempt.slack else "guaranteed",
        margin=found.margin,
        weights=by_name(names, weights),
        printed=_printed(attempt),
        threshold=by_name(names, found.threshold),
        bound=by_name(names, bound),
        reasons=reasons(estimate.product, found.minimal, found.policy),
        agent=agent,
        error=error,
        diagnoses=tuple(remarks),
    )


def _printed(attempt: Attempt) -> dict[str, str]:
    assert attempt.found and attempt.found.minimal
    texts = printable(attempt.found.minimal, lambda weights: bool(attempt.judged.check(weights).safe))
    return dict(zip(attempt.judged.estimate.problem.objectives, texts, strict=True))


def _without_weights(result: Weights, question: Question, attempt: Attempt) -> Weights:
    estimate, found, names = question.estimate, attempt.found, question.estimate.problem.objectives
    remarks = [*result.diagnoses, dead_ends.why_none(question, attempt)]
    if found is not None:
        # Samples can show that there are no weights, but not prove it.
        status = "impossible" if estimate.exact else "undecided"
        threshold = None if found.threshold is None else by_name(names, found.threshold)
        result = replace(result, status=status, threshold=threshold, fitting_margin=found.fitting_margin)
    if (weights := dead_ends.closest(attempt)) is not None:
        bound, agent = attempt.judged.bound(weights), attempt.judged.criterion.solve(weights).policy
        result = replace(
            result,
            closest=by_name(names, weights),
            bound=by_name(names, bound),
            agent=estimate.behaviour(agent),
        )
        remarks += filter(None, [dead_ends.reachable_budgets(question, attempt, bound)])
    return replace(
        result, diagnoses=tuple(dict(zip((each.code for each in remarks), remarks, strict=True)).values())
    )


def _with_randomised(result: Weights, question: Question, attempt: Attempt) -> Weights:
    with suppress(Undecided):
        if (best := attempt.judged.criterion.randomised(question.estimate)) is not None:
            task = best.task(question.strict.model, question.strict.discount)
            return replace(result, randomised_task=task, randomised=question.estimate.randomised(best))
    return result


def _alternatives(question: Question) -> Iterator[Alternative]:
    names = question.estimate.problem.objectives
    for slack in Weights.slacks:
        with suppress(Undecided):
            attempt = question.attempt(slack)
            if attempt.found and attempt.found.policy is not None and attempt.weights is not None:
                agent, judged = question.estimate.behaviour(attempt.found.policy), attempt.judged
                weights, bound = (
                    by_name(names, attempt.weights),
                    by_name(names, judged.bound(attempt.weights)),
                )
                guarantee = judged.criterion.guarantee
                yield Alternative(
                    slack, guarantee, weights, _printed(attempt), bound, agent.task, agent.ends, agent.error
                )
