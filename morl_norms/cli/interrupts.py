"""Stopping a command with Ctrl-C, ``kill`` or a closed terminal, so that it saves what it has."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Inside the block SIGTERM and SIGHUP act as Ctrl-C does, and then set the exit status.

    All three wait while numba compiles or loads a kernel, where they would be lost or come back as a crash.
    """
    if not _in_main_thread():
        yield
        return
    from numba.core import event

    class Holder(event.Listener):
        depth, pending, ended_by = 0, False, 0

        def on_start(self, _: object) -> None:
            self.depth += _in_main_thread()

        def on_end(self, _: object) -> None:
            if _in_main_thread():
                self.depth -= 1
                if self.pending:
                    self.interrupt()

        def interrupt(self) -> None:
            self.pending = self.depth > 0
            if not self.pending:
                raise KeyboardInterrupt

        def receive(self, number: int, _: object) -> None:
            if number != signal.SIGINT:
                if self.ended_by:  # `timeout` and shells send it twice, which must not cut the saving short
                    return
                self.ended_by = number
            self.interrupt()

    holder = Holder()
    # A signal that is ignored, as under nohup, or that has someone else's handler, stays so.
    unhandled = [
        each for each in _STOPS if signal.getsignal(each) in (signal.SIG_DFL, signal.default_int_handler)
    ]
    before = {each: signal.signal(each, holder.receive) for each in unhandled}
    try:
        with event.install_listener("numba:compiler_lock", holder):
            yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
        if holder.ended_by:
            sys.exit(128 + holder.ended_by)
