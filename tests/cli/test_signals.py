"""A command that is told to stop saves its work, and no worker outlives it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import morl_norms
from morl_norms.cli.interrupts import safe_interrupts

SLOW = """
import os, time
from pathlib import Path
import gymnasium

class Slow(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.steps += 1
        if self.steps == 500:
            Path(f"{os.getpid()}.waiting").touch()
            time.sleep(100)
        return int(self.np_random.integers(2)), float(action), self.np_random.random() < 0.1, False, {}

gymnasium.register("Slow-v0", Slow)
"""
PROBLEM = """discount = 0.9
env = { id = "slow_world:Slow-v0", actions = ["wait", "take"] }
norm = [{ name = "honest", forbid = "take" }]
"""


def until(condition, seconds):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def stopped(folder, words, number, processes=1):
    """The exit status of a command that gets this signal in the middle of its steps."""
    (folder / "slow_world.py").write_text(SLOW)
    (folder / "slow.toml").write_text(PROBLEM)
    arguments = [sys.executable, "-m", "morl_norms", *words.split(), "slow.toml", "--steps", "100000"]

    def apart():
        os.setsid()
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup

    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, preexec_fn=apart) as command:
        try:
            until(lambda: len(list(folder.glob("*.waiting"))) == processes, 300)
            command.send_signal(number)
            # Workers share its standard output, which therefore closes only when all of them have ended.
            command.communicate(timeout=60)
        except BaseException:
            os.killpg(command.pid, signal.SIGKILL)
            raise
    return command.returncode


@pytest.mark.parametrize(("words", "number"), [("train --out policy", 15), ("weights", 1)])
def test_work_is_saved(tmp_path, words, number):
    assert stopped(tmp_path, f"{words} --experience steps", number) == 128 + number
    assert morl_norms.Experience.load(tmp_path / "steps").steps > 400
    assert Path(tmp_path, "policy").exists() == ("policy" in words)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_sweeps_workers_end_with_it(tmp_path, number, status):
    assert stopped(tmp_path, "sweep --jobs 2", number, processes=2) == status


def test_a_repeated_signal_does_not_cut_the_saving_short():
    saved = False
    with pytest.raises(SystemExit) as ended, safe_interrupts():
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            signal.raise_signal(signal.SIGTERM)
            saved = True
    assert (saved, ended.value.code) == (True, 143)


def test_nohup_is_respected():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with safe_interrupts():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, before)
