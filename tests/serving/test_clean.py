import json

import polars as pl
import pytest

import llmrec
from llmrec.errors import DataError, MethodError, OutputError

LINES = [
    "Customer;Product;Stars;Review",
    "007;a;5;=1+1",
    "bot;a;5.0;x",
    '007;b;1;"one; two"',
    "bot;b;5;x",
    "ann;a;2;é",
    "bot;c;4;x",
    "bot;d;1;x",
]
HEAVY = "heavy-users:most=2"


@pytest.fixture
def log(tmp_path, plugin):
    (tmp_path / "log.csv").write_text("\n".join([*LINES, ""]), encoding="utf-8")
    return tmp_path / "log.csv"


def test_rows_are_intact_and_each_removal_is_explained(log, tmp_path):
    made = llmrec.clean(log, f"{HEAVY}+ones", out=tmp_path / "clean.csv")
    lines = (tmp_path / "clean.csv").read_text(encoding="utf-8").splitlines()
    assert lines == [LINES[0], LINES[1], LINES[5]]
    changes = pl.read_csv(tmp_path / "clean.changes.csv", schema=made.changes.schema)
    assert changes.equals(made.changes)
    assert changes.select("line", "user", "item", "removed_by", "score").rows() == [
        (3, "bot", "a", "heavy-users", 2),
        (4, "007", "b", "ones", None),
        (5, "bot", "b", "heavy-users", 2),
        (7, "bot", "c", "heavy-users", 2),
        (8, "bot", "d", "heavy-users", 2),
    ]
    assert made.rows["Review"].to_list() == ["=1+1", "é"]
    assert (made.counts["kept"], made.counts["removed"], made.counts["users_removed"]) == (2, 5, 1)


def test_filtered_rows_are_kept_unless_their_user_goes(log):
    made = llmrec.clean(log, HEAVY, min_rating=4)
    assert made.rows["Customer"].to_list() == ["007", "007", "ann"]
    assert (made.counts["removed"], made.counts["unexamined"]) == (4, 2)
    with pytest.raises(DataError, match="would be lost"):
        llmrec.clean(llmrec.load(log, min_rating=4), HEAVY)


def test_unreadable_rows_are_listed(log):
    log.write_text("\n".join([*LINES, "ann;c;many;x", ""]), encoding="utf-8")
    made = llmrec.clean(log, HEAVY, bad_rows="skip")
    last = made.changes.row(-1, named=True)
    assert (last["line"], last["removed_by"]) == (9, "--bad-rows skip")
    assert "many" in last["reason"]
    assert made.counts["read"] == made.rows.height + made.changes.height == 8


def test_ratings_are_corrected_and_listed(log):
    made = llmrec.clean(log, "capped")
    assert (made.counts["kept"], made.counts["corrected"], made.counts["unapplied"]) == (7, 3, 0)
    assert made.changes.select("corrected_by", "corrected_to").unique().rows() == [("capped", 4)]
    assert made.changes["rating"].min() > 4


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_a_corrected_file_differs_only_in_its_ratings(name, shop, tmp_path):
    frame = shop.to_frame().with_columns(pl.col("rating") / 2, note=pl.lit("007"))
    path, out = tmp_path / name, tmp_path / f"clean-{name}"
    if name.endswith("csv"):
        frame.write_csv(path, separator=";", decimal_comma=True)
    else:
        (frame.write_ndjson if "json" in name else frame.write_parquet)(path)
    changes = llmrec.clean(path, "nn-fuzzy", out=out).changes
    before, after = (llmrec.load(each).to_frame() for each in (path, out))
    assert after.drop("rating").equals(before.drop("rating"))
    changed = after.filter(after["rating"] != before["rating"]).select("user", "item", "rating")
    assert changed.rows() == changes.select("user", "item", "corrected_to").rows() != []


def test_a_defence_that_judges_in_training_removes_the_events_that_it_flags(shop):
    made = llmrec.clean(shop, "dcf:drop=0.05", allow=shop.user_ids[:15].to_list())
    assert made.counts["removed"] == pytest.approx(0.045 * len(shop), rel=0.1)
    assert not set(made.changes["user"]) & set(shop.user_ids[:15])
    assert made.changes["score"].min() > 0
    assert made.counts["unexamined"] > 0


def test_a_frame_keeps_its_types(shop, plugin):
    frame = shop.to_frame().with_columns(tags=pl.concat_list("item"))
    made = llmrec.clean(frame, "ones")
    assert made.rows.equals(frame.filter(pl.col("rating") > 1))
    assert llmrec.clean(shop, "ones").changes.height == made.changes.height > 0


def test_a_defence_that_validates_gets_rows_that_it_has_not_seen(shop, plugin):
    made = llmrec.clean(shop, "validating")
    assert made.counts["unexamined"] > 0
    assert made.counts["users_removed"] > 0
    assert made.rows.join(made.changes, on="user").is_empty()


@pytest.mark.parametrize("defense", ["apr", "none", "radaboost+r1"])
def test_a_defence_that_edits_nothing_is_refused(shop, defense):
    with pytest.raises(MethodError, match=r"does not edit data.*These do: .*radaboost"):
        llmrec.clean(shop, defense)


def test_only_our_own_files_are_replaced(log, tmp_path):
    with pytest.raises(OutputError, match="is an input"):
        llmrec.clean(log, HEAVY, out=log)
    for mine, out in ("a.csv", "a.csv"), ("b.changes.csv", "b.csv"):
        (tmp_path / mine).write_text("mine")
        with pytest.raises(OutputError, match="did not write it"):
            llmrec.clean(log, HEAVY, out=tmp_path / out)
        assert (tmp_path / mine).read_text() == "mine"
    assert not (tmp_path / "b.csv").exists()
    for defense in (HEAVY, "ones"):
        llmrec.clean(log, defense, out=tmp_path / "c.parquet")
    assert pl.read_parquet(tmp_path / "c.parquet").height == 5
    assert pl.read_csv(tmp_path / "c.parquet.changes.csv").height == 2
    with pytest.raises(OutputError, match="is an input"):
        llmrec.clean(tmp_path / "c.parquet", HEAVY, out=tmp_path / "c.parquet")


def test_the_default_removes_an_attack(cli, tmp_path):
    attack = llmrec.attack("synthetic", "random:size=0.05", out=tmp_path / "attack")
    counts = json.loads(cli("clean", "attack/interactions.csv", "--out", "x.csv", "--json").stdout)
    kept = pl.read_csv(tmp_path / "x.csv")
    assert kept.height == counts["kept"] == attack.interactions.height - counts["removed"]
    gone = attack.labels.with_columns(gone=~pl.col("user").is_in(kept["user"].implode()))
    assert gone.filter(label=1)["gone"].mean() > 0.5
    assert gone.filter(label=0)["gone"].mean() < 0.1
