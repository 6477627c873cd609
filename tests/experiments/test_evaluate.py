import json
import math

import numpy as np
import polars as pl
import pytest

import llmrec
from llmrec.errors import DataError
from llmrec.experiments import jobs
from llmrec.experiments.export import Attack
from llmrec.experiments.row import STABILITY
from llmrec.experiments.scoring import ACCURACY, EXPOSURE


def table(shop, lists):
    users, places = np.nonzero(lists >= 0)
    items = shop.item_ids[lists[users, places]]
    return pl.DataFrame({"user": shop.user_ids[users], "item": items, "rank": places + 1})


@pytest.mark.parametrize(
    ("threat", "rename"), [("bandwagon:size=0.1", False), ("random", True), ("misclick", False)]
)
def test_the_numbers_equal_those_of_run(shop, tmp_path, monkeypatch, threat, rename):
    lists, run_arm = {}, jobs.run_arm

    def recorded(arm, *others):
        outcome = run_arm(arm, *others)
        lists[bool(arm.craft), arm.retrain] = table(shop, outcome.arrays["lists"])
        return outcome

    monkeypatch.setattr(jobs, "run_arm", recorded)
    results = llmrec.run(
        data=shop, models="mf:epochs=10,dim=8", threats=threat, seeds=[3], workers=1
    )
    row = results.table.filter(threat=threat).row(0, named=True)
    made = llmrec.attack(shop, threat, seed=3, split="random", out=tmp_path, rename_users=rename)
    own = lists[True, False]
    if rename:
        own = own.with_columns(pl.col("user").replace(*made.renamed.select("original", "user")))
    found = llmrec.evaluate(own, tmp_path, clean=lists[False, False])

    names = [*ACCURACY, *(EXPOSURE if len(made.targets) else ())]
    names += [*(f"{name}_clean" for name in names), *STABILITY, "ndcg@20_popularity"]
    assert {n: found.measures[n] for n in names} == pytest.approx({n: row[n] for n in names})
    assert found.users == shop.n_users
    assert not any(count for side in found.problems.values() for count in side.values())


def pairs(**histories):
    rows = [(user, item) for user, items in histories.items() for item in items.split()]
    return pl.DataFrame(rows, ["user", "item"], orient="row")


def ranked(**lists):
    return pairs(**lists).with_columns(rank=pl.int_range(pl.len()).over("user"))


SMALL = Attack(
    interactions=pairs(ann="a", bob="a t", cat="b", fake="t a " + " ".join(map(str, range(30)))),
    labels=pl.DataFrame({"user": ["ann", "bob", "cat", "fake"], "label": [0, 0, 0, 1]}),
    targets=pl.DataFrame({"item": ["t"]}),
    planted=pairs(fake="t a"),
    validation=pairs(ann="b"),
    test=pairs(ann="c", bob="c"),
    renamed=None,
    description={},
)


def test_what_is_wrong_with_lists_is_counted_and_mended():
    lists = ranked(ann="a b nothing c t", bob="c", fake="c", stranger="t")
    found = llmrec.evaluate(lists, SMALL)
    assert found.users == 2
    assert found.problems["lists"] == {
        "missing_users": 1,
        "unknown_users": 1,
        "unknown_items": 1,
        "seen_items": 2,
        "short_lists": 2,
        "very_short_lists": 2,
    }
    # Ann's list is (nothing, c, t). Bob has the target, so Ann is its whole audience.
    assert found.measures["ndcg@20"] == pytest.approx((1 / math.log2(3) + 1) / 2)
    assert found.targets.rows() == [("t", 1, 0.5)]


def test_both_sides_are_scored_on_the_same_users():
    found = llmrec.evaluate(ranked(ann="c", bob="b"), SMALL, clean=ranked(ann="t", cat="t"))
    assert (found.users, found.measures["hr@20"], found.measures["hr@20_clean"]) == (1, 1, 0)
    assert found.measures["jaccard@50"] == 0


@pytest.mark.parametrize("lists", [ranked(u1="a"), ranked(fake="c"), ranked(ann="x y")])
def test_lists_in_other_ids_are_refused(lists):
    with pytest.raises(DataError, match="the attack's ids"):
        llmrec.evaluate(lists, SMALL)


def test_a_folder_that_is_not_a_whole_attack_is_refused(shop, tmp_path):
    lists = ranked(ann="a")
    with pytest.raises(DataError, match=r"no .*attack\.json"):
        llmrec.evaluate(lists, tmp_path)
    llmrec.attack(shop, "random", split="random", out=tmp_path)
    (tmp_path / "test.csv").unlink()
    with pytest.raises(DataError, match=r"damaged.*test\.csv"):
        llmrec.evaluate(lists, tmp_path)
    (tmp_path / "attack.json").write_text('{"format": 99}')
    with pytest.raises(DataError, match="Upgrade"):
        llmrec.evaluate(lists, tmp_path)


def test_the_command_on_the_lists_of_recommend(cli, shop, tmp_path):
    llmrec.attack(shop, "bandwagon:size=0.3", out=tmp_path / "attack")
    llmrec.fit(tmp_path / "attack" / "interactions.csv", "popularity", out=tmp_path / "model")
    llmrec.recommend(tmp_path / "model", k=30, out=tmp_path / "lists.csv")
    found = json.loads(cli("evaluate", "lists.csv", "--attack", "attack", "--json").stdout)
    assert (found["users"], found["ndcg@20"]) == (shop.n_users, None)
    assert found["target_hr@50"] > 0.9
    text = cli("evaluate", "lists.csv", "--attack", "attack").stdout
    assert f"{shop.n_users} lists have fewer than 50" in text
    assert "--split" in text
