"""A policy in a user's own loop, on the environment as it is."""

from collections.abc import Mapping
from typing import Any

from morl_norms.environment.observations import snapshot
from morl_norms.errors import InputError
from morl_norms.learning.policies.protocol import Actor, unknown_state
from morl_norms.learning.saved import identity


class Agent:
    """Runs the monitors on the steps that it is told of, and keeps the episode so that it can change norms.

    Examples:
        >>> import morl_norms
        >>> problem = morl_norms.load("cliff")
        >>> agent, env = morl_norms.train(problem).policy.agent(), problem.env
        >>> agent.reset(*env.reset())
        >>> observation, reward, terminated, truncated, info = env.step(action := agent.act())
        >>> agent.observe(action, observation, reward, terminated, info)
        {}
    """

    def __init__(self, policy: Actor, fallback: Any = None) -> None:
        self.policy, self._fallback = policy.with_fallback(fallback), fallback
        self.unknown = 0
        """How often it was asked to act in a state that its policy has not learned."""
        self._episode = policy.problem.tracker()
        self._first: tuple[Any, Mapping[str, Any]] | None = None
        self._steps: list[tuple[Any, Any, Any, bool, bool, Mapping[str, Any]]] = []

    def reset(self, observation: Any, info: Mapping[str, Any]) -> None:
        """Begin an episode with what the environment's ``reset`` returned."""
        self._first, self._steps = (snapshot(observation), _kept(info)), []
        self._episode.begin(*self._first)

    def act(self, mask: Any = None) -> Any:
        """The action to take, among those that the environment's ``action_masks()`` allow, if given.

        In a state that the policy has not learned it is the fallback's, and without one a ``LookupError``.
        """
        self._require_reset()
        episode = self._episode
        action, known = self.policy.act(episode, mask)
        self.unknown += not known
        if action is None:
            raise unknown_state(
                self.policy.problem, episode.key, episode.labels, episode.monitors, episode.steps
            )
        return action

    def observe(
        self,
        action: Any,
        observation: Any,
        reward: Any,
        terminated: bool,
        info: Mapping[str, Any],
        truncated: bool = False,
    ) -> dict[str, float]:
        """Take in a step, whoever chose its action, and return the norms that it violated."""
        self._require_reset()
        step = action, snapshot(observation), snapshot(reward), terminated, truncated, _kept(info)
        move, _ = self._episode.step(*step)
        self._steps.append(step)
        return dict(move.violated)

    def switch(self, policy: Actor) -> None:
        """Go on under other norms. Their monitors read the episode so far, so duties begun earlier stand."""
        if identity.environment(policy.problem) != identity.environment(self.policy.problem):
            raise InputError(f"cannot switch to a policy for another environment ({policy.problem.name!r})")
        self.policy, self._episode = policy.with_fallback(self._fallback), policy.problem.tracker()
        if self._first is not None:
            self._episode.begin(*self._first)
            for step in self._steps:
                self._episode.step(*step)

    def _require_reset(self) -> None:
        if self._first is None:
            raise InputError("call the agent's reset(observation, info) at the start of each episode")


def _kept(info: Mapping[str, Any]) -> Mapping[str, Any]:
    """A copy of ``info`` that the environment cannot change."""
    try:
        return snapshot(dict(info))
    except TypeError:  # it holds a handle of the simulator's
        return dict(info)
