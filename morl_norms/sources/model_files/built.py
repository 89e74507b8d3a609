"""A file's model as Storm built it, in plain arrays, and the process that builds it."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.errors import InputError
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.progress import announce


@dataclass(frozen=True)
class Built:
    """A choice is one command, or one set of synchronised commands, that is enabled in a state."""

    owner: Indices
    """Each choice's state, in rising order."""
    choice: Indices
    """Each outcome's choice, in rising order."""
    next_state: Indices
    probability: Floats
    starts: list[int]
    n_states: int
    labels: dict[str, Mask]
    actions: dict[str, Mask]
    """The choices that have each action's name."""
    rewards: dict[str, Floats]
    """For each choice, its state's reward and its own together."""
    averaged: set[str]
    """The reward structures of which Storm keeps only the mean over a choice's outcomes."""
    mixed: Mask
    """The choices of a DTMC that pick one of several commands by chance."""
    unpaid: dict[str, int]
    """For a structure with a state reward in a deadlock, which Storm drops, one such state."""
    variables: dict[str, bool]
    """The variables' names, and whether each is Boolean."""
    values: NDArray[np.int64] | None
    """Of shape (states, variables)."""

    def describe(self, state: int) -> str:
        return f"number {state}" if self.values is None else valuation(self.variables, self.values[state])


def valuation(variables: Mapping[str, bool], values: Sequence[int] | NDArray[Any]) -> str:
    return " ".join(
        f"{name}={str(bool(value)).lower() if boolean else value}"
        for (name, boolean), value in zip(variables.items(), values, strict=True)
    )


def build(file: Path, constants: Mapping[str, str], max_states: int) -> Built:
    """Storm runs in a process of its own: it writes to standard output, ignores Ctrl-C, and can crash."""
    if not find_spec("stormpy"):
        raise InputError('reading a model file needs the extra "prism": pip install ".[prism]"')
    with tempfile.TemporaryDirectory() as folder:
        job, answer, log = (Path(folder, name) for name in ("job", "answer", "log"))
        job.write_bytes(pickle.dumps((file, constants, max_states)))
        command = [sys.executable, "-P", "-m", f"{__package__}.storm", folder]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with log.open("wb") as output:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
            )
        try:
            while child.returncode is None:
                announce(f"building {file.name}")
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.2)
        finally:
            child.kill()
            child.wait()
        if child.returncode:
            last = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"Storm stopped with status {child.returncode}: {last or 'it gave no reason'}")
        built: Built | InputError = pickle.loads(answer.read_bytes())
    if isinstance(built, InputError):
        raise built
    return built
