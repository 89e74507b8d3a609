import os
import socket

import pytest

pytest.importorskip("distributed")

import dask
import gymnasium as gym

import morl_norms
from analysis.sweep_cluster import demonstrate, local, workers
from morl_norms.sweeps import dask_cluster


@pytest.fixture
def client():
    with dask.config.set({"distributed.scheduler.allowed-failures": 1}), local(1) as client:
        yield client


def test_a_run_that_keeps_killing_its_worker_fails_alone(client):
    def job(number):
        return lambda: os._exit(1) if number == 1 else -number

    assert dict(dask_cluster.completed([job(n) for n in range(3)], None, client)) == {
        0: 0,
        1: None,
        2: -2,
    }


def test_a_sweep_whose_every_run_kills_its_worker_ends(client):
    here = os.getpid()

    def deadly():
        return gym.make("CliffWalking-v1") if os.getpid() == here else os._exit(1)

    with pytest.raises(morl_norms.InputError, match="worker was lost"):
        morl_norms.sweep(morl_norms.Problem(deadly, [], 0.9), seeds=1, cluster=client)


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_nothing_waits_for_ever_for_a_cluster_that_is_gone(monkeypatch, lost):
    with local(0) as client:
        with workers(client.cluster.scheduler_address, 1):
            results = dask_cluster.completed([int] * 3, 1, client)
            assert next(results) == (0, 0)
            monkeypatch.setattr(dask_cluster, "_WORKER_SECONDS", 1)
            if lost == "scheduler":
                client.cluster.close()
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
