"""The file of weights: the JSON that ``weights --json`` prints, of which only ``weights`` is read."""

import json
import os
from pathlib import Path
from typing import Any

from morl_norms.errors import InputError, located
from morl_norms.files import PathLike, read_within, replacing
from morl_norms.result import Result


def write_weights(result: Result, path: PathLike) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n", encoding="utf-8")


def read_weights(given: Any) -> Any:
    """The weights in a file. Anything but a path is returned as it is."""
    if not isinstance(given, str | os.PathLike):
        return given
    with located(os.fspath(given)):
        try:
            saved = json.loads(
                read_within(Path(given).expanduser(), "file of weights"), object_pairs_hook=_once_each
            )
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"not the JSON that `weights --out` writes: {error}") from None
        if not isinstance(saved, dict) or not isinstance(saved.get("weights"), dict):
            raise InputError('it has no "weights" by name; those are null where none were found')
        return saved["weights"]


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if len(set(names)) < len(names):
        raise InputError(f"it has {max(names, key=names.count)!r} twice")
    return dict(pairs)
