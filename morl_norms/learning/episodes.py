"""Evaluating a controller by running it, with confidence intervals."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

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


class Episode(NamedTuple):
    values: Floats
    """The discounted task, and minus each objective's discounted violations."""
    counts: Floats
    steps: int
    terminated: bool
    unknown: int


def played(
    problem: Problem, act: Act, seeds: Iterable[int | None], longest: int | None = None
) -> Iterator[Episode]:
    """An episode for each seed. With ``None``, the environment's own stream goes on."""
    mix, n_task = problem.task_vector, len(problem.task_names)
    longest = longest or longest_episode(problem) or LONGEST
    with closing(make(problem)) as env, users_code("the environment"):
        for seed in seeds:
            observation, info = env.reset(seed=seed)
            rewards: list[Floats] = []
            terminated, truncated, unknown = False, False, 0
            while not (terminated or truncated or len(rewards) == longest):
                action, known = act(env, observation, info)
                observation, reward, terminated, truncated, info = env.step(action)
                rewards.append(reward)
                unknown += not known
            tasks, charges = np.split(np.array(rewards), [n_task], axis=1)
            values = problem.discount ** np.arange(len(rewards)) @ np.column_stack([tasks @ mix, charges])
            yield Episode(values, -charges.sum(axis=0), len(rewards), terminated, unknown)


def sampled(problem: Problem, act: Act, episodes: int, seed: int, longest: int | None = None) -> Evaluation:
    totals, ended, unknown = np.zeros((episodes, 1 + len(problem.objectives))), 0, 0
    # Its own stream, so that these episodes are not the ones that were learned from.
    seeds = (None if number else stream(seed, 0, 1) for number in range(episodes))
    for number, episode in enumerate(played(problem, act, seeds, longest)):
        announce("Running episodes", number, episodes)
        totals[number] = episode.values[0], *episode.counts
        ended, unknown = ended + episode.terminated, unknown + episode.unknown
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
