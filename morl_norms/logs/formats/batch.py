"""What every format is read into."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from morl_norms.errors import InputError
from morl_norms.logs.columns import Cells, Column
from morl_norms.logs.places import Places

ROWS = 2**15
BYTES = 2**23
"""A batch has about so many rows, or fewer if they would take more than so many bytes."""


class Batch(NamedTuple):
    """Consecutive rows. An entry of a nested table has a key such as ``info.gap``."""

    columns: Mapping[Any, Column]
    places: Places

    def column(self, key: Any) -> Column:
        """An empty one, if only other batches have the key."""
        return self.columns.get(key) or Cells.empty(len(self.places))


Source = Callable[[], Iterator[Batch]]
"""Reads a log from its start, as often as it is called."""


def rows_within(bytes_in_a_row: float) -> int:
    return max(1, min(ROWS, int(BYTES / max(1, bytes_in_a_row))))


def library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f'reading it needs the extra "{extra}": pip install ".[{extra}]"') from None


@contextmanager
def reading(kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Report a library's complaint about a file as bad input."""
    complaints: tuple[type[Exception], ...] = (OSError, ValueError, *errors)
    try:
        yield
    except InputError:
        raise
    except complaints as error:
        raise InputError(f"cannot read it as {kind}: {error}") from None
