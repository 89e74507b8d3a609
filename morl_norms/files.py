"""Reading files within their limits, and writing them so that nothing is lost or left half written."""

import inspect
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from morl_norms.errors import InputError
from morl_norms.limits import limit, too_many

PathLike = str | os.PathLike[str]

_read: dict[Path, str] = {}
"""The problem files, machine files and logs that this process has read, and which of those each is."""


def real_path(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def same_file(first: PathLike, second: PathLike) -> bool:
    """Whether both exist and are one file, by whatever links."""
    with suppress(OSError, ValueError):
        return os.path.samefile(first, second)
    return False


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
    protect(path, kind)
    return text


def protect(path: PathLike, kind: str) -> None:
    """Note that this file was read, so that no later command writes over it."""
    _read[real_path(path)] = kind


def _sources(target: Path) -> Iterator[tuple[PathLike, str]]:
    """The files that ``target`` must not be, and what each is."""
    yield from list(_read.items())
    if target.suffix != ".py" and target.stat().st_nlink == 1:
        return  # looking at thousands of modules would slow every save
    for module in list(sys.modules.values()):
        # Plain getattr would wake the modules that load lazily.
        if isinstance(file := inspect.getattr_static(module, "__file__", None), str):
            yield file, "Python file"


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _standard_stream(target: Path) -> int | None:
    """The descriptor of standard output or error, if ``target`` is where it leads."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(target.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: PathLike) -> bool:
    """Whether this is a pipe, a terminal or the like, which is written to and never replaced."""
    target = Path(os.path.expanduser(path))
    with _writing(path):
        return target.is_fifo() or target.is_char_device() or _standard_stream(target) is not None


def check_writable(path: PathLike | None) -> None:
    """Refuse a path now that could not, or must not, be written once the work is done."""
    if path is None:
        return
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"expected a path to write to, got {path!r}")
    given, target = Path(os.path.expanduser(path)), real_path(path)
    with _writing(path):
        if target.is_file():
            for source, kind in _sources(target):
                if same_file(source, target):
                    raise OSError(f"it would replace the {kind} {source}")
        if is_stream(path):
            if _standard_stream(given) is None and not os.access(given, os.W_OK):
                raise OSError("it is read-only")
            return
        if os.path.lexists(target) and not target.is_file():
            raise OSError("it is a folder" if target.is_dir() else "it is neither a file nor a pipe")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError("it is read-only")
        folder = next(parent for parent in target.parents if os.path.lexists(parent))
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise OSError(f"{folder} is no folder that may be written to")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft, which takes the place of ``path`` if the block succeeds, or is sent down that stream."""
    check_writable(path)
    with _writing(path):
        if is_stream(path):
            target, parent, deliver = Path(os.path.expanduser(path)), None, _send
        else:
            target = real_path(path)
            parent, deliver = target.parent, _replace
            parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent, prefix=".draft-") as folder:
            yield Path(folder, target.name)
            deliver(Path(folder, target.name), target)


def _send(draft: Path, target: Path) -> None:
    # Opening a redirected standard output anew would empty its file.
    descriptor = _standard_stream(target)
    with open(os.dup(descriptor) if descriptor else target, "wb") as stream:
        stream.write(draft.read_bytes())


def _replace(draft: Path, target: Path) -> None:
    if target.exists():
        before = target.stat()
        if sys.platform != "win32":
            for owner, group in ((-1, before.st_gid), (before.st_uid, -1)):
                with suppress(OSError):  # only root may give a file away
                    os.chown(draft, owner, group)
        with suppress(OSError):  # some file systems have no permissions
            shutil.copystat(target, draft)
            draft.touch()
    os.replace(draft, target)


@contextmanager
def locked(path: PathLike, wait: bool = True) -> Iterator[bool]:
    """Keep other processes and threads out of such blocks for ``path``, which need not exist.

    It yields whether it could, which is always so if it may ``wait``.
    """
    from filelock import FileLock, Timeout

    target = real_path(path)
    # Beside the file is the one place that all who share it can see, on whatever machine.
    lock = FileLock(marker := target.with_name(f".{target.name}.lock"))
    with _writing(path), suppress(Timeout):
        lock.acquire(blocking=wait)
    if not lock.is_locked:
        yield False
        return
    try:
        yield True
    finally:
        # While it is still held: filelock makes whoever then gets the deleted file try again.
        with suppress(OSError):
            marker.unlink()
        lock.release()
