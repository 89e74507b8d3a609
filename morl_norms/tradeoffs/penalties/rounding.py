"""Weights as people read and retype them."""

import math
from collections.abc import Callable

import numpy as np

from morl_norms.planning.accuracy import SAME
from morl_norms.planning.model import Floats
from morl_norms.tradeoffs.penalties.cuts import Proposal


def printable(safe: Proposal, passes: Callable[[Floats], bool]) -> list[str]:
    """Safe weights rounded to a hundredth of their margin, or finer if that is what passes the check."""
    coarsest = max(0, math.ceil(2 - math.log10(safe.margin) - SAME))
    for decimals in (coarsest, coarsest + 3):
        texts = [np.format_float_positional(weight, decimals, trim="-") for weight in safe.weights]
        if passes(np.array(texts, float)):
            return texts
    return [repr(weight) for weight in safe.weights.tolist()]
