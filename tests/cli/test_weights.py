import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from morl_norms.cli import main
from morl_norms.cli.interrupts import safe_interrupts
from morl_norms.progress import listening
from morl_norms_envs import examples

CLIFF = examples.paths()["cliff"].read_text(encoding="utf-8")
OWN_LAKE = """
import gymnasium
from gymnasium.envs.toy_text import FrozenLakeEnv

def lake(outcomes=None):
    print("chatter from the environment")
    env = FrozenLakeEnv()
    env.P[4][1] = outcomes or env.P[4][1]
    return env

gymnasium.register("OwnLake-v0", lake)
"""


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def own_lake(folder, args=""):
    (folder / "own_lake.py").write_text(OWN_LAKE)
    text = examples.paths()["lake-stalls"].read_text(encoding="utf-8")
    (folder / "lake.toml").write_text(text.replace('"FrozenLake-v1"', f'"own_lake:OwnLake-v0"\n{args}'))
    return folder / "lake.toml"


def test_weights_prints_them_with_reasons_and_costs():
    done = run("weights", "pacifist")
    assert done.exit_code == 0
    for words in ("Guaranteed", "negotiate = 71.59", "fight over unload", "68.2526", "131.05"):
        assert words in " ".join(done.stdout.split())


def test_json_is_alone_on_standard_output(tmp_path):
    answer = json.loads(
        run("weights", own_lake(tmp_path), "--json", "--margin", 1, "--guarantee", "discounted").stdout
    )
    assert (answer["status"], answer["guarantee"], answer["discount"]) == ("guaranteed", "discounted", 0.95)
    assert answer["weights"]["no_hole"] == pytest.approx(answer["threshold"]["no_hole"] + answer["margin"])
    assert (answer["task"], answer["violations"], answer["fewest"]) == (0, {"no_hole": 0}, {"no_hole": 0})


def test_no_is_exit_status_1():
    impossible = run("weights", "lake-deadline", "--slack", 0, "--json")
    assert (impossible.exit_code, json.loads(impossible.stdout)["weights"]) == (1, None)
    unsafe = run("verify", "pacifist", "--weights", "negotiate=50, avoid_danger = 10", "--json")
    assert (unsafe.exit_code, json.loads(unsafe.stdout)["counterexample"]["norm"]) == (1, "negotiate")
    safe = run("verify", "pacifist", "--weights", "negotiate=120", "--weights", "avoid_danger=10", "--json")
    assert (safe.exit_code, json.loads(safe.stdout)["counterexample"]) == (0, None)


def test_order_tries_another_priority():
    answer = json.loads(
        run("weights", "dilemma", "--order", "no_logging > avoid_danger > bring_wood", "--json").stdout
    )
    assert answer["violations"] == {"no_logging": 0, "avoid_danger": 0, "bring_wood": 1}


def refused(done, *words):
    assert (done.exit_code, done.stdout) == (2, "")
    assert sum(line.startswith("Error:") for line in done.stderr.splitlines()) == 1
    assert all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ('forbid = "edge"', 'forbid = "egde"', ["keep_back", "'egde'", "did you mean 'edge'"]),
        ("forbid =", "forbit =", ["keep_back", "did you mean 'forbid'"]),
        ("discount = 0.95", "discount = 1.5", ["discount", "1.5"]),
    ],
)
def test_a_bad_file_is_exit_status_2(tmp_path, right, wrong, words):
    (tmp_path / "bad.toml").write_text(CLIFF.replace(right, wrong))
    refused(run("weights", tmp_path / "bad.toml"), "bad.toml", *words)


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ("keep_back=-1", ["keep_back", "-1"]),
        ("keep_back=nan", ["keep_back", "nan"]),
        ("keep_bak=1", ["did you mean 'keep_back'"]),
        ("keep_back=1,5", ["point for decimals"]),
        ("keep_back=1,keep_back=2", ["twice"]),
    ],
)
def test_bad_weights_are_exit_status_2(weights, words):
    refused(run("verify", "cliff", "--weights", weights), *words)


