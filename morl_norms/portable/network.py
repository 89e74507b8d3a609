"""A deep policy's network, from a row of numbers to its outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

LARGEST_INPUT = 20


def encoded(rows: Any, centre: Any, scale: Any, entry: Any, value: Any) -> Any:
    """The inputs for one row or many. The scaled numbers come last, so a mask is at the very end."""
    scaled = ((rows - centre) * scale).clip(-LARGEST_INPUT, LARGEST_INPUT)
    return np.concatenate([rows[..., entry] == value, scaled], axis=-1, dtype=np.float32)


def scores(layers: Sequence[tuple[Any, Any]], signal: Any) -> Any:
    """Each layer has a matrix and a bias, and there are rectifiers between them."""
    for number, (matrix, bias) in enumerate(layers):
        signal = matrix @ (np.maximum(signal, 0) if number else signal) + bias
    return signal
