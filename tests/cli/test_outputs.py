"""No output costs an input, saved work or another output."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import morl_norms
from morl_norms import InputError, Norm, Problem
from morl_norms.files import locked, replacing
from morl_norms.progress import listening
from morl_norms_envs import examples
from morl_norms_envs.merchant.layout import MAPS
from tests.cli.test_weights import CLIFF, own_lake, refused, run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("cliff.toml").write_text(CLIFF)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def refused_before_any_work(*arguments):
    before, stages = contents(), []
    with listening(lambda stage, *_: stages.append(stage)):
        refused(run(*arguments))
    assert (contents(), stages) == (before, [])


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    "words",
    [
        "train --out a.svg",
        "train --plot a.svg",
        "weights --plot a.svg",
        "verify --weights keep_back=0 --plot a.svg",
        "pareto --csv a.svg",
        "pareto --plot a.svg",
        "conflicts --plot a.svg",
        "monitor --dot a.svg",
        "monitor --plot a.svg",
        "sweep --out a.svg",
        "report --out a.html",
        "report --plot b.svg",
    ],
)
def test_no_output_replaces_the_problem_file(words, link):
    for name in ("a.svg", "a.html", "b-weights.svg"):
        link("cliff.toml", name)
    refused_before_any_work(*words.split(), "cliff.toml")


@pytest.mark.parametrize("spelling", ["./cliff.toml", "~/cliff.toml", "new/../cliff.toml"])
def test_nor_under_another_spelling(spelling):
    refused_before_any_work("pareto", "cliff.toml", "--csv", spelling)


def test_nor_a_file_that_the_problem_names(tmp_path):
    run("examples", "office")
    refused_before_any_work("train", "office.toml", "--out", examples.companions("office")[0].name)
    refused_before_any_work("train", own_lake(tmp_path), "--out", "own_lake.py")
    Path("map").write_bytes(MAPS["valley"].read_bytes())
    Path("own.toml").write_text(examples.paths()["pacifist"].read_text().replace('"valley"', '"map"'))
    refused_before_any_work("pareto", "own.toml", "--csv", "map")


def test_nor_the_log():
    Path("log.csv").write_text("obs,action,next_obs,terminated\n36,0,24,1\n")
    refused_before_any_work("monitor", "cliff.toml", "log.csv", "--dot", "log.csv")


def test_nor_a_machine_that_was_given_in_python():
    Path("own.rm").write_text(
        "0\n[]\n(0,0,'a',ConstantRewardFunction(-1))\n(0,0,'!a',ConstantRewardFunction(0))"
    )
    problem = Problem("CliffWalking-v1", [Norm("own", machine="own.rm")], 0.9, labels={"a": [25]})
    before = contents()
    with pytest.raises(InputError, match="machine"):
        morl_norms.train(problem, out="own.rm")
    with pytest.raises(InputError, match="machine"):
        morl_norms.train(problem).policy.save("own.rm")
    assert contents() == before


def test_nor_earlier_experience_although_a_policy_is_replaced():
    for _ in range(2):
        assert run("train", "cliff.toml", "--experience", "steps", "--out", "policy").exit_code == 0
    refused_before_any_work("train", "cliff.toml", "--out", "steps")
    refused_before_any_work("pareto", "cliff.toml", "--csv", "steps")


@pytest.mark.parametrize(
    "words",
    [
        "train --out a --experience ./a",
        "train --out a.svg --plot a.svg",
        "train --out a --plot a/b.svg",
        "train --out a --experience to_a",
        "pareto --csv a.svg --plot a.svg",
        "monitor --dot a.svg --plot a.svg",
        "sweep --out a --folder a",
        "report --plot a.svg --experience a-weights.svg",
    ],
)
def test_each_output_needs_its_own_file(words):
    os.symlink("a", "to_a")
    refused_before_any_work(*words.split(), "cliff.toml")


def test_an_example_overwrites_nothing_in_the_home_folder():
    Path("cliff.toml").write_text("mine")
    refused_before_any_work("examples", "cliff", "--out", "~")


@pytest.mark.parametrize("words", ["pareto --csv", "train --out", "sweep --seeds 1 --jobs 1 --out"])
def test_a_pipe_is_written_to(words):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert run(*words.split(), "pipe", "cliff.toml").exit_code == 0
        assert Path("pipe").is_fifo() and not Path("pipe.runs").exists()
        assert run(*words.split(), "file", "cliff.toml").exit_code == 0
        assert len(pipe.read()) == Path("file").stat().st_size


def test_a_device_stays_one():
    try:
        os.mknod("null", stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)
        Path("null").write_text("")
    except PermissionError:
        pytest.skip("devices cannot be made here")
    assert run("train", "cliff.toml", "--out", "null").exit_code == 0
    refused_before_any_work("train", "cliff.toml", "--experience", "null")
    assert Path("null").is_char_device()


def test_redirected_standard_output_keeps_what_it_had():
    Path("all.txt").write_text("earlier\n")
    words = [sys.executable, "-m", "morl_norms", "monitor", "cliff.toml", "--dot", "all.txt"]
    with open("all.txt", "a") as output:
        subprocess.run(words, stdout=output, check=True)
    alone = run("monitor", "cliff.toml", "--dot", "alone.dot").stdout
    assert Path("all.txt").read_text() == f"earlier\n{Path('alone.dot').read_text()}{alone}"


def test_a_replaced_file_keeps_its_permissions_and_its_links():
    (file := Path("private.csv")).write_text("old")
    file.chmod(0o600)
    os.utime(file, (0, 0))
    os.symlink(file, "link.csv")
    with replacing("link.csv") as draft:
        draft.write_text("new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", 0o600)
    assert Path("link.csv").is_symlink() and file.stat().st_mtime > 0


COUNTING = """
import sys
from pathlib import Path
from morl_norms.files import locked

print(flush=True)
sys.stdin.readline()
for _ in range(300):
    with locked(sys.argv[1]):
        Path("count").write_text(str(int(Path("count").read_text()) + 1))
"""


def test_a_lock_lets_in_one_process_at_a_time_and_leaves_nothing():
    Path("count").write_text("0")
    os.symlink("count", "link")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    others = [
        subprocess.Popen([sys.executable, "-c", COUNTING, n], **pipes) for n in ("count", "link", "~/count")
    ]
    for other in others:
        other.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda other: other.communicate(b"\n", timeout=60), others))
    assert Path("count").read_text() == "900"
    with locked("new/file"):
        pass
    assert {path.name for path in Path().rglob("*")} == {"cliff.toml", "count", "link", "new"}
