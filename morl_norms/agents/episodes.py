"""Running all the agents together, with confidence intervals for each."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np

from morl_norms.agents.environments import Agent
from morl_norms.agents.problem import MultiAgentProblem
from morl_norms.agents.results import Evaluations
from morl_norms.errors import InputError
from morl_norms.learning.episodes import LONGEST, Act, interval
from morl_norms.learning.evaluation import Evaluation
from morl_norms.learning.sampling import stream
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.product.behaviour import by_name
from morl_norms.product.failures import users_code
from morl_norms.progress import announce


def sampled_together(
    problem: MultiAgentProblem,
    acts: Mapping[Agent, Act],
    episodes: int,
    seed: int,
    longest: int | None = None,
) -> Evaluations:
    rows: dict[Agent, list[Floats]] = {agent: [] for agent in acts}
    ended, unknown = dict.fromkeys(acts, 0), dict.fromkeys(acts, 0)
    with closing(problem.parallel_env()) as env, users_code("the environment"):
        for episode in range(episodes):
            announce("Running episodes", episode, episodes)
            observations, infos = env.reset(seed=None if episode else stream(seed, 0, 1))
            rewards: dict[Agent, list[Floats]] = {}
            for _ in range(longest or problem.first.horizon or LONGEST):
                if not env.agents:
                    break
                actions = {}
                for agent in env.agents:
                    actions[agent], known = acts[agent](
                        env.products[agent], observations[agent], infos[agent]
                    )
                    unknown[agent] += not known
                observations, paid, terminated, _, infos = env.step(actions)
                for agent in actions:
                    rewards.setdefault(agent, []).append(paid[agent])
                    ended[agent] += terminated[agent]
            for agent, vectors in rewards.items():
                rows[agent].append(_totals(problem.agents[agent], np.array(vectors)))
    for agent in (agent for agent in acts if not rows[agent]):
        raise InputError(f"{agent} took part in none of the {episodes:,} episodes")
    return Evaluations(
        {a: _evaluation(problem.agents[a], np.array(rows[a]), ended[a], unknown[a]) for a in acts}, episodes
    )


def _totals(problem: Problem, rewards: Floats) -> Floats:
    tasks, counts = np.split(rewards, [len(problem.task_names)], axis=1)
    task = problem.discount ** np.arange(len(rewards)) @ tasks @ problem.task_vector
    return np.append(task, 0.0 - counts.sum(axis=0))


def _evaluation(problem: Problem, totals: Floats, ended: int, unknown: int) -> Evaluation:
    names, mean, n = ("task", *problem.objectives), totals.mean(axis=0), len(totals)
    intervals = {name: interval(totals[:, i], counts=i > 0) for i, name in enumerate(names)}
    return Evaluation(float(mean[0]), by_name(names[1:], mean[1:]), ended / n, False, n, intervals, unknown)