@pytest.mark.parametrize(
    ("outcome", "cause"), [("[0.5, 8, 0.0, false]", "sum to 0.5"), ("[1.0, 8, nan, false]", "reward is nan")]
)
def test_a_bad_model_is_exit_status_2(tmp_path, outcome, cause):
    refused(
        run("weights", own_lake(tmp_path, f"args = {{ outcomes = [{outcome}] }}")),
        "state 4",
        "action 1",
        cause,
    )


def test_a_map_with_no_market_is_exit_status_2(tmp_path):
    (tmp_path / "flat.txt").write_text("XXXX\nXH.X\nXXXX\n")
    text = examples.paths()["pacifist"].read_text(encoding="utf-8")
    (tmp_path / "flat.toml").write_text(text.replace('"valley"', '"flat.txt"'))
    refused(run("weights", tmp_path / "flat.toml"), "flat.txt", "market")


def test_an_example_copies_out_with_its_files_and_overwrites_nothing(tmp_path):
    assert set(json.loads(run("examples", "--json").stdout)["examples"]) == set(examples.paths())
    assert run("examples", "office", "--out", tmp_path).exit_code == 0
    assert run("weights", tmp_path / "office.toml").exit_code == 0
    (tmp_path / "office.toml").write_text("mine")
    refused(run("examples", "office", "--out", tmp_path), "exists already")
    assert (tmp_path / "office.toml").read_text() == "mine"


def test_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "morl_norms", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "weights" in done.stdout
    assert "gymnasium" in imported
    assert not imported & {"numba", "scipy", "matplotlib", "torch", "mo_gymnasium", "ltlf2dfa"}


@pytest.mark.parametrize("method", ["exact", "learn"])
def test_a_budget_buys_back_the_task(method):
    done = run("weights", "lake-stalls", "--at-most", "no_hole=0.2", "--method", method, "--json")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["at_most"]) == (0, {"no_hole": 0.2})
    assert answer["status"] == {"exact": "guaranteed", "learn": "estimated"}[method]
    assert answer["violations"]["no_hole"] <= 0.2
    assert answer["best_compliant"]["task"] == 0 < answer["task"] <= answer["randomised_task"]


def test_a_budget_keeps_the_other_norms_as_before():
    answer = json.loads(run("weights", "pacifist", "--at-most", "negotiate=1", "--json").stdout)
    assert answer["violations"] == {"negotiate": 1, "avoid_danger": 2}
    assert run("weights", "pacifist", "--at-most", "avoid_danger=1").exit_code == 1
    refused(run("weights", "pacifist", "--at-most", "avoid_dangr=1"), "did you mean 'avoid_danger'")
    refused(run("weights", "pacifist", "--at-most", "negotiate=1", "--guarantee", "everywhere"), "budget")


@pytest.mark.parametrize("arguments", [["weights"], ["verify", "--weights", "keep_back=0"], ["train"]])
def test_plot_writes_a_picture(tmp_path, arguments):
    run(*arguments, "cliff", "--plot", tmp_path / "figure.svg")
    assert "<svg" in (tmp_path / "figure.svg").read_text(encoding="utf-8")
    refused(run(*arguments, "cliff", "--plot", tmp_path / "figure.gif"), ".png")


def test_ctrl_c_is_not_taken_for_a_no():
    def interrupt(*_):
        raise KeyboardInterrupt

    with listening(interrupt):
        done = run("weights", "cliff")
    assert (done.exit_code, done.stdout, done.stderr.strip()) == (130, "", "Interrupted.")


def test_ctrl_c_waits_for_the_compiler(request):
    from numba.core.compiler_lock import global_compiler_lock

    # A job in the background starts with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    finished = False
    with pytest.raises(KeyboardInterrupt), safe_interrupts(), global_compiler_lock:
        with global_compiler_lock:
            signal.raise_signal(signal.SIGINT)
        finished = True
    assert finished


def test_a_console_without_unicode_shows_the_same():
    narrow = CliRunner(charset="cp1252").invoke(main, ["weights", "cliff"])
    assert narrow.stdout == run("weights", "cliff").stdout
    assert all(run(name, "--help").stdout.isascii() for name in main.commands)
