"""A real Ray cluster of two nodes on this machine."""

import shutil
import tempfile

import pytest


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    ray = pytest.importorskip("ray")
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
