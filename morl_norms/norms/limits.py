"""How large a norm or a file may be, so that one too large is refused before it fills the memory."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from morl_norms.errors import InputError

# What each limit counts: the environment variable that raises it, and its default.
_LIMITS = {
    "monitor states": ("MORL_NORMS_MAX_MONITOR_STATES", 50_000),
    "decision-diagram entries": ("MORL_NORMS_MAX_DIAGRAM_SIZE", 1_000_000),
    "levels of nesting": ("MORL_NORMS_MAX_FORMULA_DEPTH", 200),
    "symbols": ("MORL_NORMS_MAX_FORMULA_SYMBOLS", 5_000),
    "bytes in a problem file": ("MORL_NORMS_MAX_PROBLEM_BYTES", 10_000_000),
    "bytes in a machine file": ("MORL_NORMS_MAX_MACHINE_BYTES", 10_000_000),
    "bytes in a log": ("MORL_NORMS_MAX_LOG_BYTES", 100_000_000),
    "megabytes in MONA": ("MORL_NORMS_MAX_MONA_MEGABYTES", 2_000),
    "seconds in MONA": ("MORL_NORMS_MAX_MONA_SECONDS", 30),
}
_stack_lock = threading.RLock()


def limit(what: str) -> int:
    """The most of ``what`` that is accepted."""
    variable, default = _LIMITS[what]
    value = os.environ.get(variable, str(default)).strip()
    if not value.isdecimal():
        raise InputError(f"the environment variable {variable} must be a whole number, got {value!r}")
    return int(value)


def too_many(what: str) -> InputError:
    """The refusal of something that has passed the limit on ``what``."""
    return InputError(
        f"it needs more than the limit of {limit(what):,} {what}; "
        f"make it smaller, or raise the limit with the environment variable {_LIMITS[what][0]}"
    )


def read_within(path: Path, kind: str) -> str:
    """The text of a problem file, a machine file or a log, unless it is past its limit. It may be a pipe."""
    most = limit(f"bytes in a {kind}")
    try:
        with path.open(encoding="utf-8-sig") as file:
            if path.stat().st_size > most or len(text := file.read(most + 1)) > most:
                raise too_many(f"bytes in a {kind}")
    except OSError as error:
        raise InputError(f"cannot read the {kind}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"the {kind} is not UTF-8 text; save it as UTF-8") from None
    return text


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
    try:
        with deep_stack():
            yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
