"""Work on several cores, where that pays. The kernels release Python's lock."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from morl_norms.planning.model import Model

ROOM = 8_000_000
"""How many outcomes' worth of solutions may be in memory at once, unless one alone is more."""
_WORTH_A_THREAD = 20_000
_WORTH_HALVING = 200_000


def parallel_map[Item, Answer](
    model: Model, job: Callable[[Item], Answer], items: Sequence[Item]
) -> Iterator[Answer]:
    """Like ``map``. It works one batch ahead at most, so a caller that stops early wastes little."""
    outcomes = len(model.successor)
    threads = min(os.cpu_count() or 1, len(items), outcomes // _WORTH_A_THREAD, ROOM // outcomes)
    if threads < 2:
        yield from map(job, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        for low in range(0, len(items), threads):
            yield from pool.map(job, items[low : low + threads])


def in_halves[Answer](job: Callable[..., Answer], rows: int, cost: int, *vectors: np.ndarray) -> list[Answer]:
    """Sweep on two cores: ``job(low, high, *vectors)`` updates the entries ``low:high``.

    Each half sees the other's entries as they were, and overlaps it so that stale ones are far from its own.
    The cut does not depend on the machine, so no result does. A row has the ``cost`` of that many cheap ones.
    """
    if rows * cost < _WORTH_HALVING:
        return [job(0, rows, *vectors)]
    middle, overlap, copies = rows // 2, rows // 40, [vector.copy() for vector in vectors]
    upper = _helpers(os.getpid()).submit(job, middle - overlap, rows, *copies)
    answers = [job(0, middle + overlap, *vectors), upper.result()]
    for vector, copy in zip(vectors, copies, strict=True):
        vector[middle:rows] = copy[middle:rows]
    return answers


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a fork inherits no threads."""
    return ThreadPoolExecutor()
