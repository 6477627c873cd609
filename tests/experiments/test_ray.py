import os
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import llmrec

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
