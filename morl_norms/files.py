"""Writing a file so that it is never left half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from morl_norms.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft with the same name, which takes the place of ``path`` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
            yield Path(folder, target.name)
            os.replace(Path(folder, target.name), target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
