"""Files that released versions wrote give the same answers, and are refused where they must be."""

import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from click.testing import CliRunner

from morl_norms import Experience, InputError, Policy, evaluate, load, weights
from morl_norms.cli import main
from morl_norms.learning.saved import archive
from morl_norms.learning.saved.identity import trained_for
from morl_norms.learning.saved.states import States

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment Porter")
FIRST = Path(__file__).with_name("680edad")


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIRST, tmp_path / "copy"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    edit("porter.toml", "for = 2", "for = 2\nrestarts = false")
    yield
    sys.modules.pop("porter", None)
    gym.registry.pop("Porter-v0", None)


@pytest.mark.parametrize("case", json.loads((FIRST / "answers.json").read_text()), ids=lambda c: c["command"])
def test_the_answers_stand(case):
    words = case["command"].split()
    done = CliRunner().invoke(main, [*words, "--json"])
    found = json.loads(done.stdout)
    for key, value in case["gives"].items():
        assert found[key] == pytest.approx(value)
    if "steps" in case:
        assert Experience.load(FIRST / words[-1]).steps == case["steps"]


def test_a_policy_under_the_first_clock_says_what_it_needs():
    edit("porter.toml", "restarts = false", "")
    with pytest.raises(InputError, match=r"restarts = false.*cool_down"):
        Policy.load("porter.policy", load("porter.toml"))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("porter.py", "20.0", "21.0"),
        ("porter.py", "column + action", "column + 1"),
        ("lake.toml", "[env]", "[env]\nargs = { is_slippery = false }"),
        ("lake.toml", "[env]", "[env]\nargs = { success_rate = 0.5 }"),
        ("cliff.toml", "CliffWalking", "CliffWalkingSlippery"),
    ],
)
def test_experience_of_a_changed_environment_is_refused(file, old, new):
    edit(file, old, new)
    with pytest.raises(InputError, match="another environment"):
        weights(load(Path(file).with_suffix(".toml")), experience=Path(file).with_suffix(".npz"))


def test_a_changed_label_function_is_run_again():
    edit("porter.py", "(2, 3)", "(8, 9)")
    assert weights(load("porter.toml"), experience="porter.npz").threshold["keep_out"] == 0


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("porter.py", "(2, 3)", "(1, 2)"),
        ("porter.toml", "for = 2", "for = 3"),
        ("cliff.toml", "25, ", ""),
        ("cliff.toml", "margin", "horizon = 30\nmargin"),
        ("lake.toml", "[env]", "[env]\nargs = { is_slippery = false }"),
    ],
)
def test_a_policy_for_a_changed_problem_is_refused(file, old, new):
    edit(file, old, new)
    problem = load(Path(file).with_suffix(".toml"))
    with archive.reading(Path(file).with_suffix(".policy"), "policy") as (header, arrays):
        states = States.unpacked(header, arrays)
    with pytest.raises(InputError, match="another problem"):
        trained_for("it", header, problem, states)


def test_a_policy_without_a_horizon_opens_where_the_limit_has_become_one():
    problem = load("lake.toml").replace(discount=1)
    with archive.reading("lake.policy", "policy") as (header, _):
        assert problem.effective_horizon and trained_for("it", header, problem).effective_horizon is None


def test_a_search_checkpoint_gives_its_best_agent():
    """Its rounds also have one that never arrives, and one that earns more by violating."""
    found = evaluate(load("cliff.toml"), "cliff-search.npz")
    assert (found.task, found.violations) == (pytest.approx(-10.7342, abs=1e-4), {"keep_back": 0})
