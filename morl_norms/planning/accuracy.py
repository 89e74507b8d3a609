"""The tolerances. Each is relative to the *size* of a value: the sum of its terms' absolute values."""

import numpy as np

from morl_norms.planning.model import Floats

TIE = 1e-11
"""Values this close are equal."""
SETTLED = 1e-15
"""Iteration stops when no value moves by more than this."""
ROUNDING = float(np.finfo(np.float64).eps)
UNDERFLOW = 1e-290
"""Below this, floating point keeps no relative accuracy."""


class Undecided(ArithmeticError):
    """Floating point cannot reach the accuracy that an answer needs."""


def difference(value: Floats, other: Floats, size: Floats) -> Floats:
    """``value - other``, with ties made exactly zero."""
    gap = value - other
    gap[np.abs(gap) <= TIE * size + UNDERFLOW] = 0.0
    return gap
