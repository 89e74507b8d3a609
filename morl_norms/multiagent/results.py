"""A command's answer for many agents: one for each, which holds given the others' policies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from morl_norms.multiagent.environments import Agent
from morl_norms.result import Result, plain


@dataclass(frozen=True, repr=False)
class PerAgent[R: Result](Result):
    """A command's result for many agents.

    Any attribute of one agent's result is here a mapping from the agents, unless it is ``shared``.
    """

    agents: Mapping[Agent, R]
    """Each agent's own result."""
    shared: Mapping[str, Any] = field(default_factory=dict)
    """What holds of them all together, such as the worst ``status``, and their ``policy`` or ``policies``."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("agents", "shared"):
            raise AttributeError(name)
        if name in self.shared:
            return self.shared[name]
        return {agent: getattr(own, name) for agent, own in self.agents.items()}

    @property
    def ok(self) -> bool:
        """Whether every agent's result is ok."""
        return all(own.ok for own in self.agents.values())

    def to_dict(self) -> dict[str, Any]:
        answers = {str(agent): own.to_dict() for agent, own in self.agents.items()}
        columns = {
            key: {agent: own[key] for agent, own in answers.items()} for key in next(iter(answers.values()))
        }
        shared = {key: plain(value) for key, value in self.shared.items() if key in (*columns, "rounds")}
        return columns | shared | {"given": "the other agents' policies", "agents": answers}
