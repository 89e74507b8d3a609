import random
from contextlib import suppress

import pytest

from morl_norms.errors import InputError
from morl_norms.norms import Norm, RewardMachine, compile_norms
from tests.norms.reference import counts, run

COFFEE = """0 # initial state
[2] # terminal state
(0,0,'!f&!n',ConstantRewardFunction(0))
(0,1,'f&!n',ConstantRewardFunction(0))
(1,2,'g&!n',ConstantRewardFunction(1))
(1,1,'x',ConstantRewardFunction(-2.5))
(1,1,'!n',ConstantRewardFunction(0))
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "café run.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def payments(machine, trace, **options):
    return [reading.payment for reading in run([], trace, task=machine, atoms="abcfgnx", **options)]


def test_the_first_matching_edge_pays_and_parallel_edges_are_kept(saved):
    assert payments(RewardMachine.read(saved(COFFEE)), "g; f; x; ; g x; g") == [0, 0, -2.5, 0, 1, 0]


def test_falling_off_terminates_and_pays_nothing(saved):
    book = compile_norms([], atoms="fgnx", task=RewardMachine.read(saved(COFFEE)))
    fallen, carrying = book.step((0,), ["n"]), book.step((0,), ["f"])
    assert fallen.payment == 0
    assert book.task_terminal[[*fallen.states, *carrying.states]].tolist() == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + COFFEE.replace("\n", " \t\r\n\r\n"),
        "# café\n" + COFFEE.rstrip().replace(",", " , ").replace("'", '"'),
        COFFEE.replace("\n", "\r"),
    ],
)
def test_files_as_people_save_them(saved, text):
    assert RewardMachine.read(saved(text)) == RewardMachine.read(saved(COFFEE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a line with the initial state"),
        (COFFEE.replace("[2]", "2"), "line 2: expected the list of terminal states"),
        (COFFEE.replace("[2]", "[0]"), "must not be terminal"),
        (COFFEE.replace("(1))", "(-inf))"), "line 5: a reward must be a finite number, got '-inf'"),
        (COFFEE.replace("'x'", "'x&'"), "line 6: syntax error"),
        (COFFEE + "print('run')", "line 8: expected an edge"),
        (COFFEE.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_files(saved, text, message):
    with pytest.raises(InputError, match=f"café run.txt: .*{message}"):
        RewardMachine.read(saved(text))


def test_a_missing_file_names_the_norm(tmp_path):
    with pytest.raises(InputError, match=r"norm 'n': .*none.txt: cannot read"):
        Norm("n", machine=tmp_path / "none.txt")


def test_as_a_norm_it_counts_payments_below_zero_until_it_stops(saved):
    norm = Norm("n", machine=saved(COFFEE))
    assert counts(norm, "f; x; g; x", atoms="n") == [0, 2.5, 0, 0]
    assert counts(norm, "f", final="x", atoms="gn") == [0, 2.5]
    with pytest.raises(InputError, match="never pays less than 0"):
        counts(Norm("n", machine=RewardMachine([(0, 0, "a", 1)])), "a")


def test_a_machine_built_in_python_waits_on_other_letters():
    edges = [("empty", "full", "a", 0), ("full", "done", "b", 1)]
    assert payments(RewardMachine(edges, terminal=["done"]), "; a; ; b") == [0, 0, 0, 1]
    assert payments(RewardMachine(edges, otherwise="terminate"), "; a; b") == [0, 0, 0]
    assert payments(RewardMachine(edges), "a", final="b") == [0, 1]
    assert payments(RewardMachine(edges), "a", final="", actions=["b"]) == [0, 0]


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([], {}, "no edges"),
        ([(0, 1, "a")], {}, "edge 1: expected"),
        ([(0, 1, "a", float("-inf"))], {}, "finite"),
        ([(0, "done", "a", 1)], {"terminal": ["don"]}, "did you mean 'done'"),
        ([(0, 1, "a", 1)], {"initial": 5}, "initial state 5"),
    ],
)
def test_bad_machines(edges, options, message):
    with pytest.raises(InputError, match=message):
        RewardMachine(edges, **options)


def test_from_a_formula():
    assert payments(RewardMachine.from_formula("F(a & X F b)", 5), "b; a; b; a; b") == [0, 0, 5, 0, 0]
    assert payments(RewardMachine.from_formula("F a", then="reset"), "a; ; a") == [1, 0, 1]
    assert payments(RewardMachine.from_formula("G !a"), "b; b", final="") == [0, 0, 1]
    never = Norm("n", machine=RewardMachine.from_formula("G !a", -3))
    assert counts(never, "b", final="", actions="ab") == [0, 3]
    assert compile_norms([never], atoms="a").needs_ending == ("n",)


def test_from_a_conditional_obligation_with_a_deadline():
    machine = RewardMachine.from_obligation("a", "b", "c")
    assert payments(machine, "c; a; b; c; a; b c; c") == [0, 0, 0, 0, 0, -1, 0]


def test_a_classic_bolt_pays_while_the_trace_complies():
    assert payments(RewardMachine.restraining_bolt("G(a -> !b)", 2), "; a; a b; ") == [2, 2, 0, 0]
    assert payments(RewardMachine.restraining_bolt("G(a -> !b)", 2, then="reset"), "a b; ") == [0, 2]
    assert payments(RewardMachine.restraining_bolt("G(a -> F b)", 1), "; a; ; b") == [1, 0, 0, 1]
    book = compile_norms([], atoms="a", task=RewardMachine.restraining_bolt("G !a", 1))
    assert book.task.adds and not book.task_terminal.any()


def test_machines_add_up():
    both = RewardMachine.from_formula("F b", 10) + RewardMachine.restraining_bolt("G !a", 1)
    assert payments(both, "; b; ") == [1, 11, 0]
    assert payments(both, "; a; ; b") == [1, 0, 0, 10]
    assert not both.adds


def test_any_file_gives_a_machine_or_an_input_error(saved):
    rng, read = random.Random(0), 0
    noise = [
        *"\"',[]()#\n\0 -.e019é&|!",
        "",
        "nan",
        "inf",
        "9" * 5000,
        "start",
        "violated(n)",
        "F[0..1]",
        "__x__",
    ]
    for _ in range(1000):
        text = COFFEE
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(noise) + text[at + rng.randrange(3) :]
        with suppress(InputError):
            book = compile_norms([Norm("n", machine=saved(text))], atoms="fgnx")
            read += bool(book.monitors["n"].table().rows)
    assert read > 30
