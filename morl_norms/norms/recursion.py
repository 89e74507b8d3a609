"""Room for the recursion that parsers and decision diagrams need."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from morl_norms.errors import located
from morl_norms.limits import limit, too_many

_stack_lock = threading.RLock()


@contextmanager
def deep_stack() -> Iterator[None]:
    """Let parsers recurse for each level of a formula, and diagrams for each atom, up to the limits."""
    with _stack_lock:
        before = sys.getrecursionlimit()
        sys.setrecursionlimit(max(before, 1000 + 20 * limit("levels of nesting") + 2 * limit("symbols")))
        try:
            yield
        except RecursionError:
            raise too_many("symbols") from None
        finally:
            sys.setrecursionlimit(before)


@contextmanager
def working_on(place: str) -> Iterator[None]:
    """Name ``place`` in the errors of the block, which gets a deep stack."""
    with located(place), deep_stack():
        yield


def memoised[Key, Value](function: Callable[[Key], Value]) -> Callable[[Key], Value]:
    """As ``functools.cache``, whose calls pass through C, where a deep recursion can run out of stack."""
    known: dict[Key, Value] = {}

    def remembering(key: Key) -> Value:
        if key not in known:
            known[key] = function(key)
        return known[key]

    return remembering
