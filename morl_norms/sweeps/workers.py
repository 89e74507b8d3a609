"""Running jobs on this machine's cores, so that a lost worker costs only the jobs that were under way."""

import math
import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config

Job = Callable[[], Any]
Results = Generator[tuple[int, Any]]
"""Each job's number and result, as they come. The result is ``None`` if it kept killing its workers."""

LOST = "its worker was lost on every attempt, perhaps for want of memory"
_ATTEMPTS = 3
_START, _LOADING = 1.3, 0.3
"""About how many seconds it takes to start the workers, and for a process to load the kernels."""


def _end_with(parent: int) -> None:
    """Have this worker end once its parent is gone. A parent that is killed cannot see to that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _numbered(number: int, job: Job) -> tuple[int, Any]:
    return number, job()


def completed(jobs: Sequence[Job], at_once: int | None) -> Results:
    return _on_workers(jobs, range(len(jobs)), at_once)


def completed_here_first(jobs: Sequence[Job]) -> Results:
    """For jobs that are probably short. This process runs them while workers would not repay their start."""
    done, seconds, cores = 0, 0.0, cpu_count()
    # The first job also loads the kernels, so only a slow one says much about the rest.
    while (left := len(jobs) - done) and seconds * (left - math.ceil(left / cores)) < _START:
        begun = time.perf_counter()
        result = jobs[done]()
        seconds = time.perf_counter() - begun - (0 if done else _LOADING)
        yield done, result
        done += 1
    yield from _on_workers(jobs, range(done, len(jobs)), None)


def _on_workers(jobs: Sequence[Job], waiting: range, at_once: int | None) -> Results:
    groups = [(list(waiting), 1)] if waiting else []
    while groups:
        numbers, attempt = groups.pop()
        left = dict.fromkeys(numbers)
        with parallel_config("loky", initializer=_end_with, initargs=(os.getpid(),)):
            pool = Parallel(at_once or -1, return_as="generator_unordered", batch_size=1)
        results = pool(delayed(_numbered)(number, jobs[number]) for number in numbers)
        try:
            for number, result in results:
                del left[number]
                yield number, result
        except BrokenExecutor:
            # Nothing says which job was to blame, if any, so those that are left go on in halves.
            rest = list(left)
            if len(rest) > 1:
                groups += [(rest[len(rest) // 2 :], 1), (rest[: len(rest) // 2], 1)]
            elif rest and attempt < _ATTEMPTS:
                groups.append((rest, attempt + 1))
            elif rest:
                yield rest[0], None
        finally:
            with warnings.catch_warnings(action="ignore"):  # that unfinished jobs are cancelled
                results.close()
