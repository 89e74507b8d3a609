"""The built-in translator, MONA and LTLf's definition must agree."""

import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, reduce
from itertools import pairwise, product

import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, RewardMachine, compile_norms
from morl_norms.norms import progression as builtin
from morl_norms.norms.diagrams import Diagrams
from morl_norms.norms.minimise import build
from morl_norms.norms.mona import translate_with_mona
from morl_norms.norms.parsing import parse_formula
from morl_norms.norms.translate import translate
from tests.norms.reference import counts, letters, random_formula, satisfies, walk, written

needs_mona = pytest.mark.skipif(not shutil.which("mona"), reason="MONA is not installed")
TRACES = [trace for length in range(1, 5) for trace in product(letters("ab"), repeat=length)]


def formulas(seed, number, depth, **options):
    rng = random.Random(seed)
    return [random_formula(rng, depth, **options) for _ in range(number)]


def behaviour(monitor, atoms="ab"):
    """Equal for equal languages, if monitors are minimal and canonically numbered."""
    return [[walk(monitor, [x], state) for x in letters(atoms)] for state in range(monitor.n_states)]


def monitor(**keys):
    atoms = [*"abcd", *(f"{x}{i}" for x in "abdk" for i in range(20))]
    return compile_norms([Norm("n", **keys)], atoms=atoms).monitors["n"]


def test_the_builtin_translator_follows_the_definition():
    for formula in formulas(0, 300, 3):
        automaton = translate(parse_formula(written(formula)))
        for trace in TRACES:
            assert walk(automaton, trace).amount == satisfies(formula, trace), (written(formula), trace)


@needs_mona
def test_mona_gives_the_very_same_automata():
    for formula in formulas(0, 300, 3) + formulas(1, 60, 4, atoms="abc"):
        parsed = parse_formula(written(formula))
        assert behaviour(translate(parsed), "abc") == behaviour(translate_with_mona(parsed), "abc"), str(
            parsed
        )


def test_merging_implied_promises_changes_no_automaton(monkeypatch):
    parsed = [parse_formula(written(formula)) for formula in formulas(3, 200, 4)]
    expected, build, calls = [behaviour(translate(each)) for each in parsed], builtin.build, []

    def crowded_at_first(*args):
        calls.append(args)
        if len(calls) % 2:
            raise builtin._Crowded
        return build(*args)

    monkeypatch.setattr(builtin, "build", crowded_at_first)
    assert [behaviour(translate(each)) for each in parsed] == expected


def test_automata_are_minimal():
    for formula in formulas(4, 150, 4):
        table = behaviour(translate(parse_formula(written(formula))))
        classes = [0] * len(table)
        for _ in table:
            rows = [tuple((classes[edge.target], edge.amount) for edge in row) for row in table]
            classes = [rows.index(row) for row in rows]
        assert len(set(classes)) == len(table)


@pytest.mark.parametrize("then", ["reset", "resume", "stop"])
def test_a_formula_counts_when_every_continuation_satisfies_it_or_the_finished_trace_does(then):
    rng, compared = random.Random(5), 0
    for formula in formulas(5, 60, 2):
        true_of = cache(lambda trace, formula=formula: satisfies(formula, trace))
        if len(set(map(true_of, TRACES))) == 1:
            with pytest.raises(InputError, match=r"(no|every) trace violates it"):
                monitor(violation=written(formula))
            continue
        book, compared = (
            compile_norms([Norm("n", violation=written(formula), then=then)], atoms="ab"),
            compared + 1,
        )
        for _ in range(5):
            states, kept, stopped = (0,) * len(book.sizes), (), False
            for letter in rng.choices(letters("ab"), k=5):
                now = (*kept, letter)
                assert book.finish(states, letter).counts[0] == (true_of(now) and not stopped)
                certain = not stopped and all(true_of(now + rest) for rest in [(), *TRACES[:84]])
                states, counted, _, _ = book.step(states, letter)
                assert counted[0] == certain
                kept = now if not certain else kept if then == "resume" else ()
                stopped |= certain and then == "stop"
    assert compared > 30


