"""The kernels' cache is used when it is fresh, and only then."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import morl_norms
from morl_norms.planning import chain_kernels, graph_kernels, topological_kernels, value_kernels
from morl_norms.planning.precompile import precompile

SOLVERS = chain_kernels, graph_kernels, topological_kernels, value_kernels

KERNEL = "from morl_norms_envs.compiling import kernel\n{}\n@kernel()\ndef {}():\n    return {}\n"
PROGRAM = """
import numba
from morl_norms_trial.outer import outer
print(outer(), sum(outer.stats.cache_hits.values()), repr(numba.config.CACHE_DIR))
"""


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "morl_norms_trial").mkdir()
    (folder / "sizes.py").write_text("SIZE = 1")
    (folder / "inner.py").write_text(
        KERNEL.format("from morl_norms_trial.sizes import SIZE", "inner", "SIZE")
    )
    (folder / "outer.py").write_text(
        KERNEL.format("from morl_norms_trial import inner", "outer", "inner.inner()")
    )
    return folder


def answer(package, **variables):
    """What the kernel returns, whether it came from the cache, and where other numba code would be cached."""
    variables = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    words = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(words, cwd=package.parent, env=variables, text=True).split()


def test_a_change_in_another_file_is_compiled(package):
    assert answer(package) == ["1", "0", "''"]
    assert answer(package) == ["1", "1", "''"]
    (package / "sizes.py").write_text("SIZE = 2")
    assert answer(package) == ["2", "0", "''"]


def test_kernels_run_where_no_folder_can_be_made(package):
    # Files in the folders' places stop root too.
    (blocked := package / "__pycache__").touch()
    assert answer(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["1", "0", "''"]


def test_nothing_is_cached_by_numba_alone():
    root = Path(__file__).parents[1]
    sources = [*root.glob("morl_norms/**/*.py"), *root.glob("envs/**/*.py")]
    assert [path for path in sources if "cache=True" in path.read_text(encoding="utf-8")] == []


def test_the_second_process_compiles_what_a_command_calls():
    """It must leave in the cache the very signatures that ``weights`` asks for."""
    precompile()
    kernels = [each for module in SOLVERS for each in vars(module).values() if hasattr(each, "signatures")]
    compiled = {each: list(each.signatures) for each in kernels if each.signatures}
    for name in ("lake", "pacifist"):
        morl_norms.weights(morl_norms.load(name))
    assert topological_kernels.solve_blocks in compiled
    assert {each: each.signatures for each in compiled} == compiled


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_told_of_compiling_once(package):
    program = (
        "from morl_norms.cli.compiling import shared_compilation\n"
        "from morl_norms_trial.outer import outer\n"
        "with shared_compilation(): outer()"
    )

    def shown():
        ours, theirs = os.openpty()
        subprocess.run([sys.executable, "-c", program], cwd=package.parent, stderr=theirs, check=True)
        os.write(theirs, b"end\n")
        text = b""
        while b"end" not in text:
            text += os.read(ours, 1000)
        os.close(ours)
        os.close(theirs)
        return text.decode()

    assert shown().count("Compiling") == 1
    assert "Compiling" not in shown()
