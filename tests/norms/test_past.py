"""Past operators, alone, in conditions and inside future formulas, against their definition."""

import random
from functools import cache

import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, Permission, compile_norms
from morl_norms.norms.mona import translate_with_mona
from morl_norms.norms.parsing import parse_formula
from morl_norms.norms.translate import translate
from tests.norms.reference import counts, random_mixture, satisfies, walk, written
from tests.norms.test_formulas import TRACES, formulas, needs_mona

PAST = [("&", formula, ("O", "true")) for formula in formulas(2, 80, 3, past=True)]


def after_each_trace(book):
    """The reading of the last letter of each short trace, as a step and as the final letter."""
    step, finish, states = cache(book.step), cache(book.finish), {(): (0,) * len(book.sizes)}
    for trace in TRACES:
        reading = step(states[trace[:-1]], trace[-1])
        states[trace] = reading.states
        yield trace, reading, finish(states[trace[:-1]], trace[-1])


def test_a_formula_of_the_past_is_read_at_the_last_letter():
    for formula in PAST:
        automaton = translate(parse_formula(written(formula)))
        for trace in TRACES:
            assert walk(automaton, trace).amount == satisfies(formula, trace, len(trace) - 1), formula


@needs_mona
def test_mona_gives_the_very_same_monitors():
    """Down to the order of their nodes, by which saved policies know them."""
    for formula in PAST:
        parsed = parse_formula(written(formula))
        assert translate(parsed) == translate_with_mona(parsed), formula


def test_a_condition_holds_of_what_happened_up_to_its_letter():
    book = compile_norms([Norm(f"n{i}", forbid=written(f)) for i, f in enumerate(PAST)], atoms="ab")
    for trace, reading, final in after_each_trace(book):
        expected = [satisfies(formula, trace, len(trace) - 1) for formula in PAST]
        assert reading.counts.tolist() == final.counts.tolist() == expected


@pytest.mark.parametrize("translator", ["builtin", pytest.param("mona", marks=needs_mona)])
def test_the_past_inside_the_future(translator):
    rng, compared = random.Random(3), 0
    for _ in range(80 if translator == "builtin" else 30):
        formula = ("&", random_mixture(rng, 2), ("F", "true"))
        norm = Norm("n", violation=written(formula), then="continue", translator=translator)
        try:
            book = compile_norms([norm], atoms="ab")
        except InputError:
            assert len({satisfies(formula, trace) for trace in TRACES}) == 1
            continue
        compared += 1
        for trace, reading, final in after_each_trace(book):
            assert reading.counts[0] == final.counts[0] == satisfies(formula, trace), (formula, trace)
    assert compared > 20


def test_triggers_may_overlap_and_a_fresh_start_does_not_undo_the_past():
    for norm in (Norm("n", oblige="still", when="Y eat"), Norm("n", compliance="G(Y eat -> still)")):
        assert counts(norm, "eat; eat; move; move", atoms=["still"]) == [0, 1, 1, 0]
    assert counts(Norm("n", compliance="G(enter -> !O banned)"), "enter; banned; enter; enter") == [
        0,
        0,
        1,
        1,
    ]


def test_a_permission_lasts_until_it_is_revoked():
    lasting = Permission(permit="enter", when="!revoked S granted", excepts=["n"])
    trace = "enter; granted; enter; enter; revoked; enter"
    assert counts(Norm("n", forbid="enter"), trace, permissions=[lasting]) == [1, 0, 0, 0, 0, 1]


def test_the_past_reads_and_is_read_by_the_other_variables():
    first = Norm("first", forbid="a")
    assert counts([first, Norm("n", forbid="b & O violated(first)")], "b; a; b") == [0, 0, 1]
    assert counts(Norm("n", forbid="becomes(O a)"), "; a; ; a") == [0, 1, 0, 0]
    assert counts(Norm("n", forbid="Y becomes(a) | Y start"), "; ; a; a; a") == [0, 1, 0, 1, 0]


def test_the_final_letter_takes_the_best_action_under_a_past_operator_too():
    options = {"actions": ["pay", "wait"], "final": "gate"}
    assert counts(Norm("n", oblige="O pay", when="gate"), "wait", **options) == [0, 0]
    assert counts(Norm("n", oblige="Y O pay", when="gate"), "wait", **options) == [0, 1]


def test_a_condition_may_still_name_an_atom_like_an_operator():
    assert Norm("n", forbid="H & !S | Y P").written == Norm("n", forbid="'H' & !'S' | Y('P')").written
    assert counts(Norm("n", forbid="H", when="O S"), "H; S; H") == [0, 0, 1]
