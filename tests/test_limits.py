"""Input past a limit is refused before memory runs out, by a message that says how to raise the limit."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem
from morl_norms.product import builder
from morl_norms.product.census import Walks
from morl_norms.progress import listening
from morl_norms.sources.arrays import table_from_arrays

pytest.importorskip("resource")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000, 1_500_000_000))
from morl_norms.cli import main
main()
"""
LAKE = 'discount = 0.9\n[env]\nid = "FrozenLake-v1"\n[labels]\na = [1]\nb = [4]\n'
NORM = LAKE + '[[norm]]\nname = "n"\n'
HUGE = 3_000_000_000


def run(folder, text, *arguments, **variables):
    """Run a command under caps on memory and time, which leave room for the first compilation."""
    if text is not None:
        (folder / "problem.toml").write_text(text, encoding="utf-8")
    return subprocess.run(
        [sys.executable, "-c", CAPPED, *(arguments or ["weights"]), "problem.toml"],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )


def refused(done, *words):
    assert done.returncode == 2, done.stderr
    for word in ("problem.toml", *words):
        assert word in done.stderr


@pytest.mark.parametrize(
    ("file", "text", "limit", "variable"),
    [
        ("problem.toml", None, "10,000,000", "MORL_NORMS_MAX_PROBLEM_BYTES"),
        ("n.rm", NORM + 'machine = "n.rm"', "10,000,000", "MORL_NORMS_MAX_MACHINE_BYTES"),
        (
            "map.txt",
            'discount = 0.9\n[env]\nid = "morl_norms/Merchant-v0"\nargs.layout = "map.txt"',
            "1,000,000",
            "MORL_NORMS_MAX_MAP_BYTES",
        ),
    ],
    ids=["problem", "machine", "map"],
)
def test_a_file_larger_than_the_memory(tmp_path, file, text, limit, variable):
    with (tmp_path / file).open("wb") as sparse:
        sparse.truncate(HUGE)
    refused(run(tmp_path, text), f"limit of {limit}", variable)


@pytest.mark.parametrize(
    ("norm", "limit", "variable"),
    [
        (f'violation = "{"X(" * 1000}a{")" * 1000}"', "200", "FORMULA_DEPTH"),
        (f'forbid = "{" | ".join(["a"] * 1_000_000)}"', "5,000", "FORMULA_SYMBOLS"),
        ('oblige = "a"\nwhen = "b"\nwithin = 1_000_000_000', "50,000", "MONITOR_STATES"),
        ('oblige = "a"\nwhen = "b"\nwithin = 40_000\nallow = 40_000', "50,000", "MONITOR_STATES"),
        (f'violation = "F(a & {"X(" * 40}b{")" * 40})"', "", ""),
    ],
    ids=["depth", "symbols", "deadline", "deadline and allowance", "exponential formula"],
)
def test_a_norm_too_large(tmp_path, norm, limit, variable):
    refused(run(tmp_path, NORM + norm), f"limit of {limit}", f"MORL_NORMS_MAX_{variable}")


def test_the_named_variable_does_raise_the_limit(tmp_path):
    text = NORM + f'forbid = "{"(" * 300}a{")" * 300}"'
    refused(run(tmp_path, text), "MORL_NORMS_MAX_FORMULA_DEPTH")
    assert run(tmp_path, text, MORL_NORMS_MAX_FORMULA_DEPTH="1000").returncode == 0


@pytest.mark.parametrize(
    ("horizon", "limit"), [(1_000_000_000, "20,000,000 states"), (1_500_000, "160,000,000 outcomes")]
)
def test_a_horizon_too_long(tmp_path, horizon, limit):
    refused(run(tmp_path, f'horizon = {horizon}\n{NORM}forbid = "a"'), f"limit of {limit}", "max_states")


@pytest.mark.parametrize("ends", [False, True])
def test_only_a_product_that_is_sure_to_pass_the_limit_is_refused_early(monkeypatch, ends):
    monkeypatch.setattr(builder, "_BATCH", 40)
    ring = np.roll(np.eye(100), 1, axis=1)[:, None] if ends else np.full((2, 1, 2), 0.5)
    table = table_from_arrays(ring, np.zeros((len(ring), 1)), terminal=[99] if ends else [])
    problem = Problem(discount=0.9, model=table, horizon=10**9 if ends else 500, max_states=999)
    assert problem.product.model.n_states == (99 if ends else 999)


def test_too_many_monitors_at_once(tmp_path):
    norms = "".join(f'[[norm]]\nname = "n{i}"\nforbid = "c{i}"\nallow = 50\n' for i in range(10))
    text = "max_states = 100_000\n" + LAKE + "".join(f"c{i} = [{i}]\n" for i in range(10)) + norms
    refused(run(tmp_path, text), "limit of 100,000 states", "max_states")


def test_a_front_too_large_is_cut_short_and_says_so(tmp_path):
    text = 'discount = 0.99\n[env]\nid = "FrozenLake8x8-v1"\n[labels]\n'
    text += "".join(f'c{i} = "obs % 7 == {i}"\n' for i in range(4))
    text += "".join(f'[[norm]]\nname = "n{i}"\nforbid = "c{i}"\n' for i in range(4))
    front = json.loads(run(tmp_path, text, "pareto", "--json", "--max-points", "30").stdout)
    assert front["status"] == "approximate"
    assert len(front["front"]) <= 30
    assert "--max-points" in run(tmp_path, text, "pareto", "--max-points", "30").stdout


def counters(norms, allow, **keywords):
    rules = [Norm(f"n{i}", forbid=f"c{i}", allow=allow) for i in range(norms)]
    return Problem("FrozenLake8x8-v1", rules, 0.9, labels={f"c{i}": [i] for i in range(norms)}, **keywords)


def test_a_product_far_past_the_limit_is_refused_long_before_it_is_reached():
    listed = []
    with (
        listening(lambda stage, done, total: listed.append(done)),
        pytest.raises(InputError, match="limit of"),
    ):
        _ = counters(10, 50).product
    assert max(listed) < 1_000_000


def test_random_walks_refuse_no_product_that_fits(monkeypatch):
    size = counters(4, 5).product.model.n_states
    monkeypatch.setattr(builder, "_BATCH", 2000)
    monkeypatch.setattr(builder, "_MANY_JOINTS", 10)
    seen = []
    monkeypatch.setattr(Walks, "far_exceed", lambda walks, most: seen.append(walks))
    assert counters(4, 5).product.model.n_states == size
    assert not any(walks._seldom_meet(size, steps) for walks in seen for steps in (16, 256))
    assert seen[-1]._seldom_meet(size // 500, 64)
