"""The first run: saying that kernels are being compiled, and sharing that work with another core."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

_NOTICE = "Compiling the solvers for this machine, which takes some seconds. This happens only once."


@contextmanager
def shared_compilation() -> Iterator[None]:
    """Once a kernel of ours is missing from the cache, a second process compiles those that come later."""
    from numba.core import event

    class Compilation(event.Listener):
        begun = False

        def on_start(self, happening: Any) -> None:
            if self.begun or not happening.data["dispatcher"].__module__.startswith("morl_norms"):
                return
            self.begun = True
            if sys.stderr.isatty():
                click.echo(_NOTICE, file=sys.stderr)
            if (os.process_cpu_count() or 1) > 1:
                words = [sys.executable, "-P", "-m", "morl_norms.planning.precompile"]
                silent = subprocess.DEVNULL
                helper = stack.enter_context(
                    subprocess.Popen(words, stdin=silent, stdout=silent, stderr=silent)
                )
                stack.callback(helper.terminate)

        def on_end(self, happening: Any) -> None:
            pass

    with ExitStack() as stack, event.install_listener("numba:compile", Compilation()):
        yield
