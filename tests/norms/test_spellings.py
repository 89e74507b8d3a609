"""Formulas as other tools and the literature write them."""

import random
import re

import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, RewardMachine, compile_norms
from morl_norms.norms.parsing import parse_condition, parse_formula
from morl_norms.norms.translate import translate
from tests.norms.reference import counts
from tests.norms.test_formulas import behaviour

# Declare's templates, each as it is commonly written and then in X, WX, F, G and U alone.
_PRECEDENCE = "((!b U a) | G !b)"
_ALTERNATE_RESPONSE = "G(a -> X(!a U b))"
_ALTERNATE_PRECEDENCE = f"{_PRECEDENCE} & G(b -> WX {_PRECEDENCE})"
DECLARE = {
    "existence": ("<> a", "F a"),
    "existence2": ("F(a && X[!](F a))", "F(a & X F a)"),
    "existence3": ("F(a && X[!](F(a && X[!](F a))))", "F(a & X F(a & X F a))"),
    "absence": ("!<>a", "G !a"),
    "absence2": ("[](a -> N [] !a)", "!F(a & X F a)"),
    "absence3": ("!F(a & X[!] F(a & X[!] F a))", "!F(a & X F(a & X F a))"),
    "exactly1": ("<>a && [](a -> N [] !a)", "F a & !F(a & X F a)"),
    "exactly2": ("F(a & X[!](!a U (a & N G !a))) & G(a -> !Y O(a & Y O a))", None),
    "init": ("a", "a"),
    "end": ("F(a & !X[!] true)", "F(a & last)"),
    "choice": ("<>a || <>b", "F(a | b)"),
    "exclusive choice": ("<>a xor <>b", "(F a | F b) & !(F a & F b)"),
    "responded existence": ("<>a -> <>b", "G !a | F b"),
    "co-existence": ("<>a <-> <>b", "(F a -> F b) & (F b -> F a)"),
    "response": ("[](a -> <>b)", "G(a -> F b)"),
    "precedence": ("!b W a", _PRECEDENCE),
    "succession": ("[](a -> <>b) && (!b W a)", f"G(a -> F b) & {_PRECEDENCE}"),
    "alternate response": ("[](a -> X[!](!a U b))", _ALTERNATE_RESPONSE),
    "alternate precedence": ("(!b W a) && [](b -> N(!b W a))", _ALTERNATE_PRECEDENCE),
    "alternate succession": (
        "[](a -> X[!](!a U b)) && (!b W a) && [](b -> N(!b W a))",
        f"{_ALTERNATE_RESPONSE} & {_ALTERNATE_PRECEDENCE}",
    ),
    "chain response": ("[](a -> X[!] b)", "G(a -> X b)"),
    "chain precedence": ("[](b -> Y a)", "!b & G(X b -> a)"),
    "chain succession": ("[](a <-> X[!] b)", "G(a <-> X b)"),
    "not co-existence": ("!(<>a && <>b)", "G !a | G !b"),
    "not responded existence": ("<>a -> !<>b", "G !a | G !b"),
    "not response": ("[](a -> !<>b)", "G(a -> G !b)"),
    "not precedence": ("[](b -> !O a)", "G(a -> G !b)"),
    "not succession": ("[](a -> []!b)", "!F(a & F b)"),
    "not chain response": ("[](a -> N !b)", "!F(a & X b)"),
    "not chain precedence": ("[](b -> !Y a)", "!F(a & X b)"),
    "not chain succession": ("[](a -> !X[!] b)", "!F(a & X b)"),
    "past precedence": ("[](b -> O a)", _PRECEDENCE),
    "past alternate precedence": ("[](b -> a || Y(!b S (a && !b)))", _ALTERNATE_PRECEDENCE),
    "past responded existence": ("[](a -> O b || <>b)", "F a -> F b"),
    "strong precedence": ("a M !b", "!b U (a & !b)"),
}


