"""What the answers of ``weights`` and ``verify`` share, and how they come from a model or from samples."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from morl_norms.errors import InputError
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.samples.estimate import Estimate, Evidence
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.planning.model import Indices
from morl_norms.problem import Problem
from morl_norms.product.behaviour import Behaviour
from morl_norms.product.planned import Product
from morl_norms.result import Result, by_name, plain
from morl_norms.tradeoffs.criteria.question import Question
from morl_norms.tradeoffs.penalties.criterion import Criterion


@dataclass(frozen=True, repr=False, kw_only=True)
class Answer(Result):
    """What the results of ``weights`` and ``verify`` have in common."""

    status: str
    """What the answer rests on. The description of the class lists its values."""
    guarantee: str
    """How ``bound``, ``least`` and ``at_most`` count violations: undiscounted under ``fewest``, and
    discounted under ``discounted`` and ``everywhere``.
    """
    slack: float = 0.0
    """The share of the violations without norms that was allowed on top of the fewest."""
    at_most: dict[str, float] | None = None
    """Each objective's budget, whether given or made from the slack. ``None`` under strict compliance."""
    bound: dict[str, float] | None = None
    """The most expected violations that any optimal agent has under the weights."""
    least: dict[str, float] | None = None
    """The fewest expected violations by priority, counted as ``guarantee`` says."""
    fewest: dict[str, float] | None = None
    """The fewest expected violations by priority, undiscounted."""
    agent: Behaviour | None = None
    """An optimal agent under the weights. If some optimal agent does not comply, it is one of those."""
    error: dict[str, dict[str, float]] | None = None
    """From samples, four standard errors of ``least``, ``fewest`` and ``threshold``."""
    evidence: Evidence | None = None
    """From samples, how much experience the answer rests on."""
    fresh: Evaluation | None = field(default=None, repr=False)
    """From samples, how the agent did in fresh episodes."""
    policy: Any = field(default=None, repr=False, compare=False)
    """From samples, the policy that was learned under the weights."""
    estimate: Estimate | None = field(default=None, repr=False, compare=False)

    @property
    def experience(self) -> Experience | None:
        """From samples, the steps that the answer rests on, which later calls can reuse."""
        return self.estimate.experience if self.estimate else None

    def to_dict(self) -> dict[str, Any]:
        evidence = plain(self.evidence)
        return super().to_dict() | {"evidence": evidence and evidence | {"fresh": plain(self.fresh)}}


def limits(question: Question, criterion: Criterion, slack: float) -> dict[str, Any]:
    """The fields of an ``Answer`` that say what was asked for, and how few violations there can be."""
    estimate, measure = question.estimate, question.measure(slack)
    names = estimate.problem.objectives
    found: dict[str, Any] = {
        "guarantee": criterion.guarantee,
        "slack": slack,
        "at_most": by_name(names, criterion.limits) if slack or estimate.problem.budgets else None,
        "least": by_name(names, measure.limits),
        "fewest": by_name(names, question.strict.fewest),
    }
    if not estimate.exact:
        errors = {"least": measure.count_discount, "fewest": 1.0}
        found["error"] = {
            key: by_name(names, estimate.noise(measure.best_compliant, discount=discount))
            for key, discount in errors.items()
        }
    return found


def answered[A: Answer](
    problem: Problem,
    sampling: Sampling,
    answer: Callable[[Question], tuple[A, Indices | None]],
    agent: Callable[[Question], Indices | None] | None = None,
) -> A:
    """``answer`` gives a result and its agent's choices. From samples, that agent is tried out on the way.

    ``agent`` gives only the choices, where that is less work. The result depends on the final experience
    alone, so that a rerun on it gives the same.
    """
    if not problem.objectives:
        raise InputError(
            "the problem has no norm to find or check a weight for (one with `weight` has its price)"
        )
    known: dict[tuple[Product, bool], Question] = {}
    remembered = lru_cache(1)(answer)

    def question(estimate: Estimate) -> Question:
        if (key := (estimate.product, estimate.misleading)) not in known:
            known.clear()
            known[key] = Question(estimate)
        return known[key]

    choose = agent or (lambda asked: remembered(asked)[1])
    estimate = sampling.estimate(problem, lambda candidate: choose(question(candidate)))
    result, choices = remembered(question(estimate))
    result = replace(result, diagnoses=(*result.diagnoses, *estimate.diagnoses(result.status)))
    if estimate.exact:
        return result
    policy = None if choices is None else estimate.policy(choices)
    return replace(result, evidence=estimate.evidence, fresh=estimate.fresh, policy=policy, estimate=estimate)
