"""Independent learning. Each agent has its own table and rewards, and takes the others for the environment.

They learn in turn, each from new experience while the others keep to their policies. If all explored at once,
no action near another agent would ever look free of violations, and a lexicographic learner would give up.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from morl_norms.environment.observations import key_of
from morl_norms.errors import InputError, located
from morl_norms.learners.replay import replayed
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.random_numbers import stream
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.learning.samples.tabular import check_actions
from morl_norms.multiagent.environments import Agent
from morl_norms.multiagent.policies import Policies, at_home
from morl_norms.multiagent.seat import among
from morl_norms.multiagent.team import Team
from morl_norms.planning.model import Floats

ROUNDS = 3
STEPS_PER_AGENT = 30_000


@dataclass(frozen=True)
class Learned:
    policies: Policies
    steps: int
    rounds: int
    stopped: str
    """``finished`` (a round changed no policy), ``budget`` or ``interrupted``."""


def learn(
    problem: Team,
    weights: Mapping[Agent, Floats] | None,
    steps: int | None,
    rounds: int,
    seed: int,
    start: Mapping[Agent, Any] | None = None,
) -> Learned:
    """``steps`` are shared by all. Each round gets twice as many as the last, since it matters more."""
    for own in problem.agents.values():
        check_actions(own)
    n = len(problem.agents)
    budget = STEPS_PER_AGENT * n if steps is None else steps
    if budget < (least := n * (2**rounds - 1)):
        raise InputError(f"{n} agents and {rounds} rounds need at least {least:,} steps, got {budget:,}")
    policies: dict[Agent, Policy] = dict(start or {})
    taken, stopped = 0, "budget"
    try:
        for number in range(rounds):
            before = {agent: _choices(policy) for agent, policy in policies.items()}
            for place, agent in enumerate(problem.agents):
                own, share = among(problem, agent, policies), budget * 2**number // least
                with located(str(agent)):
                    estimated = Sampling("learn", share, stream(seed, number, place)).estimate(own)
                policy = replayed(estimated, None if weights is None else weights[agent])
                policies[agent], taken = at_home(policy), taken + estimated.new_steps
            if before == {agent: _choices(policy) for agent, policy in policies.items()}:
                stopped = "finished"
                break
    except KeyboardInterrupt:
        if len(policies) < n:
            raise
        stopped = "interrupted"
    return Learned(Policies(policies), taken, number + 1, stopped)


def _choices(policy: Policy) -> set[Any]:
    """What a policy does, however its states are numbered."""
    keys = policy.states.keys
    rows = zip(policy.rows.tolist(), policy.actions.tolist(), strict=True)
    return {(key_of(keys[state]), *memory, action) for (state, *memory), action in rows}
