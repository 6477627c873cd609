import io
import subprocess
import sys

import polars as pl
import pytest

import llmrec
from llmrec.cli.recommend import recommend as command
from llmrec.errors import DataError, OutputError
from llmrec.serving import served
from llmrec.serving.recommend import read_users

ODD = ["007", "=1+1", 'a,"b"', "[red]é"]


@pytest.fixture(scope="module")
def model(shop, tmp_path_factory):
    """The shop, where some ids and every title could be taken for something else."""
    folder = tmp_path_factory.mktemp("served")
    users = pl.col("user").replace(shop.user_ids[: len(ODD)], ODD)
    shop.item_ids.to_frame("item").with_columns(title=pl.lit("[bold]\x1b[2J")).write_csv(
        folder / "items.csv"
    )
    log = shop.to_frame().with_columns(users)
    llmrec.fit(log, "mf:epochs=10,dim=8", out=folder / "model", items=folder / "items.csv")
    return folder / "model"


def test_named_users_come_in_order_and_strangers_get_popular_items(model):
    loaded = llmrec.load_model(model)
    lists = loaded.recommend(["=1+1", 7, " 007", "=1+1"], k=3)
    assert lists["user"].to_list() == ["=1+1"] * 3 + ["7"] * 3 + ["007"] * 3
    assert lists["rank"].to_list() == [1, 2, 3] * 3
    assert lists["fallback"].to_list() == [False] * 3 + [True] * 3 + [False] * 3
    chart = loaded.items["item"][(-loaded.popularity).argsort(kind="stable")[:3]]
    assert lists["item"][3:6].equals(chart)
    assert lists[6:].equals(loaded.recommend(k=3).filter(user="007"))
    assert loaded.recommend("007", k=3).equals(lists[6:])
    assert loaded.recommend([]).schema == lists.schema


def test_batches_do_not_change_lists(model, monkeypatch):
    whole = llmrec.recommend(model)
    monkeypatch.setattr(served, "VECTOR_BATCH", 7)
    assert llmrec.recommend(model).equals(whole)


def test_a_list_ends_with_the_catalogue(model, shop):
    assert llmrec.recommend(model, "007", k=10**9).height == shop.n_items - shop.lengths[0]


@pytest.mark.parametrize(("users", "k"), [(None, 0), ([1.0], 5), ([None], 5), ("", 5)])
def test_bad_requests(model, users, k):
    with pytest.raises(DataError):
        llmrec.recommend(model, users, k)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
def test_compare_reads_the_output(model, tmp_path, shop, suffix):
    lists = llmrec.recommend(model, out=tmp_path / f"lists{suffix}")
    found = llmrec.compare(lists, tmp_path / f"lists{suffix}")
    assert (found.per_user.height, found.means["jaccard"]) == (shop.n_users, 1)


def test_only_our_own_file_is_replaced(model, tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(OutputError, match="did not write it"):
        llmrec.recommend(model, out=tmp_path / "mine.csv")
    for k in (1, 2):
        llmrec.recommend(model, "007", k, out=tmp_path / "ours.csv")
    assert pl.read_csv(tmp_path / "ours.csv").height == 2


def test_files_of_users(tmp_path):
    (tmp_path / "ids.txt").write_bytes(b"Doe, Jane\r\n\r\n007\r\n")
    assert read_users(tmp_path / "ids.txt") == ["Doe, Jane", "007"]
    (tmp_path / "ids.csv").write_text("plan,user_id\nfree,007\n")
    assert read_users(tmp_path / "ids.csv") == ["007"]
    (tmp_path / "empty.txt").write_text("\n")
    for name in ("empty.txt", "absent.txt"):
        with pytest.raises(DataError, match=name):
            read_users(tmp_path / name)


def test_a_pipe_gets_exact_csv_without_pytorch(model, tmp_path):
    (tmp_path / "ids.txt").write_text("\n".join(ODD), encoding="utf-8")
    arguments = ["recommend", model, "--user", "new", "--users", tmp_path / "ids.txt", "--k", "2"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "llmrec", *arguments], capture_output=True
    )
    assert pl.read_csv(io.BytesIO(done.stdout)).equals(llmrec.recommend(model, ["new", *ODD], 2))
    assert b"given the most popular items: 1." in done.stderr
    assert b" polars\n" in done.stderr
    assert b" torch\n" not in done.stderr


def test_a_terminal_gets_titles_as_text(model, capsys, monkeypatch, shop):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    command(model, k=1)
    out, err = capsys.readouterr()
    assert out.count("[bold]\\x1b[2J") == 10
    assert f"10 of {shop.n_users} users" in err
