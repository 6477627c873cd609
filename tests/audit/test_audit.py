"""The audit as a reviewer meets it: files, labels, the allow list and the exposure bought."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import llmrec
from llmrec.data.synthetic import synthetic


@pytest.fixture(scope="module")
def town():
    return synthetic(users=1200, items=400, seed=3)


@pytest.fixture(scope="module")
def attack(town):
    return llmrec.attack(town, "bandwagon:size=0.06,targets=3,per_fake=2,arrival=burst")


def test_the_files_name_the_fakes_their_targets_and_their_time(attack, town, cli, tmp_path):
    attack.interactions.write_csv(tmp_path / "log.csv")
    town.side.items.with_columns(title=pl.lit("<script>\x1b[2J")).write_csv(tmp_path / "items.csv")
    done = cli("detect", "log.csv", "--items", "items.csv", "--impact", "popularity", "--out", "a")
    assert "not proof" in done.stdout
    assert "\x1b" not in done.stdout
    users, items = (pl.read_csv(tmp_path / "a" / f"{name}.csv") for name in ("users", "items"))
    assert items.columns == ["item", "score", "flagged", "direction"]
    assert (
        set(items["item"][:3])
        == set(items.filter("flagged")["item"])
        == set(attack.targets["item"])
    )
    flagged = users.join(attack.labels, on="user").filter("flagged")
    assert flagged["label"].sum() > 0.9 * max(72, len(flagged))
    assert (set(flagged["campaign"]), flagged["reason"].null_count()) == ({"C1"}, 0)

    (campaign,) = json.loads((tmp_path / "a" / "campaigns.json").read_text())
    assert (set(campaign["users"]), campaign["direction"]) == (set(flagged["user"]), "push")
    assert "Nine tenths of their events" in campaign["evidence"][-1]
    assert campaign["exposure"]["with"] > 0.5 > 0.1 > campaign["exposure"]["without"]
    page = (tmp_path / "a" / "report.html").read_text()
    assert all(part in page for part in ("grounds for review", "<svg", "[target]"))
    assert "<script>" not in page


def test_another_detector_gets_its_items_from_its_flags(attack):
    found = llmrec.detect(attack.interactions, "radaboost")
    assert set(found.items["item"][:8]) >= set(attack.targets["item"])
    assert found.campaigns == []


def test_allowed_users_are_never_flagged_or_cleaned(attack, tmp_path):
    fakes = attack.labels.filter(label=1)["user"]
    (path := tmp_path / "allow.txt").write_text("\n".join(fakes[:5]))
    found = llmrec.detect(attack.interactions, allow=path)
    spared = found.users.filter(pl.col("user").is_in(fakes[:5].implode()))
    assert not spared["flagged"].any()
    assert set(spared["reason"]) == {"On the allow list."}
    assert set(found.campaigns[0]["users"]).isdisjoint(fakes[:5])

    changes = llmrec.clean(attack.interactions, allow=fakes[:5].to_list()).changes
    assert set(changes["user"]) == set(found.users.filter("flagged")["user"])
    assert changes["reason"].str.contains("act together").all()
    with pytest.raises(llmrec.LlmrecError, match="No id of the allow list"):
        llmrec.detect(attack.interactions, allow=["nobody"])


@pytest.mark.parametrize(("known", "gain"), [(24, 0.05), (900, 0.4)])
def test_labels_teach_what_the_detector_cannot_see(town, tmp_path, known, gain):
    """The fakes are ordinary users who have one of six rare items."""
    rng = np.random.default_rng(0)
    labels = town.user_ids.to_frame("user").with_columns(
        label=(rng.random(town.n_users) < 0.25) * 1
    )
    marked = labels.filter(label=1).select(
        "user", item=pl.format("x{}", pl.int_range(pl.len()) % 6)
    )
    log = pl.concat([town.to_frame().select("user", "item"), marked])
    labels[:known].write_csv(tmp_path / "labels.csv")

    def auc(found):
        return roc_auc_score(*labels[known:].join(found.users, on="user").select("label", "score"))

    found = llmrec.detect(log, labels=tmp_path / "labels.csv")
    assert auc(found) > auc(llmrec.detect(log)) + gain
    given = labels[:known].join(found.users, on="user")
    assert (given["flagged"] == (given["label"] == 1)).all()


def test_cross_validation_finds_nothing_in_random_labels(town, tmp_path):
    noise = np.random.default_rng(0).integers(2, size=town.n_users)
    town.user_ids.to_frame("user").with_columns(label=noise).write_csv(tmp_path / "labels.csv")
    summary = llmrec.detect(town, labels=tmp_path / "labels.csv").summary
    assert summary["measures"]["auc"] == pytest.approx(0.5, abs=0.06)
    assert summary["measures"]["recall"] < 0.05
    assert summary["unaided"]["auc"] != summary["measures"]["auc"]
