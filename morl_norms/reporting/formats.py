"""The kinds of picture file, which can be checked before any work is done or matplotlib is imported."""

import os
from pathlib import Path

from morl_norms.errors import InputError
from morl_norms.files import PathLike


def picture_format(path: PathLike) -> str:
    kind = Path(path).suffix.lower().lstrip(".") if isinstance(path, str | os.PathLike) else None
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"a plot's file must end in .png, .svg or .pdf, got {str(path)!r}")
    return kind