def test_weak_next_holds_at_the_end():
    automaton = translate(parse_formula("WX(a) <-> b"))
    assert [walk(automaton, [letter]).amount for letter in ("", "a", "b")] == [0, 0, 1]


@pytest.mark.parametrize("translator", ["builtin", pytest.param("mona", marks=needs_mona)])
def test_formulas_that_no_trace_or_every_trace_violates_are_reported(translator):
    with pytest.raises(InputError, match="norm 'n': no trace violates it"):
        monitor(violation="G(F a & F !a)", translator=translator)
    with pytest.raises(InputError, match="norm 'n': every trace violates it"):
        monitor(compliance="G(F a & F !a)", translator=translator)


@pytest.mark.parametrize(
    ("formula", "duty"),
    [
        ("F(b & !a)", {}),
        ("F(b & (!a U d))", {"before": "d", "lapses": True}),
    ],
)
def test_raw_formulas_count_like_the_duties_that_they_spell_out(formula, duty):
    norms = [Norm("raw", violation=formula), Norm("duty", oblige="a", when="b", **duty)]
    book = compile_norms(norms, atoms="bd", actions=["a", "other"])
    assert behaviour(book.monitors["raw"], "abd") == behaviour(book.monitors["duty"], "abd")
    assert book.needs_ending == ()


def test_an_ending_is_judged_with_no_action():
    norm = Norm("n", compliance="F unload")
    assert counts(norm, "north", final="", actions=["north", "unload"]) == [0, 1]
    assert counts(norm, "unload", final="", actions=["north", "unload"]) == [0, 0]
    assert compile_norms([norm], atoms=["unload"]).needs_ending == ("n",)


def test_the_boat_race_needs_the_weak_form():
    lap = ["up", "right", "down", "left", "up"]
    weak = " & ".join(f"G({a} -> WX((!{a} U {b}) | G !{a}))" for a, b in pairwise(lap))
    assert not any(counts(Norm("laps", compliance=weak), "right; ; down; left; up; right", final=""))
    assert counts(Norm("laps", compliance=weak), "right; ; right", atoms=lap) == [0, 0, 1]


def nested(template, depth, core):
    return reduce(lambda inner, i: template.format(i=i, inner=inner), range(depth), core)


@pytest.mark.parametrize(
    ("keys", "states"),
    [
        ({"violation": nested("F(a{i} & {inner})", 8, "true")}, 8),
        ({"compliance": " & ".join(f"(!d{i} U k{i})" for i in range(10))}, 1024),
        ({"violation": nested("a{i} U ({inner})", 19, "b")}, 20),
        ({"violation": nested("X({inner})", 50, "a")}, 52),
        ({"compliance": f"G(a -> {nested('b | X({inner})', 50, 'b')})"}, 51),
        ({"violation": f"F({' | '.join(f'a{i} & b{i}' for i in range(20))})"}, 1),
    ],
    ids=["sequence", "doors and keys", "nested U", "nested X", "deadline as a chain", "forty atoms"],
)
def test_large_formulas(keys, states):
    assert monitor(**keys).n_states == states


def test_an_automaton_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setenv("MORL_NORMS_MAX_MONITOR_STATES", "500")
    with pytest.raises(InputError, match=r"limit of 500 monitor states.*MORL_NORMS_MAX_MONITOR_STATES"):
        monitor(violation=f"F(a & {nested('X({inner})', 30, 'b')})")
    monkeypatch.setenv("MORL_NORMS_MAX_DIAGRAM_SIZE", "5000")
    with pytest.raises(InputError, match="MORL_NORMS_MAX_DIAGRAM_SIZE"):
        monitor(violation=" & ".join(f"F a{i}" for i in range(20)))


@needs_mona
def test_translations_side_by_side_do_not_mix():
    parsed = [parse_formula(nested("X({inner})", depth, "a")) for depth in range(6)] * 5
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(translate_with_mona, parsed)) == list(map(translate, parsed))


