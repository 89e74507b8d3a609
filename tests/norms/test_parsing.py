import random
import subprocess
import sys

import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, compile_norms
from morl_norms.norms.parsing import parse_condition, parse_formula
from tests.norms.reference import counts, random_formula, written


@pytest.mark.parametrize("parse", [parse_condition, parse_formula])
@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("not a and b or c", "((!a) & b) | c"),
        ("~a&&b||c", "((!a) & b) | c"),
        ("NOT a AND True", "!a & true"),
        ("¬a∧b→c", "(!a & b) -> c"),
        (" a | b\r\n -> c <-> d => e ", "((a | b) -> c) <-> (d -> e)"),
        ("last_stop & false_alarm & atGoal & note", "'last_stop' & 'false_alarm' & 'atGoal' & 'note'"),
        ("cafe\u0301", "'caf\u00e9'"),
        ("!becomes (a) & violated( no harm )", "(!(becomes(a))) & violated('no harm')"),
    ],
)
def test_spellings(parse, text, meaning):
    assert parse(text) == parse_condition(meaning)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("!a U b R c & d", "((!a) U (b R c)) & d"),
        ("a U b U c", "a U (b U c)"),
        ("GF a", "G(F(a))"),
        ("XWX Goal", "X(WX('Goal'))"),
    ],
)
def test_precedence_in_formulas(text, meaning):
    assert parse_formula(text) == parse_formula(meaning)


@pytest.mark.parametrize(
    ("parse", "text", "column", "cause"),
    [
        (parse_condition, "a & & b", 5, "expected an atom"),
        (parse_condition, "", 1, "before the end"),
        (parse_condition, "at home", 4, "expected an operator"),
        (parse_condition, "speed > 3", 7, "expected an operator"),
        (parse_condition, "(a | b", 1, "never closed"),
        (parse_condition, "a)", 2, "closes nothing"),
        (parse_condition, "F(a)", 2, "future operators belong in"),
        (parse_condition, "a -> b -> c", 8, "ambiguous"),
        (parse_formula, "a <-> b <-> c", 9, "ambiguous"),
        (parse_formula, "G(last_stop U)", 14, "expected an atom"),
        (parse_formula, "becomes(F a)", 8, "no future operator"),
        (parse_formula, "a S b U c", 7, "needs brackets"),
    ],
)
def test_a_syntax_error_points_at_its_column(parse, text, column, cause):
    with pytest.raises(InputError, match=f"column {column}: .*{cause}") as caught:
        parse(text)
    assert str(caught.value).splitlines()[-1] == " " * (column + 1) + "^"


def test_formulas_read_back_as_they_are_printed():
    rng = random.Random(0)
    for past in [False, True] * 100:
        formula = parse_formula(written(random_formula(rng, 4, past, ["a", "'F'", "'go left'", "'start'"])))
        assert str(parse_formula(str(formula))) == str(formula)


def test_any_text_gives_a_rulebook_or_an_input_error():
    rng, compiled = random.Random(0), 0
    operands = ["a", "b", "!a", "(a", "b)", "X b", "G(a", "last", "start", "becomes(a", "violated(m)", "true"]
    operators = ["&", "|", "->", "<->", "U", "R"]
    noise = [
        "'",
        '"',
        "(",
        ")",
        "becomes",
        "violated",
        "violated()",
        "\0",
        "é",
        "1",
        "-",
        "S",
        "P",
        "O",
        "''",
        "_",
    ]
    for _ in range(3000):
        words = [rng.choice(operators if i % 2 else operands) for i in range(rng.choice([1, 3, 5]))]
        if rng.random() < 0.5:
            words[rng.randrange(len(words))] = rng.choice(noise)
        try:
            norm = Norm("n", **{rng.choice(["forbid", "violation"]): rng.choice(["", " ", " "]).join(words)})
            compiled += bool(compile_norms([Norm("m", forbid="a"), norm], atoms="ab").monitors["n"].table())
        except InputError:
            pass
    assert compiled > 300


@pytest.mark.parametrize("key", ["forbid", "violation"])
def test_limits_on_depth_and_length(key):
    assert counts(Norm("n", **{key: "!(" * 200 + "a" + ")" * 200}), "a") == [1]
    many = [f"a{i}" for i in range(2000)]
    assert counts(Norm("n", **{key: " | ".join(many)}), "a1999", atoms=many) == [1]
    with pytest.raises(InputError, match="MORL_NORMS_MAX_FORMULA_DEPTH"):
        Norm("n", **{key: "(" * 100_000})
    with pytest.raises(InputError, match="MORL_NORMS_MAX_FORMULA_SYMBOLS"):
        Norm("n", **{key: "a | " * 100_000 + "a"})


def test_atoms_match_however_their_accents_are_encoded():
    assert counts(Norm("n", forbid="caf\u00e9"), "cafe\u0301; ") == [1, 0]


def test_compiling_imports_no_heavy_library():
    script = """
import sys
from morl_norms.norms import Norm, compile_norms
compile_norms([Norm("n", oblige="a", within=3)], atoms="a")
assert not {"ltlf2dfa", "numba"} & set(sys.modules)
compile_norms([Norm("n", violation="F a")], atoms="a")
assert not {"ltlf2dfa", "sympy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("parse", [parse_condition, parse_formula])
def test_any_characters_read_back_or_give_an_input_error(parse):
    rng, read = random.Random(1), 0
    noise = [
        *"'\"()[]!&|<->=.,\\\0\n 0é²٣\u0301\u00a0XFGURSPOHWY",
        "becomes(",
        "violated(",
        "F[0..2]",
        "X[1]",
        "last",
    ]
    for _ in range(4000):
        text = written(
            random_formula(rng, rng.randrange(3), rng.random() < 0.3, ["a", "becomes(b)", "violated(m)"])
        )
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(noise) + text[at + rng.randrange(2) :]
        try:
            formula = parse(text)
        except InputError:
            continue
        assert str(parse(str(formula))) == str(formula), text
        read += 1
    assert read > 200
