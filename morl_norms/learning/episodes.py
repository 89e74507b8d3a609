"""Evaluating a controller by running it, with confidence intervals."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from scipy.special import stdtrit

from morl_norms.learning.evaluation import Evaluation, Interval
from morl_norms.learning.policy import Policy
from morl_norms.learning.sampling import stream
from morl_norms.learning.tally import longest_episode
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem, make
from morl_norms.product.behaviour import by_name
from morl_norms.product.failures import users_code
from morl_norms.product.live import ProductEnv
from morl_norms.progress import announce

EPISODES = 300
LONGEST = 1000
"""Where the environment has no time limit, an episode is truncated here by default."""

Act = Callable[[ProductEnv, Any, Mapping[str, Any]], tuple[Any, bool]]
"""Given the live product, its observation and ``info``: an action, and whether it was learned for there."""


def following(policy: Policy) -> Act:
    def act(env: ProductEnv, observation: Any, info: Mapping[str, Any]) -> tuple[Any, bool]:
        key = env.observer.key(env.base_observation, info)
        action, known = policy.choose(key, env.labels, env.monitor_states, env.steps, env.action_masks())
        return action + env.observer.first_action, known

    return act


def sampled(problem: Problem, act: Act, episodes: int, seed: int, longest: int | None = None) -> Evaluation:
    mix, n_task = problem.task_vector, len(problem.task_names)
    longest = longest or longest_episode(problem) or LONGEST
    totals, ended, unknown = np.zeros((episodes, 1 + len(problem.objectives))), 0, 0
    with closing(make(problem)) as env, users_code("the environment"):
        for episode in range(episodes):
            announce("Running episodes", episode, episodes)
            # Its own stream, so that these episodes are not the ones that were learned from.
            observation, info = env.reset(seed=None if episode else stream(seed, 0, 1))
            rewards: list[Floats] = []
            terminated = truncated = False
            while not (terminated or truncated or len(rewards) == longest):
                action, known = act(env, observation, info)
                observation, reward, terminated, truncated, info = env.step(action)
                rewards.append(reward)
                unknown += not known
            tasks, counts = np.split(np.array(rewards), [n_task], axis=1)
            totals[episode] = problem.discount ** np.arange(len(rewards)) @ tasks @ mix, *-counts.sum(axis=0)
            ended += terminated
    mean = totals.mean(axis=0)
    intervals = {
        name: interval(column, counts=name != "task")
        for name, column in zip(("task", *problem.objectives), totals.T, strict=True)
    }
    return Evaluation(
        float(mean[0]),
        by_name(problem.objectives, mean[1:]),
        ended / episodes,
        False,
        episodes,
        intervals,
        unknown,
    )


def interval(samples: Floats, counts: bool, confidence: float = 0.95) -> Interval:
    """Student's interval for the mean, widened by what episodes too rare to have been seen could add.

    Those are taken to differ from the rest by the samples' range, and in ``counts`` by at least 1. So 300
    clean episodes give a bound of 0.012 violations, where Student's interval alone would give 0.
    """
    n, tail = len(samples), (1 - confidence) / 2
    if n < 2:
        return (0.0 if counts else -np.inf), np.inf
    rare = (1 - tail ** (1 / n)) * max(np.ptp(samples), counts)
    reach = stdtrit(n - 1, 1 - tail) * samples.std(ddof=1) / np.sqrt(n) + rare
    low, high = float(samples.mean() - reach), float(samples.mean() + reach)
    return (max(low, 0.0) if counts else low), high
