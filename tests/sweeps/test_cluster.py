import socket

import pytest

pytest.importorskip("distributed")

import morl_norms
from analysis.sweep_cluster import demonstrate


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