@pytest.mark.parametrize("name", DECLARE)
def test_declares_templates(name):
    text, plain = DECLARE[name]
    plain = plain or "F(a & X F a) & !F(a & X F(a & X F a))"
    norms = [Norm(key, compliance=each, then="continue") for key, each in (("one", text), ("other", plain))]
    book, reached = compile_norms(norms, atoms="ab"), set()
    queue = [(0,) * len(book.sizes)]
    for states in queue:
        for letter in ([], ["a"], ["b"], ["a", "b"]):
            reading = book.step(states, letter)
            assert reading.counts[0] == reading.counts[1]
            if reading.states not in reached:
                reached.add(reading.states)
                queue.append(reading.states)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("[]<>a", "G F a"),
        ("N a & N(b) & N!c & N N a", "WX a & WX b & WX !c & WX WX a"),
        ("GX[!]a", "G X a"),
        ("F[0,3] a | G[1:2] b", "F[0..3] a | G[1..2] b"),
        ("a W b W c & d", "(a W (b W c)) & d"),
        ("a | b xor c -> d", "!((a | b) <-> c) -> d"),
        ("G(N -> !W) & F M & F xor", "G('N' -> !'W') & F 'M' & F 'xor'"),
        ("N U W", "'N' U 'W'"),
    ],
)
def test_spellings(text, meaning):
    assert parse_formula(text) == parse_formula(meaning) == parse_formula(str(parse_formula(text)))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("X a & X[!] b", "WX a & X b"),
        ("a -> b -> c <-> a", "a -> (b -> (c <-> a))"),
        ("a R b U c", "a R (b U c)"),
        ("GFa | XXb | X[!]Fc", "G F a | WX WX b | X F c"),
        ("X[2] a & X[2!] b", "WX WX a & X X b"),
        ("F[1:2] a", "WX(a | WX a)"),
        ("F[1:2!] a", "X(a | X a)"),
        ("G[1:2] a & G[1:2!] b", "WX(a & WX a) & X(b & X b)"),
        (r"(a V b) /\ 1 \/ 0 --> a ^ c", "(a R b) -> (a xor c)"),
    ],
)
def test_spots_syntax(text, meaning):
    read, meant = translate(parse_formula(text, "spot")), translate(parse_formula(meaning))
    assert behaviour(read, "abc") == behaviour(meant, "abc")


def test_syntax_is_a_key_of_norms_and_machines():
    assert counts(Norm("n", compliance="G(a -> Xb)", syntax="spot"), "a; b", final="a") == [0, 0, 0]
    assert counts(Norm("n", compliance="G(a -> X b)"), "a; b", final="a") == [0, 0, 1]
    assert RewardMachine.from_formula("F(a & X[!]Xb)", syntax="spot") == RewardMachine.from_formula(
        "F(a & X WX b)"
    )


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("X[!] a & X b", 'set syntax = "spot"'),
        ("X[!] a & F[0:2] b", 'set syntax = "spot"'),
        ("X[!] a R b U a", "Spot groups it in another way"),
        ("a -> b -> a", 'set syntax = "spot"'),
        ("a U b W a", "needs brackets"),
        ("a V b", "write R for V"),
        ("F(a ^ b)", "write xor for ^"),
        (r"F a /\ b", "write & for /\\"),
        ("always(a)", "write G for always"),
        ("G(a -> Eventually b)", "write F for Eventually"),
        ("a until b", "write U for until"),
        ("□ a", "write G for □"),
        ("a U[0,3] b", "F[0..3]"),
        ("F[2:] a", "F[0..3]"),
        ("GFa", "write GF a for GFa"),
        ("a U 1", "write true for 1"),
    ],
)
def test_a_refusal_gives_our_spelling(text, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        compile_norms([Norm("n", violation=text)], atoms="ab")


@pytest.mark.parametrize("text", ["[] a", "a W b", "N a", "O X[!] a", "always a"])
def test_a_condition_does_not_look_ahead(text):
    with pytest.raises(InputError, match="future operators belong in"):
        parse_condition(text)


def test_operators_without_brackets_group_as_in_ltlf2dfa():
    from lark import Lark
    from ltlf2dfa.parser import LTLF_GRAMMAR_FILE, PARSERS_DIRECTORY

    def bracketed(tree):
        return tree if isinstance(tree, str) else f"({' '.join(map(bracketed, tree.children))})"

    grammar = Lark(LTLF_GRAMMAR_FILE.read_text("utf-8"), parser="lalr", import_paths=[PARSERS_DIRECTORY])
    rng = random.Random(0)
    for _ in range(200):
        operators = rng.sample(["U", "U", "R", "R", "&", "&", "|", "|", "->", "<->"], 4)
        operands = [rng.choice(["", "!", "X ", "G F "]) + name for name in "abcde"]
        text = " ".join(word for pair in zip(operands, [*operators, ""], strict=True) for word in pair)
        assert parse_formula(text) == parse_formula(bracketed(grammar.parse(text)))


def test_a_computed_reward_in_a_machine_file_is_named(tmp_path):
    (path := tmp_path / "cheetah.txt").write_text("0\n[1]\n(0,0,'!a',RewardControl())\n")
    with pytest.raises(InputError, match=r"line 3: RewardControl\(…\) is not supported"):
        RewardMachine.read(path)
