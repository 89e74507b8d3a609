import subprocess
import sys

import pytest

from morl_norms_envs.railway.routes import Traffic, deadlocked
from tests.cli.test_weights import run


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    [
        ("flatland", ["train", "railway"], "railway"),
        ("pettingzoo", ["weights", "railway"], "railway"),
        ("pettingzoo", ["train", "own.toml"], "agents"),
        ("distributed", ["sweep", "cliff", "--cluster", "tcp://127.0.0.1:1"], "cluster"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, missing, arguments, extra):
    (tmp_path / "own.toml").write_text('discount = 0.9\n[env]\nparallel = "own.py:make"\n')
    code = f"import sys; sys.modules[{missing!r}] = None; from morl_norms.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 2
    assert f"pip install '.[{extra}]'" in done.stderr


def test_options_for_many_agents_are_refused_for_one():
    assert "rounds is only for many agents" in run("train", "cliff", "--rounds", 2).stderr


def test_a_deadlock_takes_in_the_trains_behind_but_none_with_a_way_out():
    standing = {(0, column): column for column in range(4)}
    needs = {0: [(0, 1)], 1: [(0, 2)], 2: [(0, 1)], 3: [(0, 2), (1, 3)]}
    assert deadlocked(standing, needs) == {0, 1, 2}
    assert deadlocked(standing, {**needs, 2: [(0, 1), (1, 2)]}) == set()


def test_a_conflict_is_with_an_oncoming_or_a_stuck_train():
    east = [((0, column), 1) for column in range(8)]
    assert Traffic([east[1:]], ()).conflict(east) is None
    assert Traffic([east[::-1]], ()).conflict(east) == 3
    assert Traffic([], {(0, 6)}).conflict(east) == 6
