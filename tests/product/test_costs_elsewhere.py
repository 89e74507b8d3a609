"""Costs in evaluations and audits."""

import morl_norms
from morl_norms import Norm
from tests.product.test_costs import kiln


def test_clean_episodes_say_what_they_assume_of_a_cost():
    problem = kiln(Norm("heat", cost="info.heat", at_most=1))
    assert morl_norms.evaluate(problem, lambda obs: 0, episodes=20).codes == ("cost_unseen",)
    assert "cost_unseen" not in morl_norms.evaluate(problem, lambda obs: 1, episodes=20).codes


def test_an_audit_takes_a_missed_cost_to_be_as_large_as_those_seen():
    problem = morl_norms.Problem("CartPole-v1", [Norm("heat", cost="info.heat", at_most=1001)], 0.9)
    log = {"info.heat": [1000.0] * 20, "truncated": [True] * 20, "action": [0] * 20}
    audit = morl_norms.monitor(problem, log)
    assert (audit.intervals["heat"][1] > 1100, audit.ok) == (True, False)
