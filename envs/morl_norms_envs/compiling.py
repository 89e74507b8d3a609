"""Compiled kernels whose cache follows all the source that went into them.

numba builds the kernels that a function calls, and the constants that it reads, into its machine code. But it
looks only at the function's own file to tell whether that code is stale. Both packages compile through this
module, which is here because the environments import nothing from ``morl_norms``.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

_IMPORT = re.compile(r"^from (morl_norms[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> str:
    """The text of a module that is loaded. A name that is no such module has none."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).read_text(encoding="utf-8") if file else ""


@cache
def _digest(module: str) -> str:
    """Of the module and, however indirectly, all of ours that it imports from."""
    modules = [module]
    for each in modules:
        for origin, names in _IMPORT.findall(_source(each)):
            imported = [origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))]
            modules += [name for name in imported if name in sys.modules and name not in modules]
    return hashlib.sha256("".join(map(_source, modules)).encode()).hexdigest()[:12]


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``numba.njit`` with these options, without the GIL, and cached wherever there is a folder for it."""

    def compiled(function: Callable[..., Any]) -> Any:
        made, name = njit(nogil=True, no_cfunc_wrapper=True, **options)(function), function.__qualname__
        if made is not function:  # as it is under NUMBA_DISABLE_JIT
            # numba names the cache's files after the function.
            function.__qualname__ = f"{name}-{_digest(function.__module__)}"
            with suppress(RuntimeError):  # no folder may be written to, so each process compiles
                made.enable_caching()
            function.__qualname__ = name
        return made

    return compiled


def subroutine(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A kernel that only other kernels may call, which is quicker to compile: Python gets no way in."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)
