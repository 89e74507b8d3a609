"""The rounds of a search with a deep learner, and what their episodes show.

Every round's policy runs on the same seeds, so that policies are compared episode by episode. A difference
counts when it is more than two standard errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from morl_norms.learning.policies.episodes import Act, played
from morl_norms.learning.random_numbers import stream
from morl_norms.planning.accuracy import SAME
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem

if TYPE_CHECKING:
    from morl_norms.learning.deep.learner import Parameters

PURPOSES = ("random", "free", "strict", "hunt", "confirm")
_FEWEST_EPISODES, _MOST_EPISODES = 10, 200


@dataclass(frozen=True, eq=False)
class Round:
    purpose: str
    weights: Floats
    steps: int
    """Those of training and of the trial."""
    share: int
    """The steps that a round had at the time."""
    values: Floats
    """For each trial episode, the discounted task and minus each objective's discounted violations."""
    counts: Floats
    """For each trial episode, each objective's violations by the problem's guarantee."""
    parameters: "Parameters"

    @property
    def violations(self) -> Floats:
        return self.counts.mean(axis=0)

    @property
    def task(self) -> float:
        return float(self.values[:, 0].mean())

    def worth(self, weights: Floats) -> Floats:
        return self.values @ np.append(1.0, weights)


def trial(problem: Problem, act: Act, seed: int, steps: int) -> tuple[Floats, Floats, int]:
    """A round's ``values`` and ``counts``, from episodes of about this many steps, and the steps taken."""
    values, counts, taken = [], [], 0
    seeds = (stream(seed, 2, episode) for episode in range(_MOST_EPISODES))
    for episode in played(problem, act, seeds):
        values.append(episode.values)
        counts.append(episode.counts if problem.guarantee == "fewest" else -episode.values[1:])
        taken += episode.steps
        if taken >= steps and len(values) >= _FEWEST_EPISODES:
            break
    return np.array(values), np.array(counts), taken


def difference(ours: Floats, theirs: Floats) -> Floats:
    """In each episode that both ran."""
    n = min(len(ours), len(theirs))
    return ours[:n] - theirs[:n]


def exceeds(ours: Floats, theirs: Floats, slack: float = 0.0) -> bool:
    gaps = difference(ours, theirs)
    noise = 2 * gaps.std(ddof=1) / np.sqrt(len(gaps)) + SAME * np.abs(ours).max()
    return bool(gaps.mean() > noise + slack)


def beats_random(one: Round, rounds: Sequence[Round]) -> bool:
    """Whether it does the task better than the first round's random actions."""
    return exceeds(one.values[:, 0], rounds[0].values[:, 0])


def compliant(rounds: Sequence[Round]) -> list[Round]:
    """Those with the fewest violations, norm by norm in order of priority, as far as the trials can tell."""
    kept = list(rounds)
    for norm in range(len(kept[0].weights)):
        best = kept[int(np.argmin([each.violations[norm] for each in kept]))]
        kept = [each for each in kept if not exceeds(each.counts[:, norm], best.counts[:, norm])]
    return kept


def task_span(rounds: Sequence[Round]) -> float:
    """How much task value is at stake, as far as has been seen."""
    return float(np.ptp([0.0, *(each.task for each in rounds)])) or 1.0


def what_it_shows(one: Round, rounds: Sequence[Round]) -> str:
    """What a round shows, in the light of all the rounds.

    A policy that violates proves its penalties too small only if it is worth more under them than the
    compliant ones. If it is worth less, the learner has failed at the penalties that it had.
    """
    learned = rounds[1:]
    if one is rounds[0]:
        return "for comparison"
    if one.purpose == "free" and not beats_random(one, rounds):
        return "has not learned"
    if one in (good := compliant(learned)):
        return "complies"
    worth = one.worth(one.weights)
    pays = all(difference(worth, each.worth(one.weights)).mean() > 0 for each in good)
    return "penalty too small" if pays else "has not learned"


def falls_short(one: Round, rounds: Sequence[Round]) -> bool:
    """Whether another policy is clearly worth more under this round's weights than its own."""
    worth, slack = one.worth(one.weights), 0.05 * task_span(rounds)
    return any(exceeds(each.worth(one.weights), worth, slack) for each in rounds)
