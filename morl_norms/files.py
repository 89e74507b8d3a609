"""Reading files within their limits, and writing them so that none is left half written."""

import atexit
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from morl_norms.errors import InputError
from morl_norms.limits import limit, too_many

PathLike = str | os.PathLike[str]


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


def check_writable(path: PathLike | None) -> None:
    """Refuse a path now that could not be written once the work is done."""
    if path is None:
        return
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path to write to, got {path!r}")
    target = Path(path).expanduser().absolute()
    folder = next(parent for parent in target.parents or [target] if parent.exists())
    if target.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if target.is_dir() else f"{folder} is no folder that may be written to"
        raise InputError(f"cannot write {path}: {cause}")
