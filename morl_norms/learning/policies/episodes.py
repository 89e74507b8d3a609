"""Evaluating a controller by running it, with confidence intervals."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from morl_norms.environment.failures import NoModel, users_code
from morl_norms.errors import InputError
from morl_norms.learning.policies.evaluation import Evaluation, Interval, exactly
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.random_numbers import stream
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem, make
from morl_norms.product.live import ProductEnv
from morl_norms.product.tracker import Tracker
from morl_norms.progress import announce
from morl_norms.result import by_name

EPISODES = 300
LONGEST = 1000
"""Where the environment has no time limit, an episode is truncated here by default."""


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
    prize: float
    """The part of the task's value that is a last reward above all the others, if the episode terminated."""
    by_norm: tuple[float, ...] | None = None
    """The own counts of the norms that share a rank, if each step's were kept."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        rewards: list[Floats],
        terminated: bool,
        unknown: int,
        aborted: bool,
        violated: Sequence[Mapping[str, float]] | None = None,
    ) -> Totals:
        """``violated`` has what each step counted, by norm."""
        vectors = np.reshape(rewards, (len(rewards), len(problem.task_names) + len(problem.objectives)))
        tasks, charges = np.split(vectors, [len(problem.task_names)], axis=1)
        paid, discounts = tasks @ problem.task_vector, problem.discount ** np.arange(len(rewards))
        values = discounts @ np.column_stack([paid, charges])
        prize = paid[-1] * discounts[-1] if terminated and paid[-1] > paid[:-1].max(initial=0) else 0.0
        values[1:] -= aborted * problem.discount ** len(rewards)
        own = None
        if violated is not None:
            own = tuple(sum(step.get(name, 0.0) for step in violated) for name in problem.rulebook.sharing)
        return cls(
            values, aborted - charges.sum(axis=0), len(rewards), terminated, unknown, aborted, prize, own
        )


Act = Callable[[Tracker, Any], tuple[Any, bool]]


def next_action(act: Act, env: ProductEnv) -> tuple[Any, bool]:
    return act(env.episode, env.action_masks() if env.observer.n_actions else None)


def played(
    problem: Problem, act: Act, seeds: Iterable[int | None], longest: int | None = None
) -> Iterator[Totals]:
    """An episode for each seed. With ``None``, the environment's own stream goes on."""
    longest = longest or problem.longest_episode or LONGEST
    with closing(make(problem)) as env, users_code("the environment"):
        for seed in seeds:
            env.reset(seed=seed)
            rewards: list[Floats] = []
            violated: list[Mapping[str, float]] = []
            terminated, truncated, aborted, unknown = False, False, False, 0
            while not (terminated or truncated or len(rewards) == longest):
                action, known = next_action(act, env)
                unknown += not known
                if aborted := action is None:
                    break
                _, reward, terminated, truncated, info = env.step(action)
                rewards.append(reward)
                violated.append(info["violated"])
            yield Totals.of(problem, rewards, terminated, unknown, aborted, violated)


def seeds_of(episodes: int, seed: int) -> Iterator[int | None]:
    """A stream of their own, so that these episodes are not the ones that were learned from."""
    for number in range(episodes):
        announce("Running episodes", number, episodes)
        yield None if number else stream(seed, 0, 1)


def sampled(actor: Actor, episodes: int, seed: int, longest: int | None = None) -> Evaluation:
    act = actor.seeded(stream(seed, 0, 2)).act
    return summed_up(actor.problem, list(played(actor.problem, act, seeds_of(episodes, seed), longest)))


def on_the_model(actor: Actor) -> Evaluation | None:
    """The exact value, if the problem has a model and that can tell."""
    with suppress(NoModel):
        if actor.problem.has_model:
            return exactly(
                actor.problem, actor.problem.product, [(share, plan.planned) for share, plan in actor.plans]
            )
    return None


def summed_up(problem: Problem, episodes: list[Totals]) -> Evaluation:
    *columns, _, each_own = zip(*episodes, strict=True)
    values, counts, steps, terminated, unknown, aborted = map(np.array, columns)
    names, discounted, sharing = problem.objectives, 0.0 - values[:, 1:], problem.rulebook.sharing
    own = np.array(each_own, np.float64) if sharing and None not in each_own else None
    # A norm whose own count was not kept is taken to have had all of its objective's.
    members, most = problem.rulebook.members, by_name(names, counts.max(axis=0))
    largest = {norm: most[name] for name in names for norm in members[name]}
    units = problem.rulebook.units(largest | ({} if own is None else by_name(sharing, own.max(axis=0))))

    def intervals(samples: Floats, names: Sequence[str] = names) -> dict[str, Interval]:
        columns = zip(names, samples.T, strict=True)
        return {name: interval(column, counts=True, unit=units[name]) for name, column in columns}

    return Evaluation(
        float(values[:, 0].mean()),
        by_name(names, counts.mean(axis=0)),
        float(terminated.mean()),
        exact=False,
        episodes=len(episodes),
        intervals={"task": interval(values[:, 0], counts=False), **intervals(counts)},
        unknown=int(unknown.sum()),
        aborted=float(aborted.mean()),
        length=float(steps.mean()),
        discounted=by_name(names, discounted.mean(axis=0)) if problem.shows_discounted else None,
        discounted_intervals=intervals(discounted) if problem.shows_discounted else None,
        by_norm=None if own is None else by_name(sharing, own.mean(axis=0)),
        by_norm_intervals=None if own is None else intervals(own, sharing),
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


def interval(samples: Floats, counts: bool, confidence: float = 0.95, unit: float = 1.0) -> Interval:
    """Student's interval for the mean, widened by what episodes too rare to have been seen could add.

    Those are taken to differ from the rest by the samples' range, and in ``counts`` by at least the
    ``unit``, one violation's size. So 300 clean episodes give a bound of 0.012 violations, where Student's
    interval alone would give 0.
    """
    n, tail = len(samples), (1 - confidence) / 2
    if n < 2:
        return (0.0 if counts else -np.inf), np.inf
    rare = (1 - tail ** (1 / n)) * max(np.ptp(samples), unit if counts else 0.0)
    reach = stdtrit(n - 1, 1 - tail) * samples.std(ddof=1) / np.sqrt(n) + rare
    low, high = float(samples.mean() - reach), float(samples.mean() + reach)
    return (max(low, 0.0) if counts else low), high
