"""Tables from the files that Storm reads. Those tests that need the extra skip without it."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

import morl_norms
from morl_norms import InputError, Norm, Problem, table_from_file
from morl_norms.progress import listening
from tests.test_docs import blocks

storm = pytest.mark.skipif(not find_spec("stormpy"), reason='needs the extra "prism"')

ROAD = """mdp
const double p;
module road
  x : [0..2];
  muddy : bool;
  [cut]   x=0 -> p:(x'=1)&(muddy'=true) + 1-p:(x'=2);
  [round] x=0 -> (x'=2);
  [leave] x=1 -> (x'=2);
endmodule
label "grass" = x=1;
rewards "pay" [cut] true : 10; [round] true : 4; endrewards
rewards "time" x<2 : 1; [round] true : 2; endrewards
rewards "trample" [leave] true : 1; endrewards
"""
PROBLEM = """discount = 0.5
[model]
file = "road.prism"
constants = { p = 0.25 }
reward = "pay"
[[norm]]
name = "keep"
forbid = "grass"
"""


@pytest.fixture
def read(tmp_path):
    def table(text=ROAD, name="road.prism", **keywords):
        (tmp_path / name).write_text(text, encoding="utf-8")
        defaults = {"constants": {"p": 0.25}, "reward": "pay"} if "const double p;" in text else {}
        return table_from_file(tmp_path / name, **defaults | keywords)

    return table


@pytest.fixture
def file(tmp_path):
    (tmp_path / "road.prism").write_text(ROAD)
    (tmp_path / "road.toml").write_text(PROBLEM)
    return tmp_path / "road.toml"


def module(commands, rest="", kind="mdp"):
    return f"{kind}\nmodule m x : [0..2]; {commands} endmodule\n{rest}"


def threshold(table, forbid):
    found = morl_norms.weights(Problem(norms=[Norm("keep", forbid=forbid)], discount=0.5, model=table))
    assert found.status == "guaranteed"
    return found.threshold["keep"]


def command(*arguments, before=""):
    code = f"import sys; {before}from morl_norms.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def test_a_missing_extra_is_named(file):
    done = command("weights", file, before="sys.modules['stormpy'] = None; ")
    assert done.returncode == 2
    assert 'pip install ".[prism]"' in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[model]", '[env]\nid = "Taxi-v4"\n[model]', "takes no \\[env\\]"),
        ('file = "road.prism"', "", "'file' is missing"),
        ("road.prism", "lost.prism", "lost.prism: there is no such model file"),
        ("reward", "rewards", "did you mean 'reward'"),
        ("{ p = 0.25 }", '"p"', "constants must be a table"),
    ],
)
def test_bad_problem_files(file, old, new, message):
    file.write_text(PROBLEM.replace(old, new))
    with pytest.raises(InputError, match=message):
        morl_norms.load(file)


@storm
def test_labels_actions_and_structures_are_atoms(read):
    table = read("\ufeff// café\r\n" + ROAD, constants="p = 1/4")
    assert threshold(table, "cut") == pytest.approx(6)
    assert threshold(table, "grass") == pytest.approx(6 / (0.25 * 0.5))
    assert threshold(table, "trample") == pytest.approx(6 / (0.25 * 0.5))
    assert "time" not in table.events


@storm
def test_sums_costs_vectors_and_comparisons(read):
    events = {"slow": "time > 1", "time": "0.1 * time > 0.3"}
    table = read(reward={"net": "pay - 0.5 * time", "speed": "-time"}, events=events)
    assert table.reward_names == ("net", "speed")
    actions = [table.action_names[action] for action in table.outcome_actions()]
    paid = {"cut": [9.5, -1], "round": [2.5, -3], "leave": [-0.5, -1]}
    assert table.reward.tolist() == [paid[action] for action in actions]
    assert table.events["slow"].tolist() == [action == "round" for action in actions]
    assert not table.events["time"].any()


@storm
def test_commands_that_share_a_name_or_have_none(read):
    commands = "[go] x=0 -> (x'=1); [go] x=0 -> (x'=2); [] x=0 -> (x'=2); [] x=0 -> true; [on] x=1 -> (x'=2);"
    table = read(module(commands, "rewards [go] true : 3; [on] true : 2; endrewards"), reward="reward")
    assert table.action_names == ("go#1", "go#2", "on", "[]#1", "[]#2")
    assert threshold(table, "go") == pytest.approx(4)
    assert threshold(table, "'go#1'") == pytest.approx(1)


@storm
def test_names_that_clash(read):
    text = module("[start] x=0 -> (x'=1); [done] x=1 -> (x'=2);", 'label "done" = x=2; label "F" = x=1;')
    with pytest.raises(InputError, match="rename = "):
        read(text)
    table = read(text, rename={"start": "begin"})
    assert set(table.action_names) == {"begin", "done_action"}
    assert set(table.labels) == {"done_label", "F", "init", "deadlock"}
    assert "done_label or done_action" in table.left_out["done"]
    assert threshold(table, "'F'") == 0


@storm
def test_endings(read):
    commands = "[a] x=0 -> (x'=1); [b] x=0 -> (x'=2); [rest] x=1 -> true;"
    quiet, paying = module(commands), module(commands, 'label "bed" = x=1; rewards x=1 : 1; endrewards')
    assert read(quiet).terminated.tolist() == [True, True]
    assert read(quiet, terminal=[]).terminated.tolist() == [False, True, False]
    assert read(paying, reward="reward").terminated.tolist() == [False, True, False]
    assert read(paying, reward="reward", terminal="bed").terminated.tolist() == [True, True]


@storm
def test_a_dtmc_has_no_choice(read):
    commands = "[a] x=0 -> 0.7:(x'=1) + 0.2:(x'=2) + 0.1:true; [b] x=0 -> (x'=2); [c] x=1 -> (x'=2);"
    text = module(commands, 'rewards "r" [a] true : 2; endrewards', "dtmc")
    table = read(text, reward="r")
    assert table.probability.tolist() == pytest.approx([0.05, 0.35, 0.6, 1])
    assert (table.action_names, set(table.left_out), table.events) == (("c", "[]"), {"a", "b", "r"}, {})
    with pytest.raises(InputError, match="only its mean"):
        read(text, reward="r", events={"paid": "r > 0"})


@storm
@pytest.mark.parametrize("suffix", ["jani", "drn", "umb"])
def test_other_formats_give_the_same_answer(suffix, tmp_path):
    (tmp_path / "road.prism").write_text(ROAD.replace("double p;", "double p = 0.25;"))
    export = {
        "jani": "io.export_jani_to_file('road.jani', program.to_jani([])[0], [])",
        "drn": "io.export_to_drn(model, 'road.drn')",
        "umb": "io.export_to_umb(model, 'road.umb')",
    }[suffix]
    code = (
        "from stormpy import *; from stormpy import io; program = parse_prism_program('road.prism');"
        f"model = build_model(program, options=BuilderOptions(build_full=True)); {export}"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    table = table_from_file(tmp_path / f"road.{suffix}", reward="pay")
    assert [threshold(table, atom) for atom in ("cut", "grass", "trample")] == pytest.approx([6, 48, 48])


@storm
def test_a_jani_reward_that_depends_on_the_outcome_is_no_event(read):
    def to(paid):
        assignments = [{"ref": "x", "value": True}, {"ref": "hit", "value": paid}]
        return {"location": "l", "probability": {"exp": 0.5}, "assignments": assignments}

    edge = {"location": "l", "guard": {"exp": {"op": "¬", "exp": "x"}}, "destinations": [to(0), to(2)]}
    jani = {
        "jani-version": 1,
        "name": "coin",
        "type": "mdp",
        "variables": [
            {"name": "x", "type": "bool", "initial-value": False},
            {"name": "hit", "type": "real", "initial-value": 0, "transient": True},
        ],
        "automata": [
            {"name": "a", "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": [edge]}
        ],
        "system": {"elements": [{"automaton": "a"}]},
    }
    table = read(json.dumps(jani), "coin.jani", reward="hit")
    assert (table.reward.tolist(), table.events) == ([[1]], {})
    assert "only its mean" in table.left_out["hit"]


GO = "[go] x=0 -> (x'=1);"


@storm
@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        (ROAD, {"constants": None}, "needs a value for p"),
        (ROAD, {"constants": {"q": 1}}, "unknown constant 'q'"),
        (ROAD, {"constants": {"p": True}}, "p must be a number"),
        (ROAD.replace("double p;", "int p;"), {"constants": {"p": 0.5}}, "p must be a whole number"),
        (ROAD.replace("double p;", "double p = 1;"), {"constants": {"p": 0.5}}, "already gives p"),
        (ROAD, {"reward": None}, "the file has pay, time, trample"),
        (ROAD, {"reward": "pays"}, "did you mean 'pay'"),
        (ROAD, {"reward": "pay * time"}, "expected reward structures"),
        (ROAD, {"events": {"slow": "time"}}, "expected a comparison"),
        (ROAD, {"terminal": ["end"]}, "unknown label 'end'"),
        (ROAD, {"rename": {"cut": "round"}}, "would name two things"),
        (ROAD.replace("[round] x=0 ->", "[round] x=0 >"), {}, "line 7, column .*round"),
        (module(GO, kind="ctmc"), {}, "type is ctmc"),
        (module(GO, kind="smg"), {}, "type is smg"),
        (module(GO, kind="pomdp\nobservables x endobservables"), {}, "type is pomdp"),
        (module("[go] true -> (x'=x+1);"), {}, "state x=2, an update takes a variable out of its range"),
        (
            module("[go] x=0 -> 0.5:(x'=1);"),
            {},
            r"state x=0, the probabilities of a command \[go\] sum to 0.5",
        ),
        (module(GO, "init x<2 endinit"), {}, "2 initial states"),
        (module("[go] x=1 -> true;"), {}, "would end in the initial state"),
        (module(GO, 'rewards "r" x=1 : 1; endrewards'), {"reward": "r"}, "state reward in the deadlock x=1"),
        (
            module("[go] true -> (x'=x+1);").replace("[0..2]", "int"),
            {"max_states": 99},
            "more than 99 states",
        ),
    ],
    ids=lambda value: "" if not isinstance(value, str) or "\n" in value else value,
)
def test_refusals(read, capfd, text, keywords, message):
    with pytest.raises(InputError, match=rf"road\.prism: .*{message}") as refusal:
        read(text, **keywords)
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


@storm
def test_ctrl_c_stops_storm(read):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = os.times().children_user
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        read(module("[go] true -> (x'=x+1);").replace("[0..2]", "int"), max_states=10**9)
    assert os.times().children_user - before < 5


@storm
def test_the_command_line(file):
    done = command("weights", file, "--json")
    assert json.loads(done.stdout)["threshold"] == {"keep": pytest.approx(48)}
    problem = morl_norms.load(file)
    assert "muddy=false x=0" in str(morl_norms.weights(problem))
    with pytest.raises(InputError, match="would replace a file that the problem names"):
        morl_norms.train(problem, out=file.with_suffix(".prism"))
    assert file.with_suffix(".prism").read_text() == ROAD
    file.write_text(PROBLEM.replace('"grass"', '"time"'))
    with pytest.raises(InputError, match="'time' pays 3, and only one of 0s and 1s is an event"):
        morl_norms.load(file)


@storm
def test_saved_work_notices_a_changed_model(file, tmp_path):
    def swept():
        return morl_norms.sweep(morl_norms.load(file), seeds=1, jobs=1, steps=500, folder=tmp_path / "runs")

    policy, model = tmp_path / "policy", file.with_suffix(".prism")
    morl_norms.train(morl_norms.load(file), steps=500, out=policy)
    assert [swept().reused, swept().reused] == [0, 1]
    (tmp_path / "moved").mkdir()
    (tmp_path / "moved" / model.name).write_text(ROAD + "// a comment")
    moved = morl_norms.load(shutil.copy(file, tmp_path / "moved"))
    assert morl_norms.evaluate(moved, policy).task == pytest.approx(4)
    model.write_text(ROAD.replace("true : 4", "true : 5"))
    with pytest.raises(InputError, match="another problem"):
        morl_norms.evaluate(morl_norms.load(file), policy)
    assert swept().reused == 0


@storm
def test_the_manual(tmp_path):
    (tmp_path / "rover.prism").write_text(blocks("reference/model-files.md", "prism")[0])
    (tmp_path / "rover.toml").write_text(blocks("reference/model-files.md", "toml")[0])
    said = " ".join(str(morl_norms.weights(morl_norms.load(tmp_path / "rover.toml"))).split())
    assert re.sub(r"\s+", " ", blocks("reference/model-files.md", "text")[0]).strip() in said
