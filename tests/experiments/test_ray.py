"""A real Ray cluster of two nodes on this machine."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import llmrec

ray = pytest.importorskip("ray")

#: Each fit leaves its node's id in a folder. The first to find the fuse kills its worker.
SPY = """
    import ray

    @llmrec.register("spy")
    class Spy(llmrec.Defense):
        def edit_data(self, data, context):
            if folder := os.environ.get("SPY_FOLDER"):
                pathlib.Path(folder, ray.get_runtime_context().get_node_id()).touch()
                try:
                    pathlib.Path(folder, "fuse").unlink()
                except FileNotFoundError:
                    return data
                os.kill(os.getpid(), 9)
            return data
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    from ray.cluster_utils import Cluster

    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on the loopback
    monkeypatch.setattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False)
    # Without a cluster file in the home folder, Ray asks the network which cloud it is in.
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    (traces := tmp_path / "traces").mkdir()
    node = {"num_cpus": 1, "object_store_memory": 100 * 2**20, "node_ip_address": "127.0.0.1"}
    node["env_vars"] = {"SPY_FOLDER": str(traces)}
    logs = tempfile.mkdtemp()  # pytest's own folders are too deep for a socket's path
    monkeypatch.setenv("RAY_TMPDIR", logs)
    made = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        made.add_node(**node)
        yield made.address, traces
    finally:
        made.shutdown()
        shutil.rmtree(logs, ignore_errors=True)


@pytest.mark.skipif(os.name != "posix", reason="kills a process")
def test_a_cluster_gives_local_numbers_with_no_shared_file_and_a_killed_worker(
    cluster, grid, shop, numbers, plugin, tmp_path
):
    address, traces = cluster
    log = tmp_path / "log.csv"
    shop.to_frame().write_csv(log)
    grid |= {"data": log, "defenses": ["apr:eps=0.2", "spy"], "plugins": plugin(SPY), "seeds": 4}
    local = llmrec.run(**grid).table

    def take_the_files_away(_):
        for file in (log, grid["plugins"]):
            Path(file).unlink(missing_ok=True)

    (traces / "fuse").touch()
    remote = llmrec.run(**grid | {"workers": None}, ray=address, progress=take_the_files_away).table
    assert_frame_equal(numbers(remote), numbers(local), check_exact=True)
    assert set(remote["status"]) == {"ok"}
    assert not (traces / "fuse").exists()
    assert len(list(traces.iterdir())) == 2
