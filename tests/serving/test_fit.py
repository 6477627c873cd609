import json

import numpy as np
import polars as pl
import pytest
import torch

import llmrec
from llmrec.cli.recommend import recommend
from llmrec.errors import IncompatibleError, MethodError, OutputError, SpecError
from llmrec.serving import source

MF = "mf:epochs=10,dim=8"
PAIR = ["user", "item"]


@pytest.mark.parametrize(
    ("model", "defense"),
    [
        (MF, "none"),
        (MF, "heavy-users+pld:temperature=1+apr"),
        ("mf:epochs=3,dim=512", "heavy-users"),
        ("popularity", "none"),
        ("together", "heavy-users+ones"),
        ("together", "first-of-two"),
    ],
)
def test_a_saved_model_gives_the_same_lists(shop, tmp_path, plugin, model, defense):
    fitted = llmrec.fit(shop, model, defense, out=tmp_path)
    loaded = llmrec.load_model(tmp_path)
    lists = loaded.recommend(k=30)
    assert lists.equals(fitted.recommend(k=30))
    assert lists.height == shop.n_users * 30
    assert lists.join(shop.to_frame(), on=PAIR).is_empty()  # held-out and removed rows too
    assert loaded.summary == fitted.summary


def test_all_but_the_holdout_is_trained_on(shop):
    summary = llmrec.fit(shop, "mf:epochs=40,dim=8,lr=0.02").summary
    assert summary.held_out == round(0.05 * len(shop))
    assert summary.trained == len(shop) - summary.held_out
    assert summary.validation > summary.validation_popularity > 0
    assert 1 <= summary.chosen["epochs"] <= 40
    assert summary.flagged_users is None


def test_the_holdout_is_no_larger_than_validation_needs(shop, monkeypatch):
    monkeypatch.setattr(source, "VALIDATION_USERS", 20)
    train, held, _ = source.hold_out(shop, 0)
    assert (len(held), len(train)) == (20, len(shop) - 20)
    assert train.events.join(held.events, on=PAIR).is_empty()


def test_an_ordered_holdout_takes_last_items(shop):
    held = source.hold_out(shop, 0, "last").held.events
    assert held["row"].is_in(shop.sequences.unique("user", keep="last")["row"].implode()).all()


def test_a_seed_gives_one_result_on_one_thread(shop):
    threads = []
    first, again, other = (
        llmrec.fit(shop, MF, seed=seed, progress=lambda _: threads.append(torch.get_num_threads()))
        for seed in (1, 1, 2)
    )
    assert first.recommend().equals(again.recommend())
    assert not first.recommend().equals(other.recommend())
    assert set(threads) == {1}


def test_what_the_defences_did_is_reported(shop, plugin):
    served = llmrec.fit(shop, MF, "heavy-users+apr")
    train, summary = source.hold_out(shop, 0).train, served.summary
    heavy = train.lengths > 20
    assert summary.flagged_users == heavy.sum() > 0
    assert summary.removed == train.lengths[heavy].sum()
    assert np.array_equal(served.popularity, train.seen[~heavy].sum(axis=0))
    assert "apr.eps" in summary.chosen


def test_rows_that_options_left_out_are_masked_too(shop):
    served = llmrec.fit(shop, "popularity", min_rating=4, sample_users=200, k_core=2)
    lists = served.recommend(k=50)
    assert lists.join(shop.to_frame(), on=PAIR).is_empty()
    assert lists["user"].n_unique() == shop.n_users
    assert lists.filter(~pl.col("fallback"))["user"].n_unique() == served.summary.users <= 200
    assert served.summary.filtered > 0


def test_a_defence_selects_its_own_network(shop, plugin):
    assert llmrec.fit(shop, defense="own-network").summary.model == "together"
    assert llmrec.fit(shop, "popularity", "own-network").summary.model == "popularity"


@pytest.mark.parametrize(
    ("model", "defense", "message", "trains"),
    [
        ("unsaveable", "none", "Give it state", False),
        (MF, "reversing", "through a Reversed", False),
        (MF, "reversing-networks", "through a Reversed", True),
        ("forgetful", "none", "gives other lists", True),
    ],
)
def test_what_cannot_be_saved_is_refused(shop, tmp_path, plugin, model, defense, message, trains):
    with pytest.raises(MethodError, match=message):
        llmrec.fit(shop, model, defense, out=tmp_path / "model")
    assert not (tmp_path / "model" / "model.json").exists()
    assert (tmp_path / "model").exists() == trains  # the folder is claimed just before training
    assert llmrec.fit(shop, model, defense).recommend().height == shop.n_users * 10


def test_a_model_that_ignores_exclude_is_not_served(shop, tmp_path, plugin):
    with pytest.raises(MethodError, match="must obey `exclude`"):
        llmrec.fit(shop, "unmasked", out=tmp_path)


def test_mistakes_are_refused_before_training(shop, tmp_path):
    scores = []
    (tmp_path / "model.json").write_text("mine")
    with pytest.raises(OutputError, match="did not write it"):
        llmrec.fit(shop, MF, out=tmp_path, progress=scores.append)
    assert (scores, (tmp_path / "model.json").read_text()) == ([], "mine")
    with pytest.raises(IncompatibleError):
        llmrec.fit(shop, "popularity", "apr")
    with pytest.raises(SpecError, match="seed"):
        llmrec.fit(shop, MF, seed=-1)


def test_the_command(cli, shop, tmp_path, plugin, capsys):
    shop.to_frame().write_csv(tmp_path / "log.csv")
    methods = "--model", "together", "--defense", "heavy-users", "--plugin", plugin
    done = cli("fit", "log.csv", *methods, "--out", "m")
    summary = json.loads((tmp_path / "m" / "model.json").read_text())["summary"]
    assert f"{summary['validation_popularity']:.4f} for popularity" in done.stdout
    assert f"left {summary['flagged_users']} users out" in done.stdout

    refused = cli("recommend", "m")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--plugin" in refused.stderr
    recommend(tmp_path / "m", plugins=[plugin], as_json=True)
    assert json.loads(capsys.readouterr().out) == llmrec.recommend(tmp_path / "m").to_dicts()
