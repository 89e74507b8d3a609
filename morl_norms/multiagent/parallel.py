"""The product as a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from morl_norms.environment.streams import seed_copy
from morl_norms.errors import InputError
from morl_norms.multiagent.environments import Agent, View, turns_of
from morl_norms.multiagent.team import Team
from morl_norms.problem import make


class ParallelProduct(ParallelEnv):
    """Each agent's observation, reward and ``info`` are those of its own ``ProductEnv``, in ``products``.

    An agent's episode can end here before it does in the environment, by the horizon or a task machine. It is
    then given its ``idle_action``, if the environment declares one, and otherwise its first allowed action.
    So is an agent that waits for its turn.
    """

    def __init__(
        self,
        problem: Team,
        weights: Any = None,
        render_mode: str | None = None,
        unmonitored: Agent = None,
    ) -> None:
        """The ``unmonitored`` agent's steps pass as they are, for something else to read."""
        penalties = {} if weights is None else problem.weight_vectors(weights)
        self.products = {
            agent: make(own, penalties.get(agent))
            for agent, own in problem.agents.items()
            if agent != unmonitored
        }
        self._views: dict[Agent, View] = {agent: problem.view(agent) for agent in problem.agents}
        for agent, product in self.products.items():
            assert isinstance(product.env, View)
            self._views[agent] = product.env
        self.env = problem.new_env(render_mode)
        self._turns = turns_of(self.env)
        self.metadata = {**getattr(self.env, "metadata", {}), "name": f"morl_norms_{problem.name}"}
        self.render_mode = getattr(self.env.unwrapped, "render_mode", None)
        if hasattr(self.env, "state_space"):
            self.state_space = self.env.state_space
        self.possible_agents = list(problem.agents)
        self.agents: list[Agent] = []
        self._begun: set[Agent] = set()

    def _reader(self, agent: Agent) -> Any:
        return self.products.get(agent) or self._views[agent]

    def observation_space(self, agent: Agent) -> spaces.Space[Any]:
        return self._reader(agent).observation_space

    def action_space(self, agent: Agent) -> spaces.Space[Any]:
        return self._reader(agent).action_space

    def reward_space(self, agent: Agent) -> spaces.Space[Any]:
        """As in MOMAland: the task's components, and then minus each objective's violations."""
        return getattr(self.products[agent], "reward_space", spaces.Box(-np.inf, np.inf, (), np.float64))

    def reset(
        self, seed: int | None = None, options: Any = None
    ) -> tuple[dict[Agent, Any], dict[Agent, Any]]:
        seed_copy(self.env, seed)
        seen, told = self.env.reset(seed=seed, options=options)
        self.agents, self._begun = list(self.env.agents), set(self.env.agents)
        observations, infos = {}, {}
        for agent in self.agents:
            self._views[agent].told = seen[agent], 0.0, False, False, self._info(told, agent)
            observations[agent], infos[agent] = self._reader(agent).reset()
        return observations, infos

    def _info(self, told: Mapping[Agent, Any], agent: Agent) -> Any:
        info = told.get(agent, {})
        return info if self._turns is None else {**info, "active_agent": self._turns.agent_selection}

    def step(self, actions: Mapping[Agent, Any]) -> tuple[dict[Agent, Any], ...]:
        if not self.agents:
            raise InputError("call reset() before the first step, and once no agent is left")
        if lacking := [str(agent) for agent in self.agents if agent not in actions]:
            raise InputError(f"no action was given for {', '.join(lacking)}")
        acting = set(self.agents)
        choosing = acting if self._turns is None else acting & {self._turns.agent_selection}
        given = {a: actions[a] if a in choosing else self._idle(a) for a in self.env.agents}
        seen, paid, terminated, truncated, told = self.env.step(given)
        joining = [agent for agent in self.env.agents if agent not in self._begun]
        steps = {}
        for agent in (*given, *joining):
            if not all(agent in part for part in (seen, terminated, truncated)):
                raise InputError(
                    f"the environment's step left out {agent}, whose last step must be reported as any other"
                )
            step = (
                seen[agent],
                paid.get(agent, 0.0),
                terminated[agent],
                truncated[agent],
                self._info(told, agent),
            )
            self._views[agent].told = step
            if agent in acting:
                steps[agent] = self._reader(agent).step(given[agent])
            elif agent in joining:
                steps[agent] = self._join(agent)
        self._begun.update(joining)
        self.agents = [agent for agent, step in steps.items() if not (step[2] or step[3])]
        return tuple({agent: step[part] for agent, step in steps.items()} for part in range(5))

    def _join(self, agent: Agent) -> tuple[Any, ...]:
        """An agent that enters late begins its episode, having done nothing yet."""
        observation, info = self._reader(agent).reset()
        nothing = np.zeros(self.reward_space(agent).shape or ())[()] if agent in self.products else 0.0
        return observation, nothing, False, False, info

    def _idle(self, agent: Agent) -> Any:
        if (action := getattr(self.env.unwrapped, "idle_action", None)) is not None:
            return action
        if not isinstance(space := self.action_space(agent), spaces.Discrete):
            raise InputError(
                f"{agent} has finished before the others or waits for its turn, so "
                "the environment needs an idle_action"
            )
        return int(space.start + self._views[agent].action_masks().argmax())

    def state(self) -> Any:
        """The environment's global state, as it is. The monitors' states are in the agents' observations."""
        return self.env.state()

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()
