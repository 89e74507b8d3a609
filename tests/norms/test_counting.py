"""``then = "continue"``, ``once`` and ``per``, against a direct reading of their definitions."""

from functools import cache
from itertools import product

import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, Permission, RewardMachine, compile_norms
from tests.norms.reference import Episode, counts, letters, satisfies, written
from tests.norms.test_duties import branch
from tests.norms.test_formulas import TRACES, formulas
from tests.norms.test_past import after_each_trace


def test_continue_counts_whenever_the_trace_so_far_violates():
    compared = 0
    for formula in formulas(7, 60, 3):
        if len({satisfies(formula, trace) for trace in TRACES}) == 2:
            book = compile_norms([Norm("n", violation=written(formula), then="continue")], atoms="ab")
            assert not book.needs_ending
            for trace, reading, final in after_each_trace(book):
                assert reading.counts[0] == final.counts[0] == satisfies(formula, trace), (formula, trace)
            compared += 1
    assert compared > 30


def test_continue_charges_for_each_step_of_a_wait():
    waiting = Norm("n", compliance="G(order -> F deliver)", then="continue")
    assert counts(waiting, "; order; ; deliver; ; order", final="") == [0, 1, 1, 0, 0, 1, 1]
    assert counts(waiting, "order", final="", actions=["deliver", "wait"]) == [1, 0]


def test_a_machine_may_continue_and_a_bolt_may_not():
    machine = RewardMachine.from_formula("F a", reward=-2, then="continue")
    assert counts(Norm("n", machine=machine), "; a; ", final="") == [0, 2, 2, 2]
    with pytest.raises(InputError, match="`then`"):
        RewardMachine.restraining_bolt("G a", 1, then="continue")


@pytest.mark.parametrize("span", [{}, {"until": "d"}, {"within": 1}, {"by_end": True}], ids=str)
@pytest.mark.parametrize(
    "keys",
    [
        {"once": True},
        {"allow": 1, "per": "p"},
        {"allow": 2, "per": "p"},
        {"allow": 1, "per": "p", "once": True},
    ],
    ids=str,
)
def test_once_and_per_on_every_short_trace(span, keys):
    norm, permission = Norm("n", oblige="a", when="b", **span, **keys), Permission(permit="g", excepts=["n"])
    book = compile_norms([norm], [permission], atoms="abdgp")
    step, finish = cache(book.step), cache(book.finish)
    layer = [((0,) * len(book.sizes), Episode([norm], [permission]))]
    for _ in range(6):
        following = {}
        for (states, episode), letter in product(layer, letters("abdgp")):
            assert finish(states, letter).counts.tolist() == episode.finish(letter)
            reading, after = step(states, letter), branch(episode)
            assert (reading.counts.tolist(), reading.excused.tolist()) == after.step(letter)
            following[reading.states, *after.since, *after.used, after.spent] = reading.states, after
        layer = following.values()


def test_the_letter_that_renews_an_allowance_uses_the_old_one():
    daily = Norm("n", forbid="dose", allow=1, per="midnight")
    assert counts(daily, "dose; dose midnight; dose; dose; midnight; dose") == [0, 1, 0, 1, 0, 0]


def test_once_counts_one_whatever_the_size_and_not_again_at_the_end():
    machine = RewardMachine([(0, 0, "a", -2.5)])
    assert counts(Norm("n", machine=machine, once=True), "; a; a", final="a") == [0, 1, 0, 0]


def test_a_norm_that_has_counted_once_still_overrides():
    norms = [Norm("high", oblige="a", when="b", once=True, overrides=["low"]), Norm("low", forbid="c")]
    assert counts(norms, "b c; b c; c", atoms="a") == [0, 0, 1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"per": "b"}, "`per` needs `allow`"),
        ({"once": 1}, "true or false"),
        ({"allow": 1, "per": "z"}, "'z'"),
    ],
)
def test_bad_keys(keys, message):
    with pytest.raises(InputError, match=message):
        compile_norms([Norm("n", forbid="a", **keys)], atoms="ab")
