"""The file format of policies and experience: a NumPy archive with a JSON header, and no pickle."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from morl_norms.errors import InputError
from morl_norms.files import PathLike, replacing

VERSION = 2
"""Version 1 has the same arrays. ``identity`` tells how its fingerprints differ."""
# Whatever a damaged archive, or one with wrong contents, makes NumPy and its readers raise.
_DAMAGE = (
    *(BadZipFile, zlib.error, TokenError, SyntaxError, EOFError),
    *(OSError, RuntimeError, ValueError, LookupError, TypeError),
)


def write(path: PathLike, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    try:
        text = json.dumps({"kind": kind, "version": VERSION, **header})
    except TypeError as error:
        raise InputError(
            f"cannot write {path}: states must be made of numbers, strings and tuples ({error})"
        ) from None
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], Mapping[str, NDArray[Any]]]]:
    """Yield a file's header, with its ``version``, and arrays. What goes wrong in the block is damage."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with file, np.load(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["kind"] != kind:
                raise InputError(f"{path} holds no {kind}, but {header['kind']!r}")
            if header["version"] not in range(1, VERSION + 1):
                raise InputError(
                    f"{path} has format version {header['version']!r}; this release reads 1 to {VERSION}"
                )
            yield header, arrays
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is no {kind} file of morl-norms") from error


def holds(path: PathLike, kind: str) -> bool:
    """Whether this is a readable file of that kind."""
    with suppress(InputError), reading(path, kind):
        return True
    return False


def checked(array: NDArray[Any], dtype: type, shape: tuple[int, ...], below: float | None = None) -> Any:
    """An array that was read. Kernels check no bounds, so numbers that index must be ``below`` one."""
    if array.dtype != dtype or array.shape != shape or not np.isfinite(array).all():
        raise ValueError("an array has the wrong form")
    if below is not None and ((array < 0) | (array >= below)).any():
        raise ValueError("a number is out of range")
    return array
