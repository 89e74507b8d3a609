"""The error for bad input, which the command line turns into exit status 2."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the place and the cause."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that ``name`` is no known ``kind``, and suggest the nearest one or list them."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1):
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    listed = ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
    return f"unknown {kind} {name!r}; " + (f"choose from {listed}" if names else "none is declared")


@contextmanager
def located(place: str | Path | None) -> Iterator[None]:
    """Put ``place`` in front of the input errors raised in the block."""
    try:
        yield
    except InputError as error:
        if place is None or str(error).startswith(f"{place}: "):
            raise
        raise InputError(f"{place}: {error}") from error.__cause__
