"""What a reader could miss in an answer that says "safe"."""

from collections.abc import Iterator

from morl_norms.learning.samples.estimate import Estimate
from morl_norms.planning.accuracy import CLEARLY
from morl_norms.product.behaviour import Behaviour
from morl_norms.result import Diagnosis, diagnosis

_IN_TIME = 0.9
"""Under a time limit any detour loses a few episodes. To end this share as many is not to give up."""


def of_problem(estimate: Estimate) -> Iterator[Diagnosis]:
    """Signs that the problem is not the one that was meant."""
    counted, excused = estimate.product.effects[:, :-1].any(axis=0).reshape(2, -1)
    at_stake = zip(estimate.problem.rulebook.names, counted | excused, strict=True)
    if idle := [name for name, can in at_stake if not can]:
        yield diagnosis("never_violated", norms=idle, exact=estimate.exact)


def gives_up(agent: Behaviour, free: Behaviour, time_limit: int | None) -> dict[str, object]:
    """What an agent gives up of what the ``free`` one achieves: its chance of ending, or all rewards."""
    signs: dict[str, object] = {}
    if (
        agent.ends + (agent.error or {}).get("ends", 0.0)
        < (_IN_TIME if time_limit else 1 - CLEARLY) * free.ends
    ):
        signs["ends"] = agent.ends
    if free.earns and not agent.earns:
        signs["earns"] = False
    return signs


def of_agent(
    agent: Behaviour, best: Behaviour | None, free: Behaviour, time_limit: int | None
) -> Iterator[Diagnosis]:
    """Whether the agent gives up, where the ``best`` that complies may not, or shirks a duty."""
    if signs := gives_up(agent, free, time_limit):
        avoidable = best is not None and not gives_up(best, free, time_limit)
        yield diagnosis("gives_up", **signs, time_limit=time_limit, avoidable=avoidable)
    for name, chance in agent.pending.items():
        yield diagnosis("duty_pending", norm=name, chance=chance)
