"""Running jobs on a Dask cluster. joblib's backend for it would never report a job that kills its worker."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any

from morl_norms.errors import InputError
from morl_norms.sweeps.workers import Job, Results

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


@contextmanager
def _connected(cluster: Any) -> Iterator[Any]:
    try:
        from distributed import Client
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
            yield client
        except (OSError, CancelledError) as error:
            raise InputError(f"the Dask cluster has no workers, or was lost: {error}") from None


def _attempted(client: Any, jobs: Iterable[tuple[int, Job]], at_once: int | None) -> Results:
    from distributed import KilledWorker

    executor, waiting = client.get_executor(pure=False), iter(jobs)
    running: dict[Future[Any], int] = {}
    try:
        while True:
            if client.status != "running":
                raise ConnectionError("its scheduler does not answer")
            # Dask itself would wait for ever once the last worker has died.
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            # With a backlog no worker is idle between jobs, and an adaptive cluster grows.
            most = at_once or 2 * sum(client.nthreads().values()) + 1
            for number, job in islice(waiting, max(most - len(running), 0)):
                running[executor.submit(job)] = number
            if not running:
                return
            for done in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                yield running.pop(done), None if isinstance(done.exception(), KilledWorker) else done.result()
    finally:
        if client.status == "running":
            executor.shutdown(wait=False)


def completed(jobs: Sequence[Job], at_once: int | None, cluster: Any) -> Results:
    with _connected(cluster) as client:
        suspects = []
        with closing(_attempted(client, enumerate(jobs), at_once)) as results:
            for number, result in results:
                if result is None:
                    suspects.append((number, jobs[number]))
                else:
                    yield number, result
        # Dask blames all the jobs that a dead worker held, so each gets another chance alone.
        yield from _attempted(client, suspects, 1)
