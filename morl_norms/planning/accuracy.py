"""The tolerances. Each is relative to the *size* of a value: the sum of its terms' absolute values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.result import diagnosis

TIE = 1e-11
"""Values this close are equal."""
SAME = 1e-9
"""Figures that come from different solves, or from a linear program, are equal if they are this close."""

DRIFT = 1e-7
"""Ties may add up to this share of a count over an episode; beyond it, they cannot be trusted as ties."""

CLEARLY = 1e-6
"""A difference of this share is no rounding error, however the doubtful comparisons would fall."""

ROUGH = 1e-3
"""Enough for a scale, or to choose between two ways of working."""

SINGLE = 1e-6
"""Numbers that users give may have been through single precision, and be off by this much."""
LINEAR_PROGRAM = 1e-7
"""HiGHS keeps a constraint to within this, whatever its size."""
NEGLIGIBLE = 1e-12
"""A chance, or a share of the largest reward, that changes no figure."""
NO_SHARE = 1e-20
"""No weights that floating point can compare make this share of a policy's violations matter."""

SETTLED = 1e-15
"""Iteration stops when no value moves by more than this."""
NOISE = 4 * SETTLED
"""Rounding alone can keep values moving by this much, and by more in a choice with many outcomes."""
FEW_ROUNDINGS, MANY_ROUNDINGS = 10 * SETTLED, 100 * SETTLED
"""What rounding can add to a short sum, and to one whose terms were themselves worked out."""
ROUNDING = float(np.finfo(np.float64).eps)
UNDERFLOW = 1e-290
"""Below this, floating point keeps no relative accuracy."""


class Undecided(ArithmeticError):
    """Floating point cannot reach the accuracy that an answer needs, or a search has found nothing."""

    def __init__(self, code: str, **facts: Any) -> None:
        super().__init__(code)
        self.diagnosis = diagnosis(code, **facts)


def difference(
    value: NDArray[np.float64], other: NDArray[np.float64], size: NDArray[np.float64]
) -> NDArray[np.float64]:
    """``value - other``, with ties made exactly zero."""
    gap = value - other
    gap[np.abs(gap) <= TIE * size + UNDERFLOW] = 0.0
    return gap


def rounded_up(count: float) -> float:
    """To three digits, unless that would take it further down than a tie."""
    nearest = float(f"{count:.3g}")
    if nearest >= count * (1 - TIE / 2):
        return nearest
    return float(f"{nearest + 10.0 ** (math.floor(math.log10(count)) - 2):.3g}")
