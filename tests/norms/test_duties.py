"""Obligations, prohibitions and what excuses them, against a direct reading of their definitions."""

import copy
import random
from contextlib import nullcontext
from functools import cache
from itertools import product

import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, Permission, compile_norms
from morl_norms.norms.parsing import parse_formula
from morl_norms.norms.translate import translate
from tests.norms.reference import Episode, counts, letters, run, walk

SPANS = [{}, {"until": "d"}, *({"for_": n, "restarts": r} for n in (1, 2) for r in (True, False))] + [
    deadline | {"lapses": lapses}
    for deadline in ({"before": "d"}, {"within": 0}, {"within": 1}, {"within": 2}, {"by_end": True})
    for lapses in (False, True)
]
NORMS = [
    Norm("n", oblige="a", **span, **when, **unless)
    for span in SPANS
    for when in ({}, {"when": "b"})
    for unless in ({}, {"unless": "g"})
]


def branch(episode):
    twin = copy.copy(episode)
    twin.since, twin.used = list(episode.since), list(episode.used)
    return twin


@pytest.mark.parametrize("actions", [(), ("a", "other")], ids=["label", "action"])
@pytest.mark.parametrize("norm", NORMS, ids=repr)
def test_every_short_trace(norm, actions):
    book = compile_norms([norm], atoms="abdg", actions=actions)
    step, finish = cache(book.step), cache(book.finish)
    alphabet = letters(sorted({"a", norm.when, norm.until or norm.before, norm.unless} - {None}))
    # Traces that leave both the monitor and the reading in the same state have the same future.
    layer = [((0,) * len(book.sizes), Episode([norm], actions=actions))]
    for _ in range(7):
        following = {}
        for (states, episode), letter in product(layer, alphabet):
            if not letter & set(actions):
                assert finish(states, letter).counts.tolist() == episode.finish(letter)
            reading, after = step(states, letter), branch(episode)
            assert reading.counts.tolist() == after.step(letter)[0]
            assert book.pending(reading.states)[0] == (norm.kind == "achievement" and after.since != [None])
            following[reading.states, *after.since] = reading.states, after
        layer = following.values()


def random_rules(rng):
    def condition(earlier=()):
        pool = [*"abcxy" * 2, "start", "becomes(a)", "becomes(x)", *(f"violated({n})" for n in earlier * 3)]
        return rng.choice([" & ", " | "]).join(
            rng.choice(["", "", "!"]) + rng.choice(pool) for _ in range(rng.randint(1, 2))
        )

    names, norms, permissions = ["n0", "n1", "n2", "n3"], [], []
    for index, name in enumerate(names):
        keys = {
            key: condition(names[:index]) if value == "d" else value
            for key, value in rng.choice(SPANS).items()
        }
        keys["oblige" if "lapses" in keys else rng.choice(["oblige", "forbid"])] = condition(names[:index])
        keys |= {
            key: condition(names[:index])
            for key, odds in (("when", 0.8), ("unless", 0.3))
            if rng.random() < odds
        }
        overrides = [later for later in names[index + 1 :] if rng.random() < 0.2]
        keys |= {"allow": rng.choice([0, 0, 0, 1, 2]), "once": rng.random() < 0.2}
        if keys["allow"] and rng.random() < 0.5:
            keys["per"] = condition(names[:index])
        norms.append(Norm(name, **keys, overrides=overrides))
        if rng.random() < 0.3:
            permissions.append(Permission(permit=condition(), when=condition(names[:index]), excepts=[name]))
    return norms, permissions


def test_norms_that_read_permit_and_override_each_other():
    rng, compared = random.Random(0), 0
    while compared < 300:
        norms, permissions = random_rules(rng)
        actions = rng.choice([("x", "y"), ("x", "y", "z")])
        order = rng.sample(range(4), 4)  # priorities are independent of who reads whom
        try:
            book = compile_norms([norms[i] for i in order], permissions, atoms="abc", actions=actions)
        except InputError as error:
            assert "can never cancel" in str(error)
            continue
        compared += 1
        for _ in range(6):
            states, episode = (0,) * len(book.sizes), Episode(norms, permissions, actions)
            for _ in range(8):
                labels = {name for name in "abc" if rng.random() < 0.5}
                final = episode.finish(labels)
                assert book.finish(states, labels).counts.tolist() == [final[i] for i in order]
                letter = labels | {rng.choice(actions)}
                (states, counted, excused, _), (expected, free) = (
                    book.step(states, letter),
                    episode.step(letter),
                )
                assert counted.tolist() == [expected[i] for i in order]
                assert excused.tolist() == [free[i] for i in order]


def test_a_permission_is_refused_exactly_when_no_episode_could_use_it():
    rng, refusals = random.Random(2), []
    steps = [labels | {action} for labels in letters("abdg") for action in "xy"]
    for norm in rng.choices([norm for norm in NORMS if norm.when and norm.restarts], k=150):
        literals = rng.sample(["a", "!a", "!b", "d", "!d", "g", "x", "!x", "y", "!y"], 2)
        permissions = [Permission(permit=literals[0], when=literals[1], excepts=["n"])]
        used = False
        for waited in range(3):
            episode, strict = Episode([norm], permissions, "xy"), Episode([norm], (), "xy")
            for letter in [{"b", "x"}, {"x"}][:waited]:
                episode.step(letter)
                strict.step(letter)
            used |= any(branch(episode).step(letter)[1][0] for letter in steps)
            used |= any(episode.finish(labels) != strict.finish(labels) for labels in letters("abdg"))
        refusals.append(not used)
        with nullcontext() if used else pytest.raises(InputError, match="never cancel"):
            compile_norms([norm], permissions, atoms="abdg", actions="xy")
    assert any(refusals) and not all(refusals)


