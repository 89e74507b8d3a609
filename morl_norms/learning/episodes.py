"""Evaluating a controller by running it, with confidence intervals."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from morl_norms.errors import InputError
from morl_norms.learning.controllers import Controller
from morl_norms.learning.evaluation import Evaluation, Interval
from morl_norms.learning.policy import Policy, as_fallback
from morl_norms.learning.sampling import stream
from morl_norms.learning.tally import longest_episode
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem, make
from morl_norms.product.failures import users_code
from morl_norms.product.live import ProductEnv
from morl_norms.progress import announce
from morl_norms.summary import by_name

EPISODES = 300
LONGEST = 1000
"""Where the environment has no time limit, an episode is truncated here by default."""

Act = Callable[[ProductEnv, Any, Mapping[str, Any]], tuple[Any, bool]]
"""Given the live product, its observation and ``info``: an action, and whether it was learned for there.

An action of ``None`` aborts the episode.
"""


def following(policy: Policy, fallback: Controller | None = None) -> Act:
    """Where the policy has learned nothing, ``fallback`` acts, or else the policy's own, if it has one."""
    fallback = fallback or as_fallback(policy.problem, policy.fallback)

    def act(env: ProductEnv, observation: Any, info: Mapping[str, Any]) -> tuple[Any, bool]:
        if fallback is not None:
            fallback.watch(env, info)
        key = env.observer.key(env.base_observation, info)
        action, known = policy.choose(key, env.labels, env.monitor_states, env.steps, env.action_masks())
        if known:
            return action + env.observer.first_action, True
        return None if fallback is None else fallback.live(env, observation, info), False

    return act


class Totals(NamedTuple):
    """What one episode came to."""

    values: Floats
    """The discounted task, and minus each objective's discounted violations."""
    counts: Floats
    steps: int
    terminated: bool
    unknown: int
    """The steps in states that the policy had not learned."""
    aborted: bool
    """Whether it stopped in such a state, which ``counts`` has as one more violation of each objective."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        rewards: list[Floats],
        terminated: bool,
        unknown: int,
        aborted: bool | None = None,
    ) -> "Totals":
        """Unless ``aborted`` says otherwise, an unknown state is where the episode stopped."""
        aborted, n_tasks = unknown > 0 if aborted is None else aborted, len(problem.task_names)
        vectors = np.reshape(rewards, (len(rewards), n_tasks + len(problem.objectives)))
        tasks, charges = np.split(vectors, [n_tasks], axis=1)
        steps = np.column_stack([tasks @ problem.task_vector, charges])
        values = problem.discount ** np.arange(len(rewards)) @ steps
        return cls(values, aborted - charges.sum(axis=0), len(rewards), terminated, unknown, aborted)


def played(
    problem: Problem, act: Act, seeds: Iterable[int | None], longest: int | None = None
) -> Iterator[Totals]:
    """An episode for each seed. With ``None``, the environment's own stream goes on."""
    longest = longest or longest_episode(problem) or LONGEST
    with closing(make(problem)) as env, users_code("the environment"):
        for seed in seeds:
            observation, info = env.reset(seed=seed)
            rewards: list[Floats] = []
            terminated, truncated, aborted, unknown = False, False, False, 0
            while not (terminated or truncated or len(rewards) == longest):
                action, known = act(env, observation, info)
                unknown += not known
                if aborted := action is None:
                    break
                observation, reward, terminated, truncated, info = env.step(action)
                rewards.append(reward)
            yield Totals.of(problem, rewards, terminated, unknown, aborted)


def seeds_of(episodes: int, seed: int) -> Iterator[int | None]:
    """A stream of their own, so that these episodes are not the ones that were learned from."""
    for number in range(episodes):
        announce("Running episodes", number, episodes)
        yield None if number else stream(seed, 0, 1)


def sampled(problem: Problem, act: Act, episodes: int, seed: int, longest: int | None = None) -> Evaluation:
    return summed_up(problem, list(played(problem, act, seeds_of(episodes, seed), longest)))


def summed_up(problem: Problem, episodes: list[Totals]) -> Evaluation:
    totals, names = np.array([[each.values[0], *each.counts] for each in episodes]), problem.objectives
    mean, ends = totals.mean(axis=0), float(np.mean([each.terminated for each in episodes]))
    intervals = {name: interval(totals[:, k], counts=k > 0) for k, name in enumerate(("task", *names))}
    unknown = sum(each.unknown for each in episodes)
    aborted = float(np.mean([each.aborted for each in episodes]))
    return Evaluation(
        float(mean[0]), by_name(names, mean[1:]), ends, False, len(episodes), intervals, unknown, aborted
    )


def conclusive(problem: Problem, evaluation: Evaluation) -> Evaluation:
    """Refuse figures that leave out a duty because its episode was truncated before it fell due."""
    if problem.rulebook.needs_ending and evaluation.unfinished:
        raise InputError(
            f"the norm {problem.rulebook.needs_ending[0]!r} needs every episode to end, but "
            f"{evaluation.unfinished:.1%} were truncated; set horizon, the step at which an episode "
            "terminates, and do not set longest below it"
        )
    return evaluation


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
