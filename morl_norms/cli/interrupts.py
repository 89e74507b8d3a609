"""Ctrl-C while numba compiles or loads a kernel, where it would be lost or come back as a crash."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Inside the block, Ctrl-C waits until the kernel at hand is ready."""
    if not _in_main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    from numba.core import event

    class Holder(event.Listener):
        depth, pending = 0, False

        def on_start(self, _: object) -> None:
            self.depth += _in_main_thread()

        def on_end(self, _: object) -> None:
            if _in_main_thread():
                self.depth -= 1
                if self.pending:
                    self.interrupt()

        def interrupt(self, *_: object) -> None:
            self.pending = self.depth > 0
            if not self.pending:
                raise KeyboardInterrupt

    holder = Holder()
    signal.signal(signal.SIGINT, holder.interrupt)
    try:
        with event.install_listener("numba:compiler_lock", holder):
            yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
