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


@pytest.mark.parametrize("n", range(1, 8))
def test_any_number_of_past_operators(n):
    formula = "a"
    for _ in range(n):
        formula = ("Y", formula)
    automaton = translate(parse_formula(written(formula)))
    assert [walk(automaton, ["a", *[""] * later]).amount for later in range(9)] == [k == n for k in range(9)]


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
        formula = (rng.choice("XFG"), random_mixture(rng, 2))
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


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("N S a", "'N' S a"),
        ("H P !a", "'H' P !a"),
        ("a S O S (b)", "a S 'O' S b"),
        ("H S & a", "H('S') & a"),
        ("H S S a", "H('S') S a"),
        ("H S P S P", "'H' S 'P' S 'P'"),
        ("N W W", "'N' W 'W'"),
    ],
)
def test_an_atom_named_like_a_prefix_may_come_before_an_infix(text, meaning):
    assert parse_formula(text) == parse_formula(meaning)


@pytest.mark.parametrize("text", ["H a & F b", "O a -> G b", "Y a & last", "becomes(O a) | X b"])
def test_the_past_beside_the_future_is_refused(text):
    with pytest.raises(InputError, match="only the first letter"):
        Norm("n", compliance=text)


def test_the_past_inside_becomes_is_read_at_the_last_letter_too():
    assert counts(Norm("n", violation="becomes(O a)", then="continue"), "; a; ; a") == [0, 1, 0, 0]
    assert counts(Norm("n", violation="Y becomes(O a)", then="continue"), "; a; ; a; ") == [0, 0, 1, 0, 0]


@pytest.mark.parametrize("span", [{"within": 0}, {"within": 1}, {"for_": 1}, {"before": "b"}], ids=str)
def test_the_specification_of_a_duty_from_the_start_is_read_from_the_start(span):
    duty = Norm("duty", oblige="O a", once=True, **span)
    spelt = Norm("spelt", violation=duty.specification, once=True)
    book, so_far = compile_norms([duty, spelt], atoms="ab"), {(): 0}
    for trace, reading, final in after_each_trace(book):
        so_far[trace] = so_far[trace[:-1]] + reading.counts
        by_duty, by_formula = so_far[trace[:-1]] + final.counts
        assert by_duty == by_formula, trace
