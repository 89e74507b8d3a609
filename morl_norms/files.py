"""Where files are written: outputs, which are never left half written, and compiled code."""

import atexit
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


def ensure_compile_cache() -> None:
    """Give numba a temporary folder if it can write neither to the package nor to the user's home.

    Without any it refuses to run, as in many containers. This must come before numba is imported.
    """
    places = Path(__file__).parent, os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~")
    if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(place, os.W_OK) for place in places):
        # A private folder, since numba runs what it finds there.
        folder = tempfile.TemporaryDirectory(prefix="morl-norms-")
        atexit.register(folder.cleanup)
        os.environ["NUMBA_CACHE_DIR"] = folder.name
