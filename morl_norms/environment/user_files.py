"""Importing the Python files that a problem file names."""

import hashlib
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from morl_norms.environment.failures import users_code
from morl_norms.errors import InputError, unknown


@contextmanager
def importing_from(folder: Path | None) -> Iterator[None]:
    """Let the block import the modules in ``folder``, as a script there could. Installed ones come first."""
    added = folder is not None and str(folder) not in sys.path
    if added:
        sys.path.append(str(folder))
        importlib.invalidate_caches()
    try:
        yield
    finally:
        if added:
            sys.path.remove(str(folder))


def _run(path: Path) -> ModuleType:
    """The file as a module. It is run again only when its text has changed, and no bytecode is trusted."""
    try:
        source = path.read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {str(path)!r}: {getattr(error, 'strerror', error)}") from None
    name = "_problem_file_" + hashlib.sha256(bytes(path.resolve()) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            with users_code(path.name), importing_from(path.parent):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@dataclass(frozen=True)
class FileFunction:
    """A function in a file. It pickles as its path and name, so that other processes can use it."""

    path: Path
    name: str

    @classmethod
    def named(cls, text: str, folder: Path) -> FileFunction:
        """The function that ``"file.py:function"`` names."""
        file, _, name = (part.strip() for part in text.rpartition(":"))
        if not file.endswith(".py") or not name:
            raise InputError(f'a function is named as "file.py:function", got {text!r}')
        made = cls(folder / file, name)
        if not callable(made.__wrapped__):
            raise InputError(f"{name!r} in {file} is no function, but {made.__wrapped__!r}")
        return made

    @cached_property
    def __wrapped__(self) -> Callable[..., Any]:
        """The function itself, under the name at which ``inspect.signature`` looks for it."""
        names = vars(_run(self.path))
        if self.name not in names:
            functions = [name for name, value in names.items() if callable(value)]
            raise InputError(f"{self.path.name}: {unknown('function', self.name, functions)}")
        return names[self.name]

    def __call__(self, *values: Any) -> Any:
        return self.__wrapped__(*values)

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return FileFunction, (self.path, self.name)
