"""Past operators, ``then``, ``once``, ``per``, ranks and costs count in a log as they do live."""

import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, monitor
from morl_norms.environment.costs import Meter
from tests.logs.oven import ACTIONS, Oven, assert_as_live, d4rl, live, lived, oven, records

HEAT = Norm("heat", cost="info.heat")


def test_every_kind_of_norm_counts_what_it_did_live(batches):
    steps = lived()
    audit = assert_as_live(records(steps))
    assert all(audit.violations.values())
    assert {each.ending for each in audit.episodes} == {"terminated", "truncated"}
    for episode in audit.episodes:
        own = [step for step in steps if step["episode"] == episode.episode]
        for norm in audit.norms:
            counts = [step["counts"].get(norm, 0) for step in own]
            assert episode.violations[norm] == pytest.approx(sum(counts))
            assert episode.discounted[norm] == pytest.approx(counts @ 0.9 ** np.arange(len(own)))
            assert episode.excused[norm] == pytest.approx(sum(s["excused"].get(norm, 0) for s in own))
    assert sum(episode.excused["heat"] for episode in audit.episodes) > 0


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.int8])
@pytest.mark.parametrize(
    "rule",
    [
        "abs(info.a * info.b) / 3",
        "max(info.a, info.b, 0.1)",
        "min(abs(info.a), 0.7) + info.b % 3",
        "max(0, info.a // 2)",
        "(info.a > 0.1) * 0.3 + max(1, 2)",
        "info.a in [1, 2] or info.b < 0",
    ],
)
def test_whole_columns_give_what_the_expression_does_on_each_step(rule, kind):
    a, b = np.random.default_rng(0).normal(0, 20, (2, 200)).astype(kind)
    meter = Meter("n", rule)
    sizes = [meter((0, 0, 0, 0, {"a": x, "b": y})) for x, y in zip(a, b, strict=True)]
    findings = monitor([Norm("n", cost=rule)], {"info.a": a, "info.b": b}).findings
    assert {f.step: f.count for f in findings} == {at: size for at, size in enumerate(sizes, 1) if size}


def test_norms_that_share_a_rank_have_their_own_counts_and_one_budget():
    norms = [Norm("heat", cost="info.heat", rank=1, at_most=1), Norm("rash", forbid="fire", rank=1)]
    problem = Problem(Oven, norms, 1.0, actions=ACTIONS, horizon=5)
    steps = live(problem, episodes=60)
    audit = assert_as_live(records(steps), problem, steps)
    totals = {norm.name: sum(step["counts"].get(norm.name, 0) for step in steps) for norm in norms}
    assert audit.violations == pytest.approx(totals)
    assert list(audit.intervals) == ["heat+rash"]
    assert np.mean(audit.intervals["heat+rash"]) == pytest.approx(sum(totals.values()) / 60)
    assert "budget_broken" in audit.codes


def test_a_cost_is_of_the_action_that_was_carried_out():
    rows = [{"action": "vent", "info": {"action": 2}}, {"action": "wait", "info": {}, "truncated": True}]
    assert monitor([Norm("n", cost="action")], rows, actions=ACTIONS).violations == {"n": 3}


def test_a_log_of_names_has_its_costs_in_any_column(tmp_path):
    (log := tmp_path / "a.csv").write_text("labels,kWh,truncated\nday,1.5,\n,2,\nday,0,\nday,1,true\n")
    norms = [Norm("power", cost="info.power", when="day")]
    with pytest.raises(InputError, match=r"line 2: .*--columns info\.power=KEY"):
        monitor(norms, log, labels=["day"])
    audit = monitor(norms, log, labels=["day"], columns={"info.power": "kWh"})
    assert [(each.step, each.count) for each in audit.findings] == [(1, 1.5), (4, 1)]


@pytest.mark.parametrize(
    "rule",
    [
        "info.heat",
        lambda obs, action, reward, next_obs, info: info["heat"],
        lambda obs, action, reward, next_obs, info: info.get("heat", 0),
    ],
)
@pytest.mark.parametrize("cell", ["", "-0.5", "nan", "inf", "1e999", "n/a", '"1,5"', "(2)", "[1 2]"])
def test_a_cost_that_is_no_size_is_refused(rule, cell, tmp_path):
    (log := tmp_path / "a.csv").write_text(f"step,info.heat\n1,0.5\n2,0\n3,{cell}\n4,1\n")
    with pytest.raises(InputError, match="line 4: norm 'n': `cost`"):
        monitor([Norm("n", cost=rule)], log)


@pytest.mark.parametrize("size", [-1e-9, np.nan, np.inf])
def test_so_is_one_in_an_array(size, batches):
    arrays = d4rl(lived())
    arrays["infos/heat"][30] = size
    with pytest.raises(InputError, match=r"index 30: norm '\w*heat': `cost`"):
        monitor(oven(), arrays)


@pytest.mark.parametrize(
    ("rule", "lacking"),
    [
        ("info.heat", "info"),
        ("abs(reward)", "reward"),
        ("action", "action"),
        ("next_obs[1]", "next_obs"),
        (lambda obs, action, reward, next_obs: float(next_obs[1] > 0.5), "next_obs"),
        (lambda obs, action, reward, next_obs: float(reward < 0), "reward"),
        (lambda obs, action, reward, next_obs, info: info.get("heat", 0), "info"),
    ],
)
def test_what_a_cost_reads_must_be_logged(rule, lacking):
    rows = [{key: row[key] for key in row.keys() - {lacking}} for row in records(lived())]
    with pytest.raises(InputError, match=f"`cost`.*{lacking}.*which the log lacks"):
        monitor(Problem(Oven, [Norm("n", cost=rule)], 0.9, actions=ACTIONS), rows)


def test_a_row_for_the_final_state_has_no_cost_of_its_own():
    def total(*heat):
        rows = {"action": [0, 0, None], "info.heat": heat, "terminated": [0, 0, 1]}
        return monitor([HEAT], rows).violations["heat"]

    assert total(1, 2, None) == total(1, 2, 0) == total(1, 2, 2) == 3
    with pytest.raises(InputError, match=r"index 1: .* final state and no step, but has a cost of 4"):
        total(1, 2, 4)
    with pytest.raises(InputError, match=r"index 1: .* which the log lacks"):
        total(1, None, 4)


def test_a_masked_or_nested_gap_is_not_free():
    with pytest.raises(InputError, match=r"index 1: .* which the log lacks"):
        monitor([HEAT], {"info.heat": np.ma.masked_array([1.0, 0.0], [False, True])})
    norm = Norm("n", cost=lambda obs, action, reward, next_obs, info: info["oven"].get("heat", 0))
    with pytest.raises(InputError, match=r"index 1: .* which the log lacks"):
        monitor([norm], {"info.oven.heat": [1, None], "info.oven.gap": [1, 1]})


def test_a_cost_is_not_worked_out_across_a_hidden_ending():
    rows = {"obs": [0, 1, 9], "action": [0, 0, None], "terminated": [0, 0, 1], "why": ["", "timeout", ""]}
    assert monitor([Norm("n", cost="obs")], rows).violations == {"n": 1}
    with pytest.raises(InputError, match="why"):
        monitor([Norm("n", cost="next_obs - obs")], rows)


def test_a_cost_within_its_budget_passes():
    arrays = {"info.heat": np.tile([0.5, 0, 1], 100), "truncated": np.tile([0, 0, 1], 100)}
    assert not monitor([HEAT], arrays).ok
    assert monitor([HEAT], arrays, at_most={"heat": 1.6}).ok
    assert monitor([HEAT], arrays, at_most={"heat": 1.4}).codes == ("budget_broken",)
