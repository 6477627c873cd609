import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import llmrec
from llmrec.errors import OutputError
from llmrec.experiments.outcome import Outcome
from llmrec.experiments.store import Store


def alter(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def test_a_store_of_format_1_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("store-format-1.sqlite"), tmp_path / "store.sqlite")
    results = llmrec.open_results(tmp_path)
    assert results.table["status"].to_list() == ["ok", "skipped"] * 2
    assert results.table["fakes"][2] == 4
    assert results.verdicts[0].threat == "bandwagon:size=0.1"
    with closing(Store(tmp_path / "store.sqlite")) as store:
        assert sum("lists" in store.job(key).arrays for key in store.jobs()) == 3


def test_a_later_format_or_another_file_is_refused_untouched(tmp_path):
    path = tmp_path / "store.sqlite"
    Store(path).close()
    alter(path, "PRAGMA user_version = 2")
    with pytest.raises(OutputError, match="later llmrec"):
        Store(path)
    path.write_text("not a database, but long enough to be taken for one" * 9)
    with pytest.raises(OutputError, match="damaged"):
        Store(path)
    assert path.read_text().startswith("not a database")


def test_a_damaged_result_is_dropped_and_not_used(tmp_path):
    with closing(Store(tmp_path / "s")) as store:
        store.save_job("k", Outcome({"ndcg": np.float32(0.5)}, {"lists": np.arange(3)}))
        assert store.job("k").record == {"ndcg": 0.5}
        alter(tmp_path / "s", "UPDATE jobs SET record = replace(record, '5', '9')")
        with pytest.raises(OutputError, match="recompute"):
            store.job("k")
        assert not store.jobs()


def test_a_failure_never_replaces_a_finished_cell():
    with closing(Store(None)) as store:
        for status in ("failed", "ok", "failed"):
            store.save_cell("k", {"status": status})
        assert store.cells(["k", "other"]) == {"k": {"status": "ok", "traceback": ""}}


@pytest.mark.parametrize("change", ["replace(row, '0.', '9.')", "substr(row, 1, 40)", "x'ff00'"])
def test_a_damaged_cell_is_never_reported_and_a_rerun_mends_it(shop, tmp_path, change):
    grid = {"data": shop, "models": "popularity", "seeds": 2, "workers": 1, "out": tmp_path}
    whole = llmrec.run(**grid).table
    alter(tmp_path / "store.sqlite", f"UPDATE cells SET row = {change} WHERE rowid = 1")
    with pytest.raises(OutputError, match="damaged"):
        llmrec.open_results(tmp_path)
    assert llmrec.run(**grid).table.equals(whole)


def test_damaged_labels_are_not_reported(shop, tmp_path):
    llmrec.run(data=shop, models="popularity", seeds=1, workers=1, out=tmp_path)
    alter(tmp_path / "store.sqlite", "UPDATE grids SET grid = replace(grid, 'none', 'nine')")
    with pytest.raises(OutputError, match="damaged"):
        llmrec.open_results(tmp_path)
