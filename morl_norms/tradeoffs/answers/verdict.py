"""The answer of ``verify``: whether given weights are safe, and if not, how they fail and what would do."""

from dataclasses import dataclass, replace
from typing import Any

from morl_norms.learning.samples.gathering import Sampling
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.compliance import COMPLIANT
from morl_norms.planning.model import Floats, Indices
from morl_norms.problem import Problem
from morl_norms.product.episode import Episode, episode, way_to
from morl_norms.product.planned import Product
from morl_norms.result import Data, by_name, diagnosis
from morl_norms.tradeoffs.answers import caveats, dead_ends
from morl_norms.tradeoffs.answers.answer import Answer, answered, limits
from morl_norms.tradeoffs.criteria.question import Question
from morl_norms.tradeoffs.penalties.criterion import Criterion
from morl_norms.tradeoffs.penalties.rounding import printable
from morl_norms.tradeoffs.penalties.safety import Breach


@dataclass(frozen=True)
class Counterexample(Data):
    """An episode of an optimal policy that does not comply."""

    norm: str
    """The objective that the policy violates too often."""
    episode: Episode
    """The episode, step by step."""
    step: int
    """The index of the step whose action is optimal and does not comply."""
    compliant_actions: tuple[str, ...]
    """The actions that would have complied at that step."""
    after_slip: bool
    """Whether the steps before it include one that is not optimal, as ``everywhere`` allows for."""

    def to_dict(self) -> dict[str, Any]:
        own = super().to_dict()
        return own | own.pop("episode")


@dataclass(frozen=True, repr=False)
class Verdict(Answer):
    """The result of ``verify``: whether every agent that is optimal under given penalties complies.

    Its ``status`` is ``exact`` (on a known model), ``estimated`` (from samples) or ``undecided``.
    """

    safe: bool | None
    """Whether every optimal agent complies. ``None`` where floating point or the samples cannot decide."""
    exact: bool
    """Whether the model is known, and not estimated from samples."""
    weights: dict[str, float]
    """The penalties that were checked."""
    counterexample: Counterexample | None = None
    """For unsafe weights, an optimal episode that shows it, if one was found."""
    nearest: dict[str, float] | None = None
    """The safe weights that are nearest, in the sum of distances; with budgets, those of ``weights``."""
    printed: dict[str, str] | None = None
    """``nearest`` rounded for people. They passed the same check."""

    @property
    def ok(self) -> bool:
        """Whether the weights are safe."""
        return bool(self.safe)


def find_verdict(problem: Problem, weights: Floats, sampling: Sampling) -> Verdict:
    return answered(problem, sampling, lambda question: _verdict(question, weights))


def _verdict(question: Question, weights: Floats) -> tuple[Verdict, Indices | None]:
    """Check weights directly, by the criterion under which ``weights`` would answer."""
    estimate, names = question.estimate, question.estimate.problem.objectives
    result = Verdict(
        None,
        estimate.exact,
        by_name(names, weights),
        status="undecided",
        guarantee=estimate.problem.guarantee,
    )
    if estimate.misleading:
        return result, None
    try:
        judged, slack, remarks = question.asked, question.slack, []
        checked = judged.check(weights)
        if not checked.safe and question.falls_back and question.settled.slack:
            judged, slack = question.settled.judged, question.settled.slack
            checked, remarks = judged.check(weights), list(dead_ends.fallback(question, question.settled))
        criterion = judged.criterion
        result = replace(
            result, safe=checked.safe, **limits(question, criterion, slack), diagnoses=tuple(remarks)
        )
        if checked.safe is not None:
            result = replace(result, status="exact" if estimate.exact else "estimated")
        if checked.breach is not None:
            result = replace(
                result, counterexample=_counterexample(criterion, estimate.product, checked.breach)
            )
        if checked.policy is not None:
            bound = (
                criterion.limits if checked.safe and criterion is question.strict else judged.bound(weights)
            )
            result = replace(result, agent=estimate.behaviour(checked.policy), bound=by_name(names, bound))
        if checked.safe is None and checked.policy is not None and estimate.resampled:
            remarks.append(diagnosis("within_sampling_error"))
        if checked.safe is not False:
            result = replace(result, diagnoses=(*remarks, *caveats.of_problem(estimate)))
            return result, checked.policy if checked.safe else None
        attempt = question.attempt(slack) if result.at_most else None
        found = attempt.found if attempt else judged.search(estimate.problem.margin, origin=weights)
    except Undecided as error:
        return replace(result, diagnoses=(*result.diagnoses, error.diagnosis)), None
    if found is None or found.minimal is None:
        return replace(
            result, diagnoses=(*remarks, dead_ends.why_none(question, question.attempt(slack)))
        ), None
    texts = printable(found.minimal, lambda rounded: bool(judged.check(rounded).safe))
    printed = dict(zip(names, texts, strict=True))
    return replace(result, nearest=by_name(names, found.minimal.weights), printed=printed), None


def _counterexample(criterion: Criterion, product: Product, breach: Breach) -> Counterexample:
    model, state = criterion.model, int(criterion.model.owner[breach.choice])
    onward = way_to(model, breach.policy, state, model.violates(breach.norm))
    onward = onward or [int(model.first_outcome[breach.choice])]
    choices = model.choices[model.first_choice[state] : model.first_choice[state + 1]]
    ruled_out_by, allowed = criterion.compliance.ruled_out_by[choices], criterion.compliance.allowed[choices]
    # Where the agent has already strayed for a lower norm, any choice that keeps this one is better.
    instead = choices[
        allowed if allowed.any() else (ruled_out_by == COMPLIANT) | (ruled_out_by > breach.norm)
    ]
    return Counterexample(
        norm=product.reader.rulebook.objectives[breach.norm],
        episode=episode(product, breach.policy, [*breach.way, *onward]),
        step=len(breach.way),
        compliant_actions=tuple(
            product.step(int(outcome)).action for outcome in model.first_outcome[instead]
        ),
        after_slip=breach.after_slip,
    )
