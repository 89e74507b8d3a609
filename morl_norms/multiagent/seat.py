"""One agent's environment, in which the others follow fixed policies."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning.policies.episodes import next_action
from morl_norms.learning.policies.policy import Policy
from morl_norms.multiagent.environments import Agent, View
from morl_norms.multiagent.parallel import ParallelProduct
from morl_norms.multiagent.policies import actors
from morl_norms.multiagent.team import Team
from morl_norms.problem import Problem
from morl_norms.product.live import ProductEnv

_PATIENCE = 100_000
"""The steps for which an agent that enters late is waited for."""


class Seat(View):
    """An agent that has no policy in ``others`` takes allowed actions at random."""

    def __init__(self, problem: Team, agent: Agent, others: Mapping[Agent, Any]) -> None:
        # Experience is of no use once the others act differently, so they are part of the fingerprint.
        habits = {
            str(name): (each.states, each.rows, each.actions, each.fallback and each.fallback.function)
            if isinstance(each, Policy)
            else getattr(each, "function", each)
            for name, each in others.items()
        }
        super().__init__(problem.env, agent, {**problem.known_by, "others": habits})
        self.view = problem.view(agent)
        self._world, self._others = ParallelProduct(problem, unmonitored=agent), others
        self._seen: tuple[Any, Any] = {}, {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.np_random = np.random.default_rng([seed, 1])  # not the numbers that the environment draws
            self._others = {name: each.seeded(seed) for name, each in self._others.items()}
        self._seen = self._world.reset(seed, options)
        for _ in range(_PATIENCE):
            if self.agent in self._world.agents:
                self.told = self._seen[0][self.agent], 0.0, False, False, self._seen[1][self.agent]
                return super().reset()
            if self._world.agents:
                self._advance({})
            else:
                self._seen = self._world.reset(None, options)
        raise InputError(f"{self.agent} did not enter the environment in {_PATIENCE:,} steps")

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = (
            part[self.agent] for part in self._advance({self.agent: action})
        )
        self.told = observation, reward, bool(terminated), bool(truncated), info
        return self.told

    def _advance(self, actions: dict[Agent, Any]) -> tuple[dict[Agent, Any], ...]:
        for agent in self._world.agents:
            if agent != self.agent:
                actions[agent] = self._action(self._others.get(agent), self._world.products[agent])
        step = self._world.step(actions)
        self._seen = step[0], step[4]
        return step

    def _action(self, actor: Any, product: ProductEnv) -> Any:
        """An agent that explores drives the others into new states, and must be able to go on."""
        if actor is not None and (action := next_action(actor.act, product)[0]) is not None:
            return action
        mask, first = product.action_masks(), product.observer.first_action
        if actor is not None:
            return actor.usual(product.episode.key, mask) + first
        allowed = np.flatnonzero(mask) + first
        return int(allowed[self.np_random.integers(len(allowed))])

    def close(self) -> None:
        self._world.close()


def among(problem: Team, agent: Agent, policies: Mapping[Agent, Any]) -> Problem:
    """The agent's problem among others that have these policies so far."""
    others = {name: policy for name, policy in policies.items() if name != agent}
    return problem.agents[agent].replace(env=partial(Seat, problem, agent, others))


def seated(problem: Team, agent: Agent, policies: Any) -> Problem:
    return among(problem, agent, actors(problem, policies, but=[agent]))
