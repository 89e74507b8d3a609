"""Finished runs: a small JSON file each, named by a digest of the problem and the run's settings."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from morl_norms.files import replacing

Rows = list[dict[str, Any]]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Store:
    folder: Path
    common: str
    """What all runs share: the problem's fingerprint, and the learner's settings."""

    def _key(self, run: object) -> str:
        return _digest(f"{self.common} {run!r}")

    def find(self, run: object) -> Rows | None:
        """A run that is missing or damaged is made again."""
        key = self._key(run)
        try:
            kept = json.loads((self.folder / f"{key}.json").read_bytes())
            return kept["rows"] if kept["check"] == _digest(key + json.dumps(kept["rows"])) else None
        except OSError, ValueError, LookupError, TypeError, RecursionError:
            return None

    def keep(self, run: object, rows: Rows) -> None:
        key = self._key(run)
        with replacing(self.folder / f"{key}.json") as draft:
            draft.write_text(json.dumps({"check": _digest(key + json.dumps(rows)), "rows": rows}), "utf-8")
