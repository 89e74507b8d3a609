"""How long work tells a listener where it is. Nothing is shown unless someone listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(stage: str, done: float = 0, total: float | None = None) -> None:
    """Report that ``done`` units of ``stage`` are finished, out of ``total`` where that is known."""
    if (listener := _listener.get()) is not None:
        listener(stage, done, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call ``listener(stage, done, total)`` for the work done inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
