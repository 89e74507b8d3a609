"""What doing nothing earns, which an agent must clearly beat.

A learner under heavy penalties can keep every norm by standing still, or by ending its episodes at once. No
environment says which action does nothing, so the controllers that need no learning stand in: random
actions, and each constant one. The bar is the best of those that mostly keep the norms or, if none does, the
worst of all. Where one of them completes the task, the prize at the end is left out, as that is not nothing.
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
from morl_norms.problem import Problem
from morl_norms.progress import announce
from morl_norms.tradeoffs.deep.aims import Aims

_MOST_CONSTANTS, _FIRST_EPISODES, _EPISODES = 16, 10, 100


@dataclass(frozen=True)
class Idling:
    controller: str
    """``random``, ``middle`` for the middle of continuous actions, or ``always`` and an action's name."""
    task: float
    interval: Interval


def _controllers(problem: Problem, seed: int) -> Iterator[tuple[str, Act]]:
    space = copy.deepcopy(problem.env.action_space)
    space.seed(seed)
    if not isinstance(space, spaces.Discrete):
        yield "middle", lambda episode, mask: (as_action(space, np.zeros(space.shape or ())), True)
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


def _earned(episodes: list[Totals]) -> np.ndarray:
    return np.array([each.values[0] - each.prize for each in episodes])


def idling(problem: Problem, aims: Aims, seed: int) -> Idling:
    controllers = dict(_controllers(problem, stream(seed, 4)))
    seen = {
        name: _played(problem, act, _FIRST_EPISODES, stream(seed, 7)) for name, act in controllers.items()
    }
    earned = {name: _earned(episodes).mean() for name, episodes in seen.items()}
    lawful = [
        name for name in seen if (aims.scores(seen[name])[:, 1:] <= aims.limits).all(axis=1).mean() >= 0.5
    ]
    name = max(lawful, key=earned.__getitem__) if lawful else min(earned, key=earned.__getitem__)
    values = _earned(_played(problem, controllers[name], _EPISODES, stream(seed, 8)))
    return Idling(name, float(values.mean()), interval(values, counts=False))
