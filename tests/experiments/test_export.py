import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import llmrec
from llmrec.errors import OutputError


def rows(frame):
    return set(frame.select("user", "item", pl.col("rating", "time").cast(float)).rows())


def test_the_export_holds_the_real_rows_and_the_truth_about_the_rest(shop, tmp_path):
    made = llmrec.attack(shop, "average:size=0.5", out=tmp_path)
    written = llmrec.load(tmp_path / "interactions.csv").to_frame().with_row_index()
    labels = pl.read_csv(tmp_path / "labels.csv")
    events = written.join(labels, on="user")
    assert (labels.height, labels["label"].sum()) == (450, 150)
    assert rows(events.filter(label=0)) == rows(shop.to_frame())
    assert events.filter(label=1).height == made.planted.height
    assert set(pl.read_csv(tmp_path / "targets.csv")["item"]) <= set(made.planted["item"])
    assert roc_auc_score(events["label"], events["index"]) == pytest.approx(0.5, abs=0.1)


def test_with_a_split_it_is_the_attack_that_run_makes(shop, tmp_path):
    made = llmrec.attack(shop, "random:size=0.1", split="random", seed=2, out=tmp_path)
    cell = llmrec.run(
        data=shop, models="popularity", threats="random:size=0.1", seeds=[2], workers=1
    )
    assert all(item in cell.table["targets"][1] for item in made.targets["item"])
    assert made.planted.height == cell.table["planted"][1]
    held = rows(made.validation) | rows(made.test)
    assert held == rows(shop.to_frame()) - rows(made.interactions)

    llmrec.attack(shop, "random", out=tmp_path)
    assert not (tmp_path / "test.csv").exists()
    (tmp_path / "test.csv").write_text("mine")
    with pytest.raises(OutputError, match="did not write it"):
        llmrec.attack(shop, "random", split="random", out=tmp_path)


def test_renaming_hides_fakes_among_consecutive_ids(shop):
    numbered = shop.events.select(pl.col("user", "item").cast(pl.String))
    made = llmrec.attack(numbered, "random:size=0.5", rename_users=True)
    assert roc_auc_score(made.labels["label"], made.labels["user"].cast(int)) == pytest.approx(
        0.5, abs=0.1
    )
    restored = made.interactions.join(made.renamed, on="user").select("original", "item")
    assert set(restored.rows()) == set(numbered.rows())


def test_an_export_cannot_replace_the_one_that_it_reads(shop, tmp_path):
    llmrec.attack(shop, "random", out=tmp_path)
    with pytest.raises(OutputError, match="is an input"):
        llmrec.attack(tmp_path / "interactions.csv", "misclick", out=tmp_path)
