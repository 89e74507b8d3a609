"""A policy for each agent, and whatever else may stand for one."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.errors import InputError, located
from morl_norms.files import PathLike
from morl_norms.learning.actors import Functions
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.saved import archive
from morl_norms.multiagent.environments import Agent, View
from morl_norms.multiagent.team import Team

_KIND = "policies of many agents"


@dataclass(frozen=True, eq=False, repr=False)
class Policies(Mapping[Agent, Policy]):
    """Each agent's ``Policy``, which is called on that agent's observations of ``problem.parallel_env()``."""

    by_agent: Mapping[Agent, Policy]
    """The policies, by agent."""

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
    def load(cls, path: PathLike, problem: Team, fallback: Any = None) -> Policies:
        """Read the file that ``save`` or ``train`` wrote. ``fallback`` is as for ``actors``."""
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
        return cls(actors(problem, policies, fallback))

    def __repr__(self) -> str:
        return f"<Policies of {', '.join(map(str, self))}>"


def actors(
    problem: Team,
    given: Any,
    fallback: Any = None,
    functions: Functions | None = None,
    but: Sequence[Agent] = (),
) -> dict[Agent, Any]:
    """Each agent's actor, from a file of policies, a mapping, or one function for all.

    ``fallback`` is one controller for the states that any policy has not learned, or a mapping from agents.
    """
    if isinstance(given, str | os.PathLike):
        given = Policies.load(given, problem)
    if isinstance(given, Policy) or not (isinstance(given, Mapping) or callable(given)):
        raise InputError(f"expected a policy for each agent, their file, or one function, got {given!r}")
    found = problem.each(
        "policies", given if isinstance(given, Mapping) else dict.fromkeys(problem.agents, given), but
    )
    if not isinstance(fallback, Mapping):
        fallback = {agent: fallback for agent, each in found.items() if isinstance(each, Policy)}
    fallbacks = {problem.agent(name): each for name, each in fallback.items()}
    for agent, each in found.items():
        with located(str(agent)):
            own = at_home(each) if isinstance(each, Policy) else each
            found[agent] = (functions or Functions()).actor(problem.agents[agent], own, fallbacks.get(agent))
    return found


def at_home(policy: Policy) -> Policy:
    """A policy that was learned given some others' policies, free to be used beside any."""
    view = getattr(policy.problem.env, "view", None)
    return replace(policy, problem=policy.problem.replace(env=view)) if isinstance(view, View) else policy