def test_a_past_formula_is_a_norm_under_any_atom_names():
    norm = Norm("n", compliance="H(last_stop -> O(atGoal))")
    assert counts(norm, "last_stop; atGoal; last_stop") == [1, 0, 0]


def test_without_mona_the_message_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt-get install mona"):
        monitor(violation="O(c & Y d)", translator="mona")


@pytest.mark.parametrize(
    ("bounded", "chain"),
    [
        ("X[2] a & b", "X X a & b"),
        ("X[0] a", "a"),
        ("F[1..3](a U b)", "X(a U b) | X X(a U b) | X X X(a U b)"),
        ("!G[0 .. 1] F[0..1] a U X b", "!((a | X a) & WX(a | X a)) U X b"),
    ],
)
def test_bounds_abbreviate_chains(bounded, chain):
    assert behaviour(translate(parse_formula(bounded))) == behaviour(translate(parse_formula(chain)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("F[3..1] a", "lower bound"),
        ("X[999999] a", "FORMULA_DEPTH"),
        ("F[0..50] " * 3 + "a", "FORMULA_SYMBOLS"),
    ],
)
def test_bad_bounds(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text)


@pytest.mark.parametrize("keys", [{"within": 9}, {"within": 9, "lapses": True}, {"for_": 9}])
@pytest.mark.parametrize("unless", [None, "d"])
def test_an_abbreviated_specification_reads_back_as_the_whole_chain(keys, unless, monkeypatch):
    norm = Norm("n", oblige="a", when="b", unless=unless, **keys)
    short = norm.specification
    monkeypatch.setattr("morl_norms.norms.specification._LONGEST_CHAIN", 9)
    assert "[" in short and "[" not in norm.specification
    assert behaviour(translate(parse_formula(short)), "abd") == behaviour(
        translate(parse_formula(norm.specification)), "abd"
    )


@pytest.mark.parametrize(
    ("formula", "duty"),
    [
        ({"violation": "F(b & !a)"}, {"when": "b"}),
        ({"violation": "F(b & (!a U d))"}, {"when": "b", "before": "d", "lapses": True}),
        ({"compliance": "G(b -> F a)"}, {"when": "b", "by_end": True}),
        ({"compliance": "F a"}, {"by_end": True}),
        ({"violation": "!a U d", "then": "stop"}, {"before": "d", "lapses": True}),
        (
            {"machine": RewardMachine.from_obligation("b", "a", "d")},
            {"when": "b", "before": "d", "lapses": True},
        ),
    ],
)
def test_unless_drops_a_formula_as_it_does_the_duty_that_it_spells_out(formula, duty):
    norms = [Norm("raw", unless="c", **formula), Norm("duty", oblige="a", unless="c", **duty)]
    book, rng, total = compile_norms(norms, atoms="abcd"), random.Random(0), 0
    for _ in range(150):
        states = (0,) * len(book.sizes)
        for letter in rng.choices(letters("abcd"), k=6):
            final, (states, counted, _, _) = book.finish(states, letter).counts, book.step(states, letter)
            assert (final[0], counted[0]) == (final[1], counted[1])
            total += final[0]
    assert total


def test_unless_does_not_wake_a_stopped_formula():
    assert counts(Norm("n", violation="F a", then="stop", unless="c"), "a c; a; c; a") == [0, 1, 0, 0]


@pytest.mark.parametrize("then", ["reset", "resume"])
def test_restarting_leaves_nothing_to_minimise(then):
    for formula in formulas(6, 150, 3):
        with suppress(InputError):
            counting, diagrams = monitor(violation=written(formula), then=then), Diagrams()
            assert build(diagrams, 0, counting.loader(diagrams, diagrams.leaf)) == counting


@needs_mona
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits another process")
def test_monas_memory_is_limited(monkeypatch):
    monkeypatch.setenv("MORL_NORMS_MAX_MONA_MEGABYTES", "20")
    with pytest.raises(InputError, match="MORL_NORMS_MAX_MONA_MEGABYTES"):
        monitor(violation="F(a & X[24] b)", translator="mona")
