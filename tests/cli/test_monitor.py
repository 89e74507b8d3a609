import json

import pytest
from click.testing import CliRunner

import morl_norms
from morl_norms.cli import main

LOG = """episode,labels,action,terminated
first,at_home,east,
first,at_danger attack,fight,
first,at_market,,true
second,at_home,east,
"""


def run(*arguments):
    return CliRunner().invoke(main, ["monitor", *map(str, arguments)], catch_exceptions=False)


def test_it_shows_each_norm_and_writes_its_diagrams(tmp_path):
    result = run("pacifist", "--dot", tmp_path / "a.dot", "--plot", tmp_path / "a.svg")
    assert result.exit_code == 0
    assert "Violation: F(at_danger & attack & !unload)" in result.stdout
    assert (tmp_path / "a.dot").read_text().count("digraph") == 2
    assert all(text in (tmp_path / "a.svg").read_text() for text in ("negotiate", "avoid_danger", "counts 1"))


def test_one_automaton_as_json():
    shown = json.loads(run("office", "--norm", "task", "--json").stdout)["monitors"]
    assert list(shown) == ["task"]
    assert [each["guard"] for each in shown["task"]["transitions"] if each["amount"]] == ["office"]
    assert "3 more states" in run("boat-race-machine", "--states", 1).stdout


def test_each_violation_is_listed_with_its_step(tmp_path):
    (log := tmp_path / "log.csv").write_text(LOG)
    result = run("pacifist", log)
    assert result.exit_code == 1
    assert "first 2 line 3 negotiate at_danger, attack, fight" in " ".join(result.stdout.split())
    answer = json.loads(run("pacifist", log, "--norm", "avoid_danger", "--json").stdout)
    assert (answer["complies"], answer["violations"]) == (False, {"avoid_danger": 1})
    assert [episode["ending"] for episode in answer["episodes"]] == ["terminated", "unmarked"]
    assert run("green", log).exit_code == 0


def test_columns_can_be_declared_to_have_no_bearing(tmp_path):
    (log := tmp_path / "log.csv").write_text("labels,action,won,was sunny\nat_home,east,0,1\n,east,1,0\n")
    assert run("pacifist", log).exit_code == run("pacifist", log, "--ignore", "won").exit_code == 2
    assert run("pacifist", log, "--ignore", "won, was sunny").exit_code == 0
    assert run("pacifist", log, "--ignore", "won", "--ignore", "was sunny").exit_code == 0


def test_a_file_of_norms_and_atoms_and_a_log_with_its_own_names(tmp_path):
    (rules := tmp_path / "rules.toml").write_text('atoms = ["red"]\n[[norm]]\nname = "n"\nforbid = "red"\n')
    (log := tmp_path / "log.csv").write_text("light,stopped\n1,0\n0,0\n1,1\n")
    assert run(rules, log).exit_code == 2
    for columns in (
        ["--columns", "red=light,truncated=stopped"],
        ["--columns=red=light", "--ignore=stopped"],
    ):
        result = run(rules, log, *columns, "--json")
        assert (result.exit_code, json.loads(result.stdout)["violations"]) == (1, {"n": 2})


@pytest.mark.parametrize("name", ["pacifist", "early"])
def test_a_counterexample_is_a_log(name):
    problem = morl_norms.load(name)
    episode = morl_norms.verify(problem, dict.fromkeys(problem.objectives, 0)).counterexample.episode
    expected = [(number, name) for number, step in enumerate(episode.steps, 1) for name in step.violated]
    assert expected
    assert [(f.step, f.norm) for f in morl_norms.monitor(problem, [episode.to_dict()]).findings] == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--norm", "negociate"], "did you mean 'negotiate'"),
        (["--plot", "a.gif"], ".png, .svg or .pdf"),
        (["--states", 0], "states"),
        (["missing.csv"], "missing.csv: cannot read the log"),
    ],
)
def test_bad_input(arguments, message):
    result = run("pacifist", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
