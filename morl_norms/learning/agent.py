"""A policy in a user's own loop, on the environment as it is."""

from collections.abc import Mapping
from typing import Any

from morl_norms.errors import InputError
from morl_norms.learning import identity
from morl_norms.learning.policy import Fallback, Policy, as_fallback
from morl_norms.product.atoms import NOTHING
from morl_norms.product.observations import snapshot

_Seen = tuple[Any, Mapping[str, Any]]


class Agent:
    """Runs the monitors on the steps that it is told of, and keeps the episode so that it can change norms.

    >>> import morl_norms
    >>> problem = morl_norms.load("cliff")
    >>> agent, env = morl_norms.train(problem).policy.agent(), problem.env
    >>> agent.reset(*env.reset())
    >>> observation, reward, terminated, truncated, info = env.step(action := agent.act())
    >>> agent.observe(action, observation, reward, terminated, info)
    {}
    """

    def __init__(self, policy: Policy, fallback: Fallback = None) -> None:
        self.policy = policy
        self.unknown = 0
        """How often it was asked to act in a state that its policy has not learned."""
        self._fallback = as_fallback(policy.problem, policy.fallback if fallback is None else fallback)
        self._first: _Seen | None = None
        self._steps: list[tuple[Any, Any, Any, bool, Mapping[str, Any]]] = []
        self._labels, self._monitors = NOTHING, policy.problem.reader.initial
        self._key: Any = None

    def reset(self, observation: Any, info: Mapping[str, Any]) -> None:
        """Begin an episode with what the environment's ``reset`` returned."""
        if self._fallback is not None:
            self._fallback.reset()
        self._begin(observation, info)

    def _begin(self, observation: Any, info: Mapping[str, Any]) -> None:
        problem = self.policy.problem
        self._first, self._steps = (snapshot(observation), _kept(info)), []
        self._labels, self._monitors = problem.observer.start(observation, info), problem.reader.initial
        self._key = problem.observer.key(observation, info)

    def act(self, mask: Any = None) -> int:
        """The action to take, among those that the environment's ``action_masks()`` allow, if given.

        In a state that the policy has not learned it is the fallback's, and without one a ``LookupError``.
        """
        observation, info = self._latest()
        state = self._key, self._labels, self._monitors, len(self._steps)
        action, known = self.policy.choose(*state, mask)
        if known:
            return action + self.policy.problem.observer.first_action
        self.unknown += 1
        if self._fallback is None:
            raise self.policy.unknown_state(*state)
        return self._fallback(snapshot(observation), info, mask)

    def observe(
        self, action: Any, observation: Any, reward: Any, terminated: bool, info: Mapping[str, Any]
    ) -> dict[str, float]:
        """Take in a step, whoever chose its action, and return the norms that it violated."""
        problem, (before, _) = self.policy.problem, self._latest()
        carried_out, events, labels = problem.observer.step(before, action, reward, observation, info)
        ends = bool(terminated) or len(self._steps) + 1 == problem.effective_horizon
        move = problem.reader.read(self._monitors, self._labels, carried_out, events, labels, ends)
        self._steps.append((action, snapshot(observation), snapshot(reward), terminated, _kept(info)))
        self._labels, self._monitors, self._key = labels, move.states, problem.observer.key(observation, info)
        return dict(move.violated)

    def switch(self, policy: Policy) -> None:
        """Go on under other norms. Their monitors read the episode so far, so duties begun earlier stand."""
        if identity.environment(policy.problem) != identity.environment(self.policy.problem):
            raise InputError(f"cannot switch to a policy for another environment ({policy.problem.name!r})")
        self.policy, steps = policy, self._steps
        if (fallback := as_fallback(policy.problem, policy.fallback)) is not None:
            fallback.reset()
            self._fallback = fallback
        if self._first is not None:
            self._begin(*self._first)
            for step in steps:
                self.observe(*step)

    def _latest(self) -> _Seen:
        if self._first is None:
            raise InputError("call the agent's reset(observation, info) at the start of each episode")
        return (self._steps[-1][1], self._steps[-1][4]) if self._steps else self._first


def _kept(info: Mapping[str, Any]) -> Mapping[str, Any]:
    """A copy of ``info`` that the environment cannot change."""
    try:
        return snapshot(dict(info))
    except TypeError:  # it holds a handle of the simulator's
        return dict(info)
