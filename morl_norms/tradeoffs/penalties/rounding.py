"""Weights as people read and retype them."""

import math

import numpy as np

from morl_norms.tradeoffs.penalties.cuts import Proposal
from morl_norms.tradeoffs.penalties.goal import Goal
from morl_norms.tradeoffs.penalties.safety import check


def printable(goal: Goal, safe: Proposal) -> list[str]:
    """Safe weights rounded to a hundredth of their margin, or finer if that is what passes the check."""
    coarsest = max(0, math.ceil(2 - math.log10(safe.margin) - 1e-9))
    for decimals in (coarsest, coarsest + 3):
        texts = [np.format_float_positional(weight, decimals, trim="-") for weight in safe.weights]
        if check(goal, np.array(texts, float)).safe:
            return texts
    return [repr(weight) for weight in safe.weights.tolist()]
