import pickle
import re

import numpy as np
import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, Permission, compile_norms
from morl_norms.norms.kernels import read, read_final


def book(*rules, atoms="abcd", actions=("north", "south")):
    norms, permissions = ([rule for rule in rules if isinstance(rule, kind)] for kind in (Norm, Permission))
    return compile_norms(norms, permissions, atoms=atoms, actions=actions)


def test_ranks_share_an_objective_and_a_courtesy_joins_the_task():
    rules = book(
        Norm("x", forbid="a", rank=1),
        Norm("keep_right", oblige="b", weight=0.1),
        Norm("y", forbid="c"),
        Norm("z", forbid="d", rank=1),
    )
    assert rules.members == {"x+z": ("x", "z"), "y": ("y",)}
    assert rules.membership.tolist() == [[1, 0, 0, 1], [0, 0, 1, 0]]
    assert rules.prices.tolist() == [0, 0.1, 0, 0]


def test_only_what_is_read_and_remembered_takes_room():
    rules = book(Norm("x", forbid="north & (a | !a)"), Norm("y", oblige="b", when="c", within=2))
    assert (rules.atoms, rules.sizes, rules.components) == (("b", "c", "north"), (3,), {"y": 0})
    assert rules.pending([[0], [2]]).tolist() == [[False, False], [False, True]]
    assert book().step((), ["a"]).counts.shape == (0,)


def test_the_kernels_overwrite_their_output_and_only_read_moves_the_states():
    rules = book(Norm("x", oblige="a", when="b", by_end=True))
    states, out = np.zeros(1, np.int32), np.full(3, 9.0)
    read_final(rules.circuit, states, rules.letter(["b"]), out)
    assert (states.tolist(), out.tolist()) == ([0], [1, 0, 0])
    read(rules.circuit, states, rules.letter(["b"]), out)
    assert (states.tolist(), out.tolist()) == ([1], [0, 0, 0])
    with pytest.raises(InputError, match="states must be"):
        rules.step((2,), [])


def test_which_norms_need_an_ending():
    rules = book(
        Norm("by_end", oblige="a", by_end=True),
        Norm("lapsing", oblige="a", by_end=True, lapses=True),
        Norm("before", oblige="a", before="b"),
        Norm("safety", compliance="G(a -> WX b)"),
        Norm("liveness", compliance="G(a -> F b)"),
    )
    assert rules.needs_ending == ("by_end", "liveness")


def test_a_rulebook_can_go_to_another_process():
    rules = pickle.loads(pickle.dumps(book(Norm("x", forbid="a"))))
    assert rules.step((), ["a"]).counts.tolist() == [1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "exactly one of"),
        ({"oblige": "a", "forbid": "b"}, "got `oblige`, `forbid`"),
        ({"forbid": "a", "within": 3}, "`within` does not go with `forbid`"),
        ({"violation": "F a", "when": "b"}, "`when` does not go with `violation`"),
        ({"oblige": "a", "then": "stop"}, "`then` does not go with `oblige`"),
        ({"oblige": "a", "until": "b", "for_": 2}, "got `until`, `for`"),
        ({"oblige": "a", "lapses": True}, "needs a deadline"),
        ({"oblige": "a", "within": -1}, "from 0, got -1"),
        ({"oblige": "a", "for_": 2.5}, "`for` must be a whole number"),
        ({"oblige": "a", "allow": True}, "got True"),
        ({"oblige": "a", "by_end": "yes"}, "true or false, got 'yes'"),
        ({"oblige": ["a"]}, "must be text"),
        ({"oblige": "a", "when": "b &"}, "`when`: syntax error at column 4"),
        ({"oblige": "a", "weight": -1}, "at least 0, got -1"),
        ({"oblige": "a", "weight": float("nan")}, "finite number, got nan"),
        ({"oblige": "a", "weight": 1, "rank": 1}, "has no `rank`"),
        ({"oblige": "a", "overrides": [1]}, "list of norms' names"),
        ({"violation": "F a", "then": "rest"}, "did you mean 'reset'"),
        ({"violation": "O F a"}, "no future operator inside O"),
        ({"violation": "F a", "syntax": "Spot"}, "did you mean 'spot'"),
        ({"machine": 3}, "got 3"),
        ({"forbid": "nort"}, "unknown atom 'nort'; did you mean 'north'"),
        ({"forbid": "a | becomes(e & !e)"}, "unknown atom 'e'"),
        ({"forbid": "violated(m)"}, "unknown norm 'm'"),
        ({"oblige": "a", "within": 10**9}, "MORL_NORMS_MAX_MONITOR_STATES"),
    ],
)
def test_a_bad_norm_is_named_with_the_cause(keys, message):
    with pytest.raises(InputError, match=f"norm 'n': .*{re.escape(message)}"):
        book(Norm("n", **keys))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([Norm("x", forbid="a"), Norm("x", forbid="b")], "two norms are named 'x'"),
        ([Norm("x", forbid="a", rank=2), Norm("y", forbid="b", rank=1)], "rank 1 comes after rank 2"),
        ([Norm("x", forbid="violated(y)"), Norm("y", forbid="becomes(violated(x))")], "cycle.*'y'"),
        ([Norm("x", forbid="a", overrides=["y"]), Norm("y", oblige="a", when="b", overrides=["x"])], "cycle"),
        ([Norm("x", forbid="a", overrides=["x"])], "cycle"),
        ([Norm("x", forbid="a"), Permission(permit="a", excepts=["xx"])], "did you mean 'x'"),
        ([Norm("x", forbid="a", when="b"), Permission(permit="a", when="!b", excepts=["x"])], "never cancel"),
        ([Norm("x", forbid="north"), Permission(permit="south", excepts=["x"])], "never cancel"),
        ([Norm("x", oblige="south"), Permission(permit="!north", excepts=["x"])], "never cancel"),
        ([Norm("x", oblige="a"), Permission(permit="becomes(a)", excepts=["x"])], "never cancel"),
        ([Norm("x", forbid="a", for_=2), Permission(permit="start", excepts=["x"])], "never cancel"),
    ],
)
def test_bad_combinations(rules, message):
    with pytest.raises(InputError, match=message):
        book(*rules)


def test_reserved_names():
    with pytest.raises(InputError, match="reserved"):
        Norm("task", forbid="a")
    with pytest.raises(InputError, match="start is ambiguous"):
        book(Norm("x", forbid="start"), atoms=["start"])
    assert book(Norm("x", forbid="'start'", until="false"), atoms=["start"]).atoms == ("start",)


def test_norms_explain_themselves():
    late = Norm("late", forbid="at_market", when="at_home", until="sundown")
    assert late.specification == "F(at_home & (!sundown U at_market))"
    assert Norm("n", oblige="a", when="b", within=10_000).specification == "F(b & G[0..10000](!a))"
    assert (
        Norm("n", oblige="delivered", when="ordered", within=20, unless="cancelled", allow=1).in_words
        == "Once ordered, delivered is required within 20 steps, unless cancelled; "
        "the first violation of an episode is free."
    )
