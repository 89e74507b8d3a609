import random

from morl_norms.norms import Norm, RewardMachine, compile_norms
from morl_norms.norms.parsing import parse_formula
from morl_norms.norms.translate import translate
from tests.norms.reference import holds, letters, random_formula, walk, written


def monitor(atoms="abd", **keys):
    return compile_norms([Norm("n", **keys)], atoms=atoms).monitors["n"]


def test_the_table_of_an_achievement_duty():
    assert monitor(oblige="a", when="b", before="d").table().rows == [
        ["0", "a & !d | !b", 0, ""],
        ["0", "b & d", 0, "counts 1"],
        ["0", "b & !a & !d", 1, "counts 1 if the episode ends"],
        ["1 (pending)", "a & !d", 0, ""],
        ["1 (pending)", "d", 0, "counts 1"],
        ["1 (pending)", "!a & !d", 1, "counts 1 if the episode ends"],
    ]


def test_each_letter_satisfies_exactly_the_guard_of_its_transition():
    rng = random.Random(0)
    for _ in range(60):
        automaton = translate(parse_formula(written(random_formula(rng, 3, atoms="abc"))))
        for state in range(automaton.n_states):
            ways = automaton.transitions(state)
            for letter in letters("abc"):
                taken = [(way.target, way.amount) for way in ways if holds(way.guard, letter | {"true"})]
                assert taken == [walk(automaton, [letter], state)[:2]]


def test_large_monitors_and_guards_are_abridged():
    assert monitor(oblige="a", when="b", within=99).table(max_states=3).rows[-1][1] == "97 more states"
    pairs = " | ".join(f"a{i} & b{i}" for i in range(20))
    ways = monitor([f"{x}{i}" for x in "ab" for i in range(20)], forbid=pairs).transitions(0)
    assert [way.guard for way in ways] == [pairs, "otherwise"]


def test_dot_keeps_names_as_text():
    dot = RewardMachine([(0, 1, "'say \"hi\"'", -1)], terminal=[1]).monitor.to_dot('a"\\')
    assert dot.startswith('digraph "a\\"\\\\" {')
    assert '0 -> 1 [label="\'say \\"hi\\"\'\\npays -1", color=' in dot
    assert "1 [shape=doublecircle" in dot
