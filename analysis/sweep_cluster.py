"""A sweep on a local Dask cluster of two worker processes, one of which is killed in the middle of a run.

The table must equal the one made in this process, byte for byte. Needs the extra ``cluster``.
"""

import argparse
import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Client, LocalCluster

import morl_norms
from morl_norms.progress import listening


@contextmanager
def workers(address: str, count: int) -> Iterator[None]:
    """Workers that are started again when they die.

    Dask's own nannies do that too, but one whose worker dies as it starts can never be closed.
    """
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
    worker += ["--no-nanny", "--no-dashboard", "--nthreads", "1"]
    again = ["sh", "-c", 'while kill -0 $PPID; do "$@"; done', "sh", *worker]
    loops = [subprocess.Popen(again, stderr=subprocess.DEVNULL, start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            os.killpg(loop.pid, signal.SIGKILL)
            loop.wait()


@contextmanager
def local(count: int) -> Iterator[Client]:
    """A cluster on this machine, and a client that is not Dask's default one."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    # Even without a dashboard a scheduler serves its status, by default on a port that may be taken.
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
        workers(cluster.scheduler_address, count),
    ):
        if count:
            client.wait_for_workers(count, timeout=120)
        yield client


def demonstrate(folder: Path, seeds: int, steps: int) -> dict[str, int]:
    problem = morl_norms.load("pacifist-risky")
    settings = {"seeds": seeds, "orders": "all", "steps": steps}
    morl_norms.sweep(problem, jobs=1, out=folder / "here.csv", **settings)
    with local(2) as client:
        pids, killed = client.run(os.getpid), []

        def kill_a_worker(stage: str, done: float, total: float | None) -> None:
            if stage == "Sweeping" and done and not killed:
                for address in [address for address, tasks in client.processing().items() if tasks][:1]:
                    os.kill(pids[address], signal.SIGKILL)
                    killed.append(pids[address])

        with listening(kill_a_worker):
            table = morl_norms.sweep(
                problem, cluster=client.cluster.scheduler_address, out=folder / "there.csv", **settings
            )
        left = set(client.run(os.getpid).values()) & set(pids.values())
    same = (folder / "here.csv").read_bytes() == (folder / "there.csv").read_bytes()
    again = morl_norms.sweep(problem, out=folder / "there.csv", **settings)
    return {
        "runs": table.runs,
        "failed": table.failed,
        "workers left": len(left),
        "same CSV": same,
        "reused on restart": again.reused,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds, steps = (4, 5000) if parser.parse_args().quick else (20, 100_000)
    with tempfile.TemporaryDirectory() as folder:
        found = demonstrate(Path(folder), seeds, steps)
    print("\n".join(f"{name}: {value}" for name, value in found.items()))
    survived = found["workers left"] == 1 and found["reused on restart"] == found["runs"]
    sys.exit(0 if found["same CSV"] and survived else 1)


if __name__ == "__main__":
    main()
