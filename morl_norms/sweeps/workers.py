"""Running jobs through joblib, so that a lost worker costs only the jobs that were under way."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib import Parallel, delayed, parallel_config

from morl_norms.errors import InputError

_ATTEMPTS = 3
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


@contextmanager
def _backend(cluster: Any) -> Iterator[tuple[type[BaseException], ...]]:
    """Choose joblib's backend, and yield the errors by which it reports a lost worker."""
    if cluster is None:
        with parallel_config("loky"):
            yield (BrokenExecutor,)
        return
    try:
        from distributed import Client, KilledWorker
    except ModuleNotFoundError:
        raise InputError("a cluster needs the extra 'cluster': pip install '.[cluster]'") from None
    with ExitStack() as stack:
        client = cluster
        if not isinstance(cluster, Client):
            # Given no address, a client would start a cluster of its own.
            if not isinstance(cluster, str) or not cluster.strip():
                raise InputError(f"cluster must be a scheduler's address or a Dask Client, got {cluster!r}")
            try:
                client = stack.enter_context(Client(cluster.strip(), timeout=_CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach a Dask scheduler at {cluster!r}: {error}") from None
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            with parallel_config("dask", client=client):
                yield KilledWorker, CancelledError
        except OSError as error:
            raise InputError(f"the Dask cluster has no workers, or was lost: {error}") from None


def _numbered(number: int, function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[int, Any]:
    return number, function(*arguments)


def completed(
    function: Callable[..., Any], calls: Sequence[Sequence[Any]], jobs: int | None, cluster: Any
) -> Generator[tuple[int, Any], None, None]:
    """Each call's number and result, as they come. The result is ``None`` if it kept killing its workers."""
    with _backend(cluster) as lost:
        groups = [(list(range(len(calls))), 1)]
        while groups:
            numbers, attempt = groups.pop()
            left = dict.fromkeys(numbers)
            pool = Parallel(jobs or -1, return_as="generator_unordered", batch_size=1)
            results = pool(delayed(_numbered)(number, function, calls[number]) for number in numbers)
            try:
                for number, result in results:
                    del left[number]
                    yield number, result
            except lost:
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
