import json
import os
import subprocess
import sys
import threading
from dataclasses import replace

import polars as pl
import pytest

import llmrec
from llmrec.data import SideData
from llmrec.errors import IncompatibleError, MethodError


@pytest.fixture
def export(shop, tmp_path):
    """The arguments that read an attacked log, in which the first 20 items have no title."""
    llmrec.attack(shop, "random:size=0.05", out=tmp_path / "attack")
    shop.side.items.select("item", "title")[20:].write_csv(tmp_path / "items.csv")
    return [tmp_path / "attack/interactions.csv", "--items", tmp_path / "items.csv", "--out", "out"]


def test_every_user_is_listed_by_falling_score_and_coverage_is_reported(
    cli, export, server, tmp_path
):
    method = f"semantic:server={server.url},model=m"
    done = cli("detect", *export, "--method", method, "--labels", "attack/labels.csv")
    assert "of events have no item title" in done.stdout
    assert "tokens" in done.stderr
    users = pl.read_csv(tmp_path / "out/users.csv")
    assert users.columns == ["user", "score", "flagged", "campaign", "reason"]
    assert sorted(users["user"]) == sorted(pl.read_csv(tmp_path / "attack/labels.csv")["user"])
    assert users["score"].is_sorted(descending=True, nulls_last=True)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["measures"]["auc"] > 0.8
    assert 0.8 < summary["findings"]["semantic.titled_events"] < 1

    calls = len(server.batches)
    assert (
        json.loads(cli("detect", *export, "--method", method, "--json").stdout)["measures"] is None
    )
    assert len(server.batches) == calls
    assert pl.read_csv(tmp_path / "out/users.csv").equals(users)


@pytest.mark.skipif(os.name != "posix", reason="kills a process")
def test_a_killed_job_repeats_one_batch(cli, export, server, tmp_path):
    arguments = [
        "detect",
        *export,
        "--method",
        f"llm4dec:server={server.url},model=m,concurrency=1",
    ]
    reached, killed = threading.Event(), threading.Event()

    def stall():
        if len(server.batches) == 4:
            reached.set()
            killed.wait(60)

    server.before = stall
    with subprocess.Popen([sys.executable, "-m", "llmrec", *arguments], cwd=tmp_path) as process:
        assert reached.wait(120)
        process.kill()
    killed.set()
    assert cli(*arguments).returncode == 0
    assert len(server.batches) > 8
    assert len(server.texts) - len(set(server.texts)) == len(server.batches[3])


def test_data_without_titles_exits_2_and_says_how_to_give_them(cli, export):
    done = cli("detect", export[0], "--method", "llm4dec", "--out", "out")
    assert done.returncode == 2
    assert "--items FILE" in done.stderr


@pytest.mark.parametrize(("titled", "message"), [(0, "title"), (1, "too few")])
def test_too_few_titles_are_refused(script, shop, titled, message):
    rare = shop.item_ids[int(shop.popularity.argmin())]
    items = shop.side.items.with_columns(
        title=pl.when((pl.col("item") == rare) & bool(titled)).then("title")
    )
    with pytest.raises(IncompatibleError, match=message):
        llmrec.detect(replace(shop, side=SideData(items=items)), "llm4dec")


@pytest.mark.parametrize("method", ["llm4dec:epochs=1", "llm-judge:top=30", "lorec:rounds=2"])
def test_no_user_id_enters_a_prompt(script, shop, method):
    assert llmrec.detect(shop, method).users["score"].n_unique() > 1
    assert len(script.texts) > 30
    assert not pl.Series(script.texts).str.contains_any(shop.user_ids.to_list()).any()


def test_an_id_that_is_a_formula_stays_text(shop, tmp_path):
    log = shop.to_frame().with_columns(user="=" + pl.col("user"))
    found = llmrec.detect(log, "radaboost", out=tmp_path)
    assert pl.read_csv(tmp_path / "users.csv")["user"].str.starts_with("'=").all()
    assert pl.read_parquet(tmp_path / "users.parquet").equals(found.users)
    assert found.users["user"].str.starts_with("=").all()


@pytest.mark.parametrize("method", ["apr", "none", "semantic+radaboost"])
def test_what_is_no_detector_is_refused(shop, method):
    with pytest.raises(MethodError, match=r"These are: .*semantic"):
        llmrec.detect(shop, method)
