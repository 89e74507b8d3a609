"""Running all the agents together, with confidence intervals for each."""

from collections.abc import Mapping
from contextlib import closing

from morl_norms.agents.environments import Agent
from morl_norms.agents.problem import MultiAgentProblem
from morl_norms.agents.results import Evaluations
from morl_norms.errors import InputError
from morl_norms.learning.episodes import LONGEST, Act, Totals, seeds_of, summed_up
from morl_norms.planning.model import Floats
from morl_norms.product.failures import users_code


def sampled_together(
    problem: MultiAgentProblem,
    acts: Mapping[Agent, Act],
    episodes: int,
    seed: int,
    longest: int | None = None,
) -> Evaluations:
    """If one agent has no action, the episode is aborted for all that are still in it."""
    played: dict[Agent, list[Totals]] = {agent: [] for agent in acts}
    with closing(problem.parallel_env()) as env, users_code("the environment"):
        for own_seed in seeds_of(episodes, seed):
            observations, infos = env.reset(seed=own_seed)
            rewards: dict[Agent, list[Floats]] = {}
            ended, unknown = dict.fromkeys(acts, False), dict.fromkeys(acts, 0)
            aborted: list[Agent] = []
            for _ in range(longest or problem.first.horizon or LONGEST):
                if not env.agents:
                    break
                actions = {}
                for agent in env.agents:
                    actions[agent], known = acts[agent](
                        env.products[agent], observations[agent], infos[agent]
                    )
                    unknown[agent] += not known
                    rewards.setdefault(agent, [])
                if any(action is None for action in actions.values()):
                    aborted = list(actions)
                    break
                observations, paid, terminated, _, infos = env.step(actions)
                for agent in actions:
                    rewards[agent].append(paid[agent])
                    ended[agent] = terminated[agent]
            for agent, vectors in rewards.items():
                fate = ended[agent], unknown[agent], agent in aborted
                played[agent].append(Totals.of(problem.agents[agent], vectors, *fate))
    if absent := [agent for agent in acts if not played[agent]]:
        raise InputError(f"{absent[0]} took part in none of the {episodes:,} episodes")
    return Evaluations({agent: summed_up(problem.agents[agent], played[agent]) for agent in acts}, episodes)
