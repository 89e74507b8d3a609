"""Running all the agents together, with confidence intervals for each."""

from collections.abc import Mapping
from contextlib import closing

from morl_norms.environment.failures import users_code
from morl_norms.errors import InputError
from morl_norms.learning.policies.episodes import LONGEST, Totals, next_action, seeds_of, summed_up
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.random_numbers import stream
from morl_norms.multiagent.environments import Agent
from morl_norms.multiagent.parallel import ParallelProduct
from morl_norms.multiagent.results import PerAgent
from morl_norms.multiagent.team import Team
from morl_norms.planning.model import Floats
from morl_norms.tradeoffs.criteria.audit import held_to_budgets


def sampled_together(
    problem: Team,
    actors: Mapping[Agent, Actor],
    episodes: int,
    seed: int,
    longest: int | None = None,
) -> PerAgent[Evaluation]:
    """If one agent has no action, the episode is aborted for all that are still in it."""
    acts = {agent: actor.seeded(stream(seed, 0, 2, n)).act for n, (agent, actor) in enumerate(actors.items())}
    played: dict[Agent, list[Totals]] = {agent: [] for agent in acts}
    with closing(ParallelProduct(problem)) as env, users_code("the environment"):
        for own_seed in seeds_of(episodes, seed):
            env.reset(seed=own_seed)
            rewards: dict[Agent, list[Floats]] = {}
            violated: dict[Agent, list[Mapping[str, float]]] = {agent: [] for agent in acts}
            ended, unknown = dict.fromkeys(acts, False), dict.fromkeys(acts, 0)
            aborted: list[Agent] = []
            for _ in range(longest or problem.first.longest_episode or LONGEST):
                if not env.agents:
                    break
                actions = {}
                for agent in env.agents:
                    actions[agent], known = next_action(acts[agent], env.products[agent])
                    unknown[agent] += not known
                    rewards.setdefault(agent, [])
                if any(action is None for action in actions.values()):
                    aborted = list(actions)
                    break
                _, paid, terminated, _, infos = env.step(actions)
                for agent in actions:
                    rewards[agent].append(paid[agent])
                    violated[agent].append(infos[agent]["violated"])
                    ended[agent] = terminated[agent]
            for agent, vectors in rewards.items():
                fate = ended[agent], unknown[agent], agent in aborted
                played[agent].append(Totals.of(problem.agents[agent], vectors, *fate, violated[agent]))
    if absent := [agent for agent in acts if not played[agent]]:
        raise InputError(f"{absent[0]} took part in none of the {episodes:,} episodes")
    own = {
        agent: held_to_budgets(each, summed_up(each, played[agent])) for agent, each in problem.agents.items()
    }
    return PerAgent(own, {"exact": False, "episodes": episodes})
