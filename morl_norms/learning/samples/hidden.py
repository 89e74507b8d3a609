"""Telling from a log of steps that observations hide part of the state.

If they hide nothing, an action's outcomes in a state are independent draws. So two tries that share some
circumstance have the same outcome no more often than any two. Given the first one's outcome, of frequency p,
``[same] - p`` has mean 0 and variance ``p(1 - p)``, and these terms add up to a martingale, which is tested
for each action and for all together.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from morl_norms.environment.observations import in_words
from morl_norms.learning.samples import explore_kernels as k
from morl_norms.learning.samples.recorder import Recorder
from morl_norms.planning.accuracy import SAME
from morl_norms_envs.compiling import kernel

_SIGMAS = 6.0
_LATEST = 300_000
_CIRCUMSTANCES = (
    "the step before",
    "the number of steps taken",
    "which episode it is",
    "the way that led there",
)


@kernel()
def _circumstances(log: ndarray, made: ndarray) -> ndarray:
    table = np.zeros((len(_CIRCUMSTANCES), len(log)), np.int64)
    age = episode = way = 0
    for entry in range(1, len(log)):
        if made[entry - 1] == k.RESET:
            age, episode, way = 0, episode + 1, 0
        age += 1
        way = (way * 1_000_003 + log[entry - 1] + 1) % 4_398_046_511_093
        table[0, entry], table[1, entry], table[2, entry], table[3, entry] = log[entry - 1], age, episode, way
    return table


def hidden_state(recorder: Recorder) -> str | None:
    """The clearest sign of hidden state in the recorder's log, in words, or ``None`` if there is none."""
    log = recorder.log[: recorder.run[k.LOGGED]]
    made = recorder.outcomes[log, k.CHOICE]
    count, tries = np.bincount(log)[log], np.bincount(made)[made]
    rows = np.flatnonzero((count < tries) & (made != k.RESET))
    if not len(rows):
        return None
    # Whole stretches from both ends, since early and late exploration take different ways.
    rows = rows if len(rows) <= _LATEST else np.append(rows[: _LATEST // 2], rows[-_LATEST // 2 :])
    circumstances, signs = _circumstances(log, made), []
    if clock := _clock(recorder, log, made, circumstances[1]):
        return f"every episode that gets to step {clock} terminates there, whatever its state"
    for words, circumstance in zip(_CIRCUMSTANCES, circumstances, strict=True):
        order = rows[np.lexsort((circumstance[rows], made[rows]))]
        first, second = order[:-1], order[1:]
        paired = (made[first] == made[second]) & (circumstance[first] == circumstance[second])
        first, second = first[paired], second[paired]
        chance = (count[first] - 1) / (tries[first] - 1)
        excess = np.bincount(made[first], (log[first] == log[second]) - chance, 1)
        variance = np.bincount(made[first], chance * (1 - chance), 1)
        each = _sigmas(excess, variance)
        signs.append((max(each.max(), _sigmas(excess.sum(), variance.sum())), words, each.argmax()))
    sigmas, words, choice = max(signs)
    if sigmas < _SIGMAS:
        return None
    owner, action = recorder.choices[choice, [k.OWNER, k.ACTION]]
    names = recorder.problem.observer.action_names
    return (
        f"what follows action {names[action] if names else action} in state "
        f"{in_words(recorder.described[owner][0])} depends on {words}"
    )


def _clock(recorder: Recorder, log: ndarray, made: ndarray, age: ndarray) -> int | None:
    """The last step that episodes got to, if they all terminated there against great odds."""
    last = np.flatnonzero((age == age[made != k.RESET].max()) & (made != k.RESET))
    states = recorder.states[recorder.outcomes[:, k.TARGET]]
    ended = (states[:, k.FIRST] == states[:, k.STOP])[log]
    if not ended[last].all():
        return None
    chances = np.bincount(made, ended)[made[last]] / np.bincount(made)[made[last]]
    return int(age[last[0]]) if np.log(chances).sum() < -(_SIGMAS**2) / 2 else None


def _sigmas(excess: Any, variance: Any) -> Any:
    """Bernstein's form of a z-score, which stays valid where the terms are few or lopsided."""
    return np.abs(excess) / np.sqrt(variance + np.abs(excess) / 3 + SAME)