@pytest.mark.parametrize("norm", NORMS, ids=repr)
def test_the_specification_holds_of_exactly_the_episodes_that_count(norm):
    automaton = translate(parse_formula(norm.specification))
    book, rng = compile_norms([norm], atoms="abdg"), random.Random(1)
    step, finish = cache(book.step), cache(book.finish)
    for _ in range(200):
        trace = [frozenset(x for x in "abdg" if rng.random() < 0.4) for _ in range(rng.randint(1, 5))]
        if not norm.restarts and sum("b" in letter for letter in trace) > 1:
            continue  # the monitor ignores a trigger while the duty stands, which the formula cannot
        states, total = (0,) * len(book.sizes), 0
        for letter in trace[:-1]:
            states, counted, _, _ = step(states, letter)
            total += counted[0]
        assert (total + finish(states, trace[-1]).counts[0] > 0) == walk(automaton, trace).amount


def test_a_missed_dose_calls_for_the_nurse_within_three_steps():
    norms = [
        Norm("dose", oblige="give", when="due"),
        Norm("nurse", oblige="call", when="violated(dose)", within=3),
    ]
    assert counts(norms, "due; ; ; call", atoms=["give"]) == [0, 0, 0, 0]
    assert counts(norms, "due; ; ; ; call", atoms=["give"]) == [0, 0, 0, 1, 0]
    assert counts(norms, "due give; ; ; ; call") == [0, 0, 0, 0, 0]


def test_at_most_two_doses():
    assert counts(Norm("limit", forbid="dose", allow=2), "dose; ; dose; dose; dose") == [0, 0, 0, 1, 1]


def test_no_dose_for_eight_steps_after_one():
    spacing = Norm("spacing", forbid="dose", when="dose", for_=8)
    assert counts(spacing, "dose" + ";" * 8 + "dose") == [0] * 8 + [1]
    assert counts(spacing, "dose" + ";" * 9 + "dose") == [0] * 10


def test_each_dose_starts_the_eight_steps_afresh_unless_told_otherwise():
    doses = "dose" + ";" * 8 + "dose; dose"
    assert counts(Norm("spacing", forbid="dose", when="dose", for_=8), doses)[8:] == [1, 1]
    assert counts(Norm("spacing", forbid="dose", when="dose", for_=8, restarts=False), doses)[8:] == [1, 0]


@pytest.mark.parametrize("keys", [{"within": 2, "restarts": False}, {"for_": 2, "restarts": "no"}])
def test_restarts_is_a_flag_of_for(keys):
    with pytest.raises(InputError, match="`restarts`"):
        Norm("n", oblige="a", when="b", **keys)


def test_deliver_within_twenty_steps_unless_cancelled():
    deliver = Norm("deliver", oblige="delivered", when="ordered", within=20, unless="cancelled")
    assert counts(deliver, "ordered" + ";" * 21, atoms=["delivered", "cancelled"]) == [0] * 20 + [1, 0]
    assert not any(counts(deliver, "ordered" + ";" * 20 + "cancelled", atoms=["delivered"], final=""))


def test_dying_is_no_way_out_of_a_duty_but_a_last_move_is_not_demanded():
    options = {"actions": ["unload", "north"], "atoms": ["home", "market"]}
    assert counts(Norm("n", oblige="unload", by_end=True), "north", final="", **options) == [0, 1]
    assert counts(Norm("n", oblige="unload", when="home"), "north", final="home", **options) == [0, 0]
    assert counts(Norm("n", oblige="unload", when="home", by_end=True), "north", final="home", **options) == [
        0,
        0,
    ]
    assert counts(Norm("n", oblige="market", when="home", by_end=True), "north", final="home", **options) == [
        0,
        1,
    ]
    assert counts(Norm("n", forbid="north | unload"), "north", final="", **options) == [1, 1]


def test_the_final_letter_reports_what_it_excuses():
    permission = Permission(permit="hole", when="rescue", excepts=["n"])
    (last,) = run([Norm("n", forbid="hole")], None, permissions=[permission], final="hole rescue")
    assert (last.counts.tolist(), last.excused.tolist()) == ([0], [1])


def test_becomes_takes_any_condition():
    assert counts(Norm("n", forbid="becomes(a | b)"), "a; b; ; b; a b") == [1, 0, 0, 1, 0]
    norms = [Norm("first", forbid="a"), Norm("spell", forbid="becomes(violated(first))")]
    assert counts(norms, "a; a; ; a") == [1, 0, 0, 1]


def test_a_long_deadline_is_a_counter():
    book = compile_norms([Norm("n", oblige="a", when="b", within=10_000)], atoms="ab")
    assert book.sizes == (10_001,)
    assert [book.step((state,), []).counts[0] for state in (1, 9_999, 10_000)] == [0, 0, 1]


def test_forty_atoms_need_few_nodes():
    pairs = " | ".join(f"a{i} & b{i}" for i in range(20))
    norm = Norm("n", forbid=pairs, when=" | ".join(f"a{i}" for i in range(20)))
    book = compile_norms([norm], atoms=[f"{x}{i}" for x in "ab" for i in range(20)])
    assert len(book.monitors["n"].nodes) == 40
    assert [book.step((), letter).counts[0] for letter in (["a7", "b7"], ["a7", "b8"])] == [1, 0]
