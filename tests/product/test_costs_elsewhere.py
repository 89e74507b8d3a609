"""Costs and own counts in evaluations, audits and teams."""

import pytest

import morl_norms
from morl_norms import Norm
from tests.product.test_costs import kiln


def test_clean_episodes_say_what_they_assume_of_a_cost():
    problem = kiln(Norm("heat", cost="info.heat", at_most=1))
    assert morl_norms.evaluate(problem, lambda obs: 0, episodes=20).codes == ("cost_unseen",)
    assert "cost_unseen" not in morl_norms.evaluate(problem, lambda obs: 1, episodes=20).codes


def test_each_agent_has_its_own_counts():
    pytest.importorskip("pettingzoo")
    from tests.multiagent import bridge

    norms = [Norm("bump", forbid="bump", rank=1), Norm("toll", cost="2.5 * action", rank=1)]
    result = morl_norms.evaluate(bridge.problem(norms), bridge.hasty, episodes=3)
    assert result.by_norm == {agent: {"bump": 1, "toll": 5} for agent in "ab"}
    assert "violations of toll alone" in repr(result.agents["a"])


def test_an_audit_takes_a_missed_cost_to_be_as_large_as_those_seen():
    problem = morl_norms.Problem("CartPole-v1", [Norm("heat", cost="info.heat", at_most=1001)], 0.9)
    log = {"info.heat": [1000.0] * 20, "truncated": [True] * 20, "action": [0] * 20}
    audit = morl_norms.monitor(problem, log)
    assert (audit.intervals["heat"][1] > 1100, audit.ok) == (True, False)
