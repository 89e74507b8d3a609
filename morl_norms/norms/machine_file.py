"""The reward-machine text format of Toro Icarte et al., read by a parser and never evaluated.

The first line is the initial state, the second the list of terminal states, and each other line an edge:
``(0,1,'f&!n',ConstantRewardFunction(0))``. ``#`` begins a comment.
"""

import re
from pathlib import Path

from morl_norms import checks
from morl_norms.errors import InputError
from morl_norms.files import PathLike, read_within
from morl_norms.norms.formula import Formula
from morl_norms.norms.parsing import parse_condition
from morl_norms.norms.recursion import working_on

_STATE = r"-?[0-9]{1,18}"
_INITIAL = re.compile(_STATE)
_TERMINAL = re.compile(rf"\[\s*(?:{_STATE}\s*(?:,\s*{_STATE}\s*)*(?:,\s*)?)?\]")
_EDGE = re.compile(
    rf"""\(\s*({_STATE})\s*,\s*({_STATE})\s*,\s*('[^']*'|"[^"]*")\s*,"""
    r"\s*(?:ConstantRewardFunction\s*\(([^()]*)\)\s*|([^()\s]+)\s*)\)\s*,?"
)
_COMPUTED = re.compile(r"""['"]\s*,\s*(Reward\w+)\s*\(""")


def read_machine(
    path: PathLike,
) -> tuple[int, list[int], list[tuple[int, int, Formula, float]]]:
    """The file's initial state, terminal states and edges."""
    text = read_within(Path(path), "machine file")
    stripped = (line.partition("#")[0].strip() for line in text.split("\n"))
    lines = [(number, line) for number, line in enumerate(stripped, 1) if line]
    if len(lines) < 3:
        raise InputError(
            "expected a line with the initial state, one with the terminal states, and then edges"
        )
    initial = _matched(_INITIAL, *lines[0], "the initial state, such as 0")
    terminal = _matched(_TERMINAL, *lines[1], "the list of terminal states, such as [2] or []")
    edges = [_edge(*line) for line in lines[2:]]
    return int(initial[0]), [int(state) for state in re.findall(_STATE, terminal[0])], edges


def _matched(pattern: re.Pattern[str], number: int, line: str, expected: str) -> re.Match[str]:
    if not (match := pattern.fullmatch(line)):
        raise InputError(f"line {number}: expected {expected}, got {line[:120]!r}")
    return match


def _edge(number: int, line: str) -> tuple[int, int, Formula, float]:
    if (computed := _COMPUTED.search(line)) and not _EDGE.fullmatch(line):
        raise InputError(
            f"line {number}: {computed[1]}(…) is not supported, since it works its reward out of the "
            "environment's info; only ConstantRewardFunction(…) is. Put that reward in the environment, or "
            'make it a norm with cost = "info.NAME"'
        )
    match = _matched(_EDGE, number, line, "an edge such as (0,1,'a&!b',ConstantRewardFunction(-1))")
    amount = match[4] or match[5] or ""
    with working_on(f"line {number}"):
        try:
            reward = checks.real("a reward", float(amount))
        except ValueError:
            raise InputError(f"a reward must be a finite number, got {amount!r}") from None
        return int(match[1]), int(match[2]), parse_condition(match[3][1:-1]), reward
