"""A policy for each agent, and whatever else may stand for one."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.agents.environments import Agent, View
from morl_norms.agents.problem import MultiAgentProblem
from morl_norms.errors import InputError, located
from morl_norms.files import PathLike
from morl_norms.learning import archive
from morl_norms.learning.controllers import Controller
from morl_norms.learning.episodes import Act, following
from morl_norms.learning.policy import Fallback, Policy, as_fallback
from morl_norms.product.live import ProductEnv

_KIND = "policies of many agents"


@dataclass(frozen=True, eq=False, repr=False)
class Policies(Mapping[Agent, Policy]):
    """Each agent's ``Policy``, which is called on that agent's observations of ``problem.parallel_env()``."""

    by_agent: Mapping[Agent, Policy]

    def __getitem__(self, agent: Agent) -> Policy:
        return self.by_agent[agent]

    def __iter__(self) -> Iterator[Agent]:
        return iter(self.by_agent)

    def __len__(self) -> int:
        return len(self.by_agent)

    def save(self, path: PathLike) -> None:
        """One archive, whose arrays are the agents' own policy files."""
        with tempfile.TemporaryDirectory() as folder:
            files = {}
            for number, policy in enumerate(self.values()):
                policy.save(file := Path(folder, "policy"))
                files[f"policy_{number}"] = np.fromfile(file, np.uint8)
        archive.write(path, _KIND, {"agents": [str(agent) for agent in self]}, files)

    @classmethod
    def load(cls, path: PathLike, problem: MultiAgentProblem, fallback: Any = None) -> "Policies":
        """Read the file that ``save`` or ``train`` wrote. ``fallback`` is as for ``with_fallbacks``."""
        policies, names = {}, [str(agent) for agent in problem.agents]
        with archive.reading(path, _KIND) as (header, files), tempfile.TemporaryDirectory() as folder:
            if header["agents"] != names:
                raise InputError(f"{path} was trained for the agents {header['agents']}, not for {names}")
            for number, (agent, own) in enumerate(problem.agents.items()):
                files[f"policy_{number}"].tofile(file := Path(folder, "policy"))
                try:
                    policies[agent] = Policy.load(file, own)
                except InputError as error:
                    raise InputError(str(error).replace(str(file), str(path))) from None
        return cls(with_fallbacks(problem, policies, fallback))

    def __repr__(self) -> str:
        return f"<Policies of {', '.join(map(str, self))}>"


def controllers(problem: MultiAgentProblem, given: Any, but: Sequence[Agent] = ()) -> dict[Agent, Any]:
    """Each agent's policy or function, from a file of policies, a mapping, or one function for all."""
    if isinstance(given, str | os.PathLike):
        given = Policies.load(given, problem)
    if isinstance(given, Policy) or not (isinstance(given, Mapping) or callable(given)):
        raise InputError(f"expected a policy for each agent, their file, or one function, got {given!r}")
    mapping = given if isinstance(given, Mapping) else dict.fromkeys(problem.agents, given)
    found = problem.each("policies", mapping, but)
    for agent, controller in found.items():
        if isinstance(controller, Policy):
            with located(str(agent)):
                found[agent] = at_home(controller).on(problem.agents[agent])
    return found


def with_fallbacks(
    problem: MultiAgentProblem, found: Mapping[Agent, Any], fallback: Fallback | Mapping[Agent, Fallback]
) -> dict[Agent, Any]:
    """Give the policies one controller for all, or those that a mapping names their own."""
    given = fallback if isinstance(fallback, Mapping) else dict.fromkeys(found, fallback)
    own = {problem.agent(name): controller for name, controller in given.items()}
    return {
        agent: each.with_fallback(own.get(agent)) if isinstance(each, Policy) else each
        for agent, each in found.items()
    }


def at_home(policy: Policy) -> Policy:
    """A policy that was learned given some others' policies, free to be used beside any."""
    view = getattr(policy.problem.env, "view", None)
    return replace(policy, problem=policy.problem.replace(env=view)) if isinstance(view, View) else policy


def improvising(policy: Policy, fallback: Controller | None) -> Act:
    """For the agents beside one that explores. It drives them into new states, and must be able to go on."""
    follow = following(policy, fallback)

    def act(env: ProductEnv, observation: Any, info: Mapping[str, Any]) -> tuple[Any, bool]:
        action, known = follow(env, observation, info)
        if action is None:
            key = env.observer.key(env.base_observation, info)
            action = policy.usual(key, env.action_masks()) + env.observer.first_action
        return action, known

    return act


def acting(
    problem: MultiAgentProblem,
    found: Mapping[Agent, Any],
    follow: Callable[[Policy, Controller | None], Act] = improvising,
    on_product: bool = False,
) -> dict[Agent, Act]:
    return {
        agent: follow(each, as_fallback(problem.agents[agent], each.fallback, on_product))
        if isinstance(each, Policy)
        else Controller(problem.agents[agent], each, on_product).act
        for agent, each in found.items()
    }
