"""Each agent has its own count of each norm within a rank."""

import pytest

import morl_norms
from morl_norms import Norm


def test_each_agent_has_its_own_counts():
    pytest.importorskip("pettingzoo")
    from tests.multiagent import bridge

    norms = [Norm("bump", forbid="bump", rank=1), Norm("toll", cost="2.5 * action", rank=1)]
    result = morl_norms.evaluate(bridge.problem(norms), bridge.hasty, episodes=3)
    assert result.by_norm == {agent: {"bump": 1, "toll": 5} for agent in "ab"}
    assert "violations of toll alone" in repr(result.agents["a"])
