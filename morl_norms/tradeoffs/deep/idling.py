"""What doing nothing earns, which an agent must clearly beat.

A learner under heavy penalties can keep every norm by standing still, or by ending its episodes at once. No
environment says which action does nothing, so the controllers that need no learning stand in: random
actions, and constant ones. The bar is the best of those that mostly keep the norms or, if none does, the
worst of all. Where one of them completes the task, the prize at the end is left out, as that is not nothing.
A small reward for quitting is no such prize.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from morl_norms.learning.deep.policy import as_action
from morl_norms.learning.deep.steps import random_action
from morl_norms.learning.policies.episodes import Act, Totals, interval, played
from morl_norms.learning.policies.evaluation import Interval
from morl_norms.learning.random_numbers import stream
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.progress import announce
from morl_norms.tradeoffs.deep.aims import Aims

_MOST_CONSTANTS, _FIRST_EPISODES, _EPISODES = 16, 10, 100
_LEVELS = {"middle": 0, "lowest": -1, "highest": 1}
_PRIZE = 0.25
"""The share of the best value known from which a last reward counts as completing the task."""


@dataclass(frozen=True)
class Idling:
    """A controller that has learned nothing, as the baseline for a deep learner's agent."""

    controller: str
    """``random``, or ``always`` and an action."""
    task: float
    """Its mean discounted task value, without ``prize``."""
    interval: Interval
    """A 95% interval for ``task``."""
    prize: float
    """What it earns beyond ``task``, by completing the task."""


def _controllers(problem: Problem, seed: int) -> Iterator[tuple[str, Act]]:
    space = copy.deepcopy(problem.env.action_space)
    space.seed(seed)
    if not isinstance(space, spaces.Discrete):
        ones = np.ones(space.shape or ())
        constants = {name: as_action(space, level * ones) for name, level in _LEVELS.items()}
        constants["zero"] = np.clip(0 * constants["middle"], constants["lowest"], constants["highest"])
        for name, fixed in constants.items():

            def steady(episode: object, mask: None, fixed: np.ndarray = fixed) -> tuple[np.ndarray, bool]:
                return fixed.copy(), True

            yield f"always {name}", steady
    else:
        for action in np.unique(np.linspace(0, space.n - 1, _MOST_CONSTANTS).round().astype(int)).tolist():

            def constant(episode: object, mask: np.ndarray, action: int = action) -> tuple[int, bool]:
                return as_action(space, action if mask[action] else mask.argmax()), True

            names = problem.observer.action_names
            yield f"always {names[action] if names else as_action(space, action)}", constant
    yield "random", lambda episode, mask: (random_action(space, mask), True)


def _played(problem: Problem, act: Act, episodes: int, seed: int) -> list[Totals]:
    announce("Trying out doing nothing")
    return list(played(problem, act, (stream(seed, number) for number in range(episodes))))


def _earned(episodes: list[Totals], best: float) -> tuple[Floats, Floats]:
    """Each episode's value without its prize, and that prize."""
    prizes = np.array(
        [each.prize if each.steps > 1 and each.prize >= _PRIZE * best else 0.0 for each in episodes]
    )
    return np.array([each.values[0] for each in episodes]) - prizes, prizes


def idling(problem: Problem, aims: Aims, best: float, seed: int) -> Idling:
    """``best`` is the best task value known so far."""
    controllers = dict(_controllers(problem, stream(seed, 4)))
    seen = {
        name: _played(problem, act, _FIRST_EPISODES, stream(seed, 7)) for name, act in controllers.items()
    }
    best = max(best, *(each.values[0] for episodes in seen.values() for each in episodes))
    earned = {name: _earned(episodes, best)[0].mean() for name, episodes in seen.items()}
    lawful = [
        name for name in seen if (aims.scores(seen[name])[:, 1:] <= aims.limits).all(axis=1).mean() >= 0.5
    ]
    name = max(lawful, key=earned.__getitem__) if lawful else min(earned, key=earned.__getitem__)
    values, prizes = _earned(_played(problem, controllers[name], _EPISODES, stream(seed, 8)), best)
    return Idling(name, float(values.mean()), interval(values, counts=False), float(prizes.mean()))
