"""What to offer where no weights were found: the tightest bound that any have, and what would work."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from morl_norms.planning.accuracy import Undecided, rounded_up
from morl_norms.planning.front import convex_front
from morl_norms.planning.model import Floats
from morl_norms.result import Diagnosis, by_name, diagnosis
from morl_norms.tradeoffs.criteria.question import Attempt, Question
from morl_norms.tradeoffs.criteria.uncertainty import judged_on
from morl_norms.tradeoffs.penalties.criterion import Criterion
from morl_norms.tradeoffs.penalties.safety import bound
from morl_norms.tradeoffs.penalties.targets import MAX_FRONT_NORMS

_LAST_TRIED = 8
_FRONT_WORK = 2e5


def why_none(question: Question, attempt: Attempt) -> Diagnosis:
    criterion, found, names = attempt.judged.criterion, attempt.found, question.estimate.problem.objectives
    if found is None:
        assert attempt.obstacle is not None
        return attempt.obstacle
    if found.fitting_margin is not None:
        return diagnosis("margin_too_wide", margin=found.margin, fitting_margin=found.fitting_margin)
    if len(criterion.infinite):
        return diagnosis("infinite_violations", norms=[names[norm] for norm in criterion.infinite])
    cause = criterion.why_no_weights(names)
    if cause.facts.get("proven") and not question.estimate.exact:  # samples prove nothing
        return diagnosis(cause.code, **{**cause.facts, "proven": False})
    return cause


def fallback(question: Question, attempt: Attempt) -> Iterator[Diagnosis]:
    """How the attempt departs from what the problem asks for, and why."""
    if attempt.slack != question.slack:
        cause = why_none(question, question.attempt(question.slack))
        yield diagnosis(cause.code, **cause.facts, fewest=True) if cause.code == "too_fine" else cause
        yield diagnosis("default_slack", slack=attempt.slack)
    if attempt.judged.criterion.guarantee != question.strict.guarantee:
        yield diagnosis("discounted_measure", asked=question.strict.guarantee)


def closest(attempt: Attempt) -> Floats | None:
    """The weights, as printed, whose bound is least by priority, or least over any budgets."""
    criterion, ranked = attempt.judged.criterion, []
    tried = attempt.found.tried[-_LAST_TRIED:] if attempt.found else []
    for met in [*tried, *_candidates(criterion)]:
        weights = np.array([float(f"{weight:.6g}") for weight in met])
        with suppress(Undecided):
            counts = np.array([float(f"{count:.6g}") for count in bound(criterion, weights)])
            ranked.append(((*np.maximum(counts, criterion.limits), *counts, weights.sum()), weights))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _candidates(criterion: Criterion) -> Iterator[Floats]:
    """A ladder of ever larger weights and, where the front is short, some for each of its vertices."""
    model, margin = criterion.model, criterion.default_margin
    by_priority = 10.0 ** np.minimum(np.arange(model.n_norms)[::-1], 6)
    yield from (margin * 10.0**power * by_priority for power in range(7))
    solves = int(min(_FRONT_WORK / len(model.successor), 300))
    if model.n_norms <= MAX_FRONT_NORMS and solves > 2 * model.n_norms:
        with suppress(Undecided):
            front = convex_front(model, criterion.discount, range(1 + model.n_norms), solves)
            centres = (vertex.corners.mean(axis=0) for vertex in front.vertices if len(vertex.corners))
            yield from (np.maximum(each[1:] / each[0], margin) for each in centres if each[0] > 0)


def reachable_budgets(question: Question, attempt: Attempt, tightest: Floats) -> Diagnosis | None:
    """Budgets near the tightest bound for which the search has been seen to succeed."""
    estimate, criterion = question.estimate, attempt.judged.criterion
    if not np.isfinite(tightest).all() or criterion.everywhere:
        return None
    for room in (1.0, 1.05, 1.5):
        budgets = np.array([rounded_up(count) for count in np.maximum(room * tightest, criterion.limits)])
        judged = judged_on(estimate, question.within(budgets, criterion.guarantee))
        with suppress(Undecided):
            if judged.search(estimate.problem.margin).minimal is not None:
                at_most = by_name(estimate.problem.objectives, budgets)
                other = criterion.guarantee if criterion.guarantee != estimate.problem.guarantee else None
                return diagnosis("reachable_budgets", at_most=at_most, guarantee=other)
    return None
