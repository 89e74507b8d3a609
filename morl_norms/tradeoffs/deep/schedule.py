"""The cutting-plane search with a deep learner as its solver: which round to run next, and when to stop.

1. ``free``: no penalties, which shows that the task can be learned and gives the first rival.
2. ``strict``: penalties that outweigh the task, which give the target.
3. ``hunt``: the least weights that meet the cuts of all rivals so far, starting from the best rival.
4. ``confirm``: once hunts stop moving the weights, the same with headroom, starting from the target.

Only a rival that is worth more than the target raises a weight. A round that was not learned is repeated
under the same weights. The next round depends on the earlier ones alone, so a search can stop and resume.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from morl_norms.planning.model import Floats
from morl_norms.result import Diagnosis, diagnosis
from morl_norms.tradeoffs.deep.rounds import (
    Round,
    beats_random,
    compliant,
    difference,
    falls_short,
    task_span,
)
from morl_norms.tradeoffs.penalties.cuts import Cuts, nearest

HEADROOM = 1 / 3
"""The weights hold against rivals that gain this much more than those that were met."""
_PATIENCE = 3
_RAISE, _MOST_RAISES = 4.0, 2


@dataclass(frozen=True, eq=False)
class Next:
    purpose: str
    weights: Floats
    start: Round | None


@dataclass(frozen=True, eq=False)
class Stop:
    agent: Round | None
    """The round whose weights are the answer, if there is one."""
    note: Diagnosis | None = None


@dataclass(frozen=True, eq=False)
class Standing:
    """The compliant policy that is cheapest to enforce, and the weights that its rivals ask for."""

    target: Round
    rivals: list[Round]
    cuts: Cuts
    threshold: Floats
    least: Floats
    padded: Floats


def standing(rounds: Sequence[Round], margin: float) -> Standing | None:
    """``None`` if no weights make any of the compliant policies beat all the others."""
    good, origin, found = compliant(rounds[1:]), np.zeros(len(rounds[0].weights)), []
    rivals = [each for each in rounds[1:] if each not in good]
    for target in good:
        gaps = [difference(rival.values, target.values).mean(axis=0) for rival in rivals]
        cuts = Cuts.from_advantages(
            np.arange(len(rivals), dtype=np.int32), np.reshape(gaps, (len(rivals), 1 + len(origin)))
        )
        least, bare = nearest(cuts, margin, origin), nearest(cuts, 0.0, origin)
        if least is not None and bare is not None:
            # Nearest to the hunted weights, since another corner of the same sum has not been tried.
            wider = replace(cuts, gain=cuts.gain + HEADROOM * np.abs(cuts.gain))
            padded = nearest(wider, margin, least.weights * (1 + HEADROOM)) or least
            found.append(Standing(target, rivals, cuts, bare.weights, least.weights, padded.weights))
    return min(found, key=lambda each: (each.least.sum(), -each.target.task), default=None)


def next_round(rounds: Sequence[Round], margin: float, share: int, left: int) -> Next | Stop:
    """Given the rounds so far, of which the first is the random policy's, and how many are ``left``."""
    step = _free(rounds, share) or _strict(rounds, share) or _cutting(rounds, margin, share, left)
    if isinstance(step, Next) and not left:
        return Stop(None, diagnosis("out_of_steps", purpose=step.purpose))
    return step


def _of(rounds: Sequence[Round], purpose: str) -> list[Round]:
    return [each for each in rounds if each.purpose == purpose]


def _tries(rounds: Sequence[Round], share: int) -> int:
    """Rounds of a smaller budget don't count, so that a search that is resumed with more steps tries anew."""
    return sum(each.share >= share for each in rounds)


def _free(rounds: Sequence[Round], share: int) -> Next | Stop | None:
    tried = _of(rounds, "free")
    if tried and beats_random(tried[-1], rounds):
        return None
    if _tries(tried, share) < _PATIENCE:
        return Next("free", rounds[0].weights, tried[-1] if tried else None)
    return Stop(None, diagnosis("task_not_learned"))


def _ladder(rounds: Sequence[Round]) -> Floats:
    """Penalties at which one violation outweighs the task and one violation of each lower norm."""
    discounted = -sum(each.values[:, 1:].mean(axis=0) for each in rounds)
    counted = sum(each.violations for each in rounds)
    # A late violation needs a larger weight. The bound keeps very late ones from drowning the task.
    lateness = np.divide(counted, discounted, out=np.ones(len(rounds[0].weights)), where=discounted > 0)
    return task_span(rounds) * np.cumsum(lateness.clip(1, 10)[::-1])[::-1]


def _strict(rounds: Sequence[Round], share: int) -> Next | Stop | None:
    tried = _of(rounds, "strict")
    if not tried:
        return Next("strict", _ladder(rounds), rounds[-1])
    last = tried[-1]
    known = rounds[: rounds.index(last) + 1]
    good = compliant(known)
    level = [each for each in tried if np.array_equal(each.weights, last.weights)]
    if all(each is known[0] for each in good):
        if _tries(level, share) < _PATIENCE:
            return Next("strict", last.weights, last)
        return Stop(None, diagnosis("compliance_not_learned"))
    if any(not each.violations.any() for each in good if each is not known[0]):
        return None
    if falls_short(last, known) and len(level) < 2:
        return Next("strict", last.weights, last)
    earlier = [each for each in good if each in tried and each not in level]
    if earlier or last.weights[0] >= _RAISE**_MOST_RAISES * tried[0].weights[0]:
        return None  # higher penalties brought nothing, so the violations that remain may be unavoidable
    return Next("strict", _RAISE * last.weights, last)


def _near(weights: Floats, tried: Floats) -> bool:
    return bool((weights <= 1.15 * tried).all() and weights.sum() >= 0.85 * tried.sum())


def _cutting(rounds: Sequence[Round], margin: float, share: int, left: int) -> Next | Stop:
    now, ceiling = standing(rounds, margin), _RAISE * _of(rounds, "strict")[-1].weights.sum()
    if now is None or now.least.sum() > max(ceiling, 2 * margin * len(now.least)):
        return Stop(None, diagnosis("no_weights_below", ceiling=float(ceiling)))
    hunts = [each for each in _of(rounds, "hunt") if _near(now.least, each.weights)]
    settled = len(hunts) > 1 or any(not falls_short(each, rounds) for each in hunts)
    confirmed = [
        each
        for each in compliant(rounds[1:])
        if each.purpose == "confirm" and (now.cuts.extra @ each.weights > now.cuts.gain).all()
    ]
    best = min(confirmed, key=lambda each: each.weights.sum(), default=None)
    if best is not None and settled and best.weights.sum() <= 1.25 * now.padded.sum():
        return Stop(best)
    if not settled and left > 2:
        rival = max(now.rivals or rounds[1:], key=lambda each: each.worth(now.least).mean())
        return Next("hunt", now.least, rival)
    failed = [each for each in _of(rounds, "confirm") if _near(now.padded, each.weights)]
    if best is None and left and _tries(failed, share) < _PATIENCE:
        return Next("confirm", now.padded, now.target)
    if best is not None:
        return Stop(best, diagnosis("search_unsettled"))
    if failed:
        return Stop(None, diagnosis("optimum_not_learned"))
    return Stop(None, diagnosis("penalties_too_small"))
