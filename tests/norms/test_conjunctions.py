"""Translating by parts changes no automaton, and reaches those that the whole formula would not."""

import random
from itertools import combinations

import pytest

from morl_norms.norms.diagrams import good_order
from morl_norms.norms.mona import translate_with_mona
from morl_norms.norms.parsing import parse_formula
from morl_norms.norms.progression import future_acceptor
from morl_norms.norms.translate import translate
from tests.norms.reference import random_formula, written
from tests.norms.test_formulas import needs_mona


def callers(n, always="G", duty="call_{0} -> WX serve_{0}"):
    apart = [f"!(serve_{i} & serve_{j})" for i, j in combinations(range(n), 2)]
    return " & ".join(f"{always}({each})" for each in [*map(duty.format, range(n)), *apart])


def test_the_parts_give_the_very_monitor_of_the_whole():
    rng = random.Random(0)
    for _ in range(150):
        parts = [written(random_formula(rng, 2, atoms="abc")) for _ in range(3)]
        shape = rng.choice(["({}) & ({}) & ({})", "({}) | ({}) -> ({})", "G(({}) & !(({}) | ({})))"])
        formula = parse_formula(rng.choice(["{}", "!({})", "!F !({})"]).format(shape.format(*parts)))
        assert translate(formula) == future_acceptor(formula, good_order(formula)), str(formula)


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (callers(10), 12),
        (f"!({callers(20)})", 22),
        (f"G({callers(12, always='')})", 14),
        (callers(12, "H", "Y call_{0} -> serve_{0}"), 14),
    ],
    ids=["ten", "twenty, as a violation", "under one G", "in the past"],
)
def test_callers_of_whom_one_is_served_at_a_time(text, states, monkeypatch):
    """A state for each caller, one for none, and one for more, after which no letter will do."""
    monkeypatch.setenv("MORL_NORMS_MAX_DIAGRAM_SIZE", "50000")
    assert translate(parse_formula(text)).n_states == states


@needs_mona
def test_mona_agrees_on_the_callers():
    formula = parse_formula(callers(5))
    assert translate(formula) == translate_with_mona(formula)


def test_a_part_that_is_too_large_alone_is_translated_with_the_rest(monkeypatch):
    monkeypatch.setenv("MORL_NORMS_MAX_MONITOR_STATES", "200")
    assert translate(parse_formula("F(a & X[12] b) & WX G !a")).n_states == 15


@pytest.mark.parametrize("link", ["!s{1} W s{0}", "G(s{0} -> F s{1})", "G(s{0} -> WX s{1})"])
def test_a_chain_that_is_joined_in_pairs_gives_the_monitor_of_the_whole(link):
    formula = parse_formula(" & ".join(f"({link.format(k, k + 1)})" for k in range(7)))
    assert translate(formula) == future_acceptor(formula, good_order(formula))
