"""The problem of many agents."""

from typing import TYPE_CHECKING, Any

from morl_norms.multiagent.environments import Agent
from morl_norms.multiagent.team import Team
from morl_norms.problem import Problem

if TYPE_CHECKING:
    from morl_norms.multiagent.parallel import ParallelProduct


class MultiAgentProblem(Team):
    """An environment with many agents, each of which has the same norms.

    ``env`` is a PettingZoo parallel environment, a function that makes one, or ``"module:function"``.

    The keywords are those of ``Problem``, but for ``model``. They apply to each agent's own observation,
    action, reward and ``info``.
    """

    def parallel_env(self, weights: Any = None, *, render_mode: str | None = None) -> ParallelProduct:
        """The product of the environment and each agent's monitors, as ``make`` gives it for one agent."""
        from morl_norms.multiagent.parallel import ParallelProduct  # which needs PettingZoo

        return ParallelProduct(self, weights, render_mode)

    def given(self, agent: Agent, policies: Any) -> Problem:
        """One agent's problem when the others follow ``policies``. Every command takes it."""
        from morl_norms.multiagent.seat import seated

        return seated(self, self.agent(agent), policies)
