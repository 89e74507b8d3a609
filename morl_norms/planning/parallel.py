"""Independent solves of one model, on all cores where that pays. The kernels release Python's lock."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from morl_norms.planning.model import Model

Item = TypeVar("Item")
Answer = TypeVar("Answer")

ROOM = 8_000_000
"""How many outcomes' worth of solutions may be in memory at once, unless one alone is more."""
_WORTH_A_THREAD = 20_000


def spread(model: Model, job: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
    """Like ``map``. It works one batch ahead at most, so a caller that stops early wastes little."""
    outcomes = len(model.successor)
    threads = min(os.cpu_count() or 1, len(items), outcomes // _WORTH_A_THREAD, ROOM // outcomes)
    if threads < 2:
        yield from map(job, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        for low in range(0, len(items), threads):
            yield from pool.map(job, items[low : low + threads])
