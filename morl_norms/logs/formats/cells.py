"""The values that the cells of a CSV file spell."""

import ast
import json
import math
import re
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from morl_norms.logs.columns import Cells
from morl_norms.logs.grouping import among, numbered

_WORDS = {"": None, "none": None, "null": None, "nan": math.nan, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(\d{1,18}(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_WHOLE, _REAL = re.compile(r"[-+0-9]*"), re.compile(r"[-+0-9.eE]*")
# A spreadsheet's minus 100 is (100.00), which Python would read as plus 100, and (1,000.00) as a pair.
_ACCOUNTING = re.compile(r"-?\(\s*([^,\s]*|\d{1,3}([, ]\d{3})+\.\d+)\s*\)(?<!\(\))")
# What Python and NumPy print around a value: frozenset({'a'}), np.int64(3), array([1.], dtype=float32).
_WRAPPING = re.compile(
    r"""('[^']*'|"[^"]*")|\b(?:frozenset|set|array|np\.\w+)(?=\()|, dtype=\w+|\bnp\.(True|False)_"""
)


@dataclass(frozen=True)
class Written(Cells):
    """Values that keep their spelling, since as names of episodes 1.1 and 1.10 differ."""

    texts: Sequence[str]
    """For each row."""


def column_of(texts: Sequence[str], names: Collection[str]) -> Written:
    """``names`` are the problem's atoms and actions, so that one called "none" is not read as nothing."""
    distinct, index = numbered(texts)
    cells = _numbers(distinct) or Cells.of(
        [
            text if text.lower() in _WORDS and text in names else _value(text)
            for text in map(str.strip, distinct)
        ]
    )
    return Written(cells.values, cells.index[index], texts)


def _numbers(texts: list[str]) -> Cells | None:
    """A column of plain numbers, all at once."""
    together, filled = "".join(texts), np.ones(len(texts), bool)
    if "" in texts:
        filled[texts.index("")] = False
    if _REAL.fullmatch(together):
        kind = int if _WHOLE.fullmatch(together) else float
        with suppress(ValueError, OverflowError):
            return Cells(np.fromiter(map(kind, filter(None, texts)), kind), among(filled))
    return None


@lru_cache(maxsize=256)
def _value(text: str) -> Any:
    """What a cell spells as JSON or as Python prints it, and otherwise its text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if not text.endswith(("]", ")", "}")) or _ACCOUNTING.fullmatch(text):
        return text
    bare = _WRAPPING.sub(lambda match: match[1] or match[2] or "", text)
    if not re.search(r"[,'\"]", bare):  # NumPy puts only blanks between numbers
        bare = re.sub(r"(?<=[\w.\]])\s+(?=[-\w.\[])", ",", bare)
    for parse, source in ((json.loads, text), (ast.literal_eval, bare)):
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse(source)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
    return text
