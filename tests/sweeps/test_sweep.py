import csv
import json
import os
import re
from functools import partial
from pathlib import Path

import gymnasium as gym
import joblib
import mo_gymnasium
import pytest

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.progress import listening
from morl_norms.sweeps import workers
from morl_norms.sweeps.pickled import packed, unpacked
from tests.cli.test_weights import run

HOLES = {"hole": [5, 7, 11, 12]}


def lake(name="no_hole"):
    return Problem("FrozenLake-v1", [Norm(name, forbid="hole")], 0.95, labels=HOLES)


def test_rows_are_those_of_train_however_they_ran(tmp_path):
    settings = {"seeds": [3, 1], "weights": {"no_hole": [0, 2]}, "steps": 2000}
    here = morl_norms.sweep(lake(), jobs=1, out=tmp_path / "here.csv", **settings)
    assert [(row["weight of no_hole"], row["seed"]) for row in here.rows] == [(0, 3), (0, 1), (2, 3), (2, 1)]
    for row in here.rows:
        done = morl_norms.train(lake(), weights=[row["weight of no_hole"]], seed=row["seed"], steps=2000)
        assert (row["task"], row["violations of no_hole"]) == (done.task, done.violations["no_hole"])
    assert len({row["task"] for row in here.rows}) > 2
    morl_norms.sweep(lake(), jobs=2, out=tmp_path / "there.csv", **settings)
    assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()


def test_orders():
    problem = morl_norms.load("pacifist")
    rows = morl_norms.sweep(problem, seeds=1, orders="all", steps=2000, jobs=1).rows
    assert [row["order"] for row in rows] == ["negotiate > avoid_danger", "avoid_danger > negotiate"]
    assert list(rows[0]) == list(rows[1])


def test_an_interrupted_sweep_goes_on_and_damaged_runs_are_made_again(tmp_path):
    def interrupt(stage, done, total):
        if stage == "Sweeping" and done == 2:
            raise KeyboardInterrupt

    settings = {"seeds": 4, "steps": 2000, "jobs": 1}
    with pytest.raises(KeyboardInterrupt), listening(interrupt):
        morl_norms.sweep(lake(), out=tmp_path / "t.csv", **settings)
    assert not (tmp_path / "t.csv").exists()
    resumed = morl_norms.sweep(lake(), out=tmp_path / "t.csv", **settings)
    assert (resumed.reused, resumed.rows) == (2, morl_norms.sweep(lake(), **settings).rows)
    first, second, *_ = (tmp_path / "t.csv.runs").iterdir()
    first.write_bytes(second.read_bytes())
    second.write_bytes(second.read_bytes()[:50])
    again = morl_norms.sweep(lake(), out=tmp_path / "t.csv", **settings)
    assert (again.reused, again.rows) == (2, resumed.rows)
    assert morl_norms.sweep(lake(), out=tmp_path / "t.csv", **settings | {"steps": 2001}).reused == 0


def test_a_killed_worker_loses_no_run_and_a_deadly_run_takes_no_other(tmp_path):
    def job(number):
        mark = tmp_path / "died"
        if number == 3 or (number == 1 and not mark.exists()):
            mark.touch()
            os._exit(1)
        return -number

    assert dict(workers.completed([partial(job, n) for n in range(4)], 2)) == {0: 0, 1: -1, 2: -2, 3: None}


def test_a_failed_run_has_a_row_and_is_not_kept(tmp_path):
    done = morl_norms.sweep(
        lake(), seeds=1, weights=[None, [1]], learner="lexicographic", jobs=1, folder=tmp_path, steps=2000
    )
    assert (done.ok, done.failed, done.rows[1]["task"], len(list(tmp_path.iterdir()))) == (False, 1, None, 1)
    assert "Failed: weights and margin are for the scalarised learner" in str(done)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    done = morl_norms.sweep(lake(), seeds=1, steps=2000, jobs=1)
    done.rows[0] |= {"order": '=HYPERLINK("x"),é', "task": -1.5}
    done.save(tmp_path / "t.csv")
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text(encoding="utf-8").splitlines())
    assert (row["order"], row["task"]) == ('\'=HYPERLINK("x"),é', "-1.5")


def test_workers_get_a_live_environment_as_it_is():
    env = mo_gymnasium.make("deep-sea-treasure-v0")
    env.unwrapped.sea_map = 2 * env.unwrapped.sea_map
    assert isinstance(env.unwrapped, gym.utils.EzPickle)
    assert (unpacked(packed(Problem(env, [], 0.9))).env.unwrapped.sea_map == env.unwrapped.sea_map).all()


def test_the_command_keeps_its_runs_by_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["sweep", "cliff", "--weights", "keep_back=0:5", "--jobs", 1, "--json", "--seeds"]
    assert [r["violations of keep_back"] for r in json.loads(run(*arguments, "7,").stdout)["rows"]] == [10, 0]
    assert json.loads(run(*arguments, "6-7").stdout)["reused"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seeds", "0"], "at least one value for seeds"),
        (["--seeds", "4-2"], "seeds such as 0-4,9"),
        (["--seeds", "0-99999999999"], "past the limit of 100,000 runs"),
        (["--weights", "keep_back=1,5"], "expected NAME=NUMBER:NUMBER"),
        (["--weights", "keep_bak=1"], "did you mean 'keep_back'"),
        (["--weights", "keep_back=nan"], "finite"),
        (["--orders", "other"], "unknown objective 'other'"),
        (["--learner", "scalarized", "--jobs", 1], "scalarised"),
        (["--jobs", "0"], "jobs must be a whole number"),
        (["--out", "."], "it is a folder"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    done = run("sweep", "cliff", *arguments)
    assert done.exit_code == 2
    assert message in done.stderr


def test_the_manuals_code_runs(tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / "reference" / "sweeps.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), scope := {})
    assert scope["table"].runs == 4


def test_short_jobs_run_here_until_workers_would_pay(monkeypatch):
    jobs, here = [os.getpid] * 3, os.getpid()
    assert list(workers.completed_here_first(jobs)) == [(0, here), (1, here), (2, here)]
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "_LOADING", -10)  # so that the first job seems slow
    found = dict(workers.completed_here_first(jobs))
    assert found.pop(0) == here
    assert found.keys() == {1, 2}
    assert here not in found.values() or joblib.cpu_count() == 1
