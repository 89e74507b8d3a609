"""The agents that a run passed through, and which of them its trial episodes show to be the best.

All run on the same seeds, so they are compared episode by episode. Norms come first, by priority, and then
the task. Where the episodes cannot tell agents apart the later one wins, as it has learned for longer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.policies.episodes import played
from morl_norms.learning.random_numbers import stream
from morl_norms.planning.accuracy import SAME
from morl_norms.planning.model import Floats
from morl_norms.tradeoffs.deep.aims import Aims

_NEGLIGIBLE = 0.01
"""The share of the task's range that is no reason to prefer an earlier agent."""


@dataclass(eq=False)
class Candidate:
    policy: DeepPolicy
    weights: Floats
    steps: int
    """Those of training."""
    scores: Floats
    """Those of its trial episodes."""

    def try_out(self, aims: Aims, seed: int, steps: float, episodes: int) -> int:
        """Run so many more episodes, or fewer once ``steps`` are used. Returns the steps that it took."""
        seeds = (stream(seed, 2, len(self.scores) + number) for number in range(episodes))
        done, taken = [], 0
        for episode in played(self.policy.problem, self.policy.act, seeds):
            done.append(episode)
            taken += episode.steps
            if taken + taken / len(done) > steps:
                break
        self.scores = np.vstack([self.scores, aims.scores(done)])
        return taken

    def keeps(self, aims: Aims, episodes: int) -> Floats:
        """For each objective, whether fresh ``episodes`` are likely to show that it is within its aim."""
        counts = self.scores[:, 1:]
        doubt = aims.budgeted * counts.std(axis=0) / np.sqrt(len(counts))
        room = aims.room(counts, episodes) / 2
        return counts.mean(axis=0) + doubt + room <= aims.limits * (1 + SAME)


def _exceeds(ours: Candidate, theirs: Candidate, column: int, by: float = 0.0) -> bool:
    """Whether it has more in this column of the scores, by two standard errors."""
    n = min(len(ours.scores), len(theirs.scores))
    gaps = ours.scores[:n, column] - theirs.scores[:n, column]
    noise = 2 * gaps.std(ddof=1) / np.sqrt(n) if n > 1 else 0.0
    return bool(gaps.mean() > noise + by)


def best(candidates: Sequence[Candidate], aims: Aims, episodes: int) -> Candidate:
    """``candidates`` are in the order of training."""
    kept = [each for each in candidates if len(each.scores)] or list(candidates[-1:])
    if len(kept) == 1:
        return kept[0]
    negligible = _NEGLIGIBLE * np.ptp([each.scores[:, 0].mean() for each in kept])
    for norm in range(len(aims.limits)):
        within = [each for each in kept if each.keeps(aims, episodes)[norm]]
        kept = (
            within
            or [one for one in kept if not any(_exceeds(one, other, 1 + norm) for other in kept)]
            or kept
        )
    unbeaten = [one for one in kept if not any(_exceeds(other, one, 0, negligible) for other in kept)]
    return (unbeaten or kept)[-1]
