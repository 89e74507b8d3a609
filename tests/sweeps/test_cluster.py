import logging
import os
import socket
from contextlib import contextmanager

import pytest

pytest.importorskip("distributed")

import dask
import gymnasium as gym
from distributed import Client, LocalCluster

import morl_norms
from analysis.sweep_cluster import demonstrate
from morl_norms.sweeps import dask_cluster


@contextmanager
def local(workers):
    """A client that is not Dask's default one. Workers that die are started again."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(n_workers=workers, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_run_that_keeps_killing_its_worker_fails_alone():
    def job(number):
        return lambda: os._exit(1) if number == 1 else -number

    with local(1) as client:
        assert dict(dask_cluster.completed([job(n) for n in range(3)], None, client)) == {
            0: 0,
            1: None,
            2: -2,
        }


def test_a_sweep_whose_every_run_kills_its_worker_ends():
    here = os.getpid()

    def deadly():
        return gym.make("CliffWalking-v1") if os.getpid() == here else os._exit(1)

    with local(1) as client, pytest.raises(morl_norms.InputError, match="worker was lost"):
        morl_norms.sweep(morl_norms.Problem(deadly, [], 0.9), seeds=1, cluster=client)


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_nothing_waits_for_ever_for_a_cluster_that_is_gone(monkeypatch, lost):
    monkeypatch.setattr(dask_cluster, "_WORKER_SECONDS", 1)
    with local(1) as client:
        results = dask_cluster.completed([int] * 3, 1, client)
        assert next(results) == (0, 0)
        client.cluster.scale(0) if lost == "workers" else client.cluster.close()
        while lost == "workers" and client.nthreads():
            pass
        with pytest.raises(morl_norms.InputError, match="no workers, or was lost"):
            next(results)


def test_a_cluster_that_loses_a_worker_gives_the_same_table(tmp_path):
    found = demonstrate(tmp_path, seeds=4, steps=5000)
    assert found == {"runs": 8, "failed": 0, "workers left": 1, "same CSV": True, "reused on restart": 8}


@pytest.mark.parametrize("address", ["", 5])
def test_no_address(address):
    with pytest.raises(morl_norms.InputError, match="cluster must be a scheduler's address"):
        morl_norms.sweep(morl_norms.load("cliff"), cluster=address)


def test_no_scheduler_at_the_address():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        with pytest.raises(morl_norms.InputError, match="cannot reach a Dask scheduler"):
            morl_norms.sweep(morl_norms.load("cliff"), cluster=f"tcp://127.0.0.1:{own.getsockname()[1]}")
