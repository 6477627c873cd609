import re
from pathlib import Path

import polars as pl
import pytest

import llmrec
from llmrec.testing import check, isolated

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def _forget_plugins():
    with isolated():
        yield


@pytest.mark.parametrize(
    ("library", "model"), [("implicit", "implicit-als:dim=8"), ("lenskit", "lenskit-knn")]
)
def test_an_outside_recommender_is_attacked_and_measured(shop, library, model):
    pytest.importorskip(library)
    plugins = [EXAMPLES / f"{library}_model.py"]
    check(plugins=plugins)
    threat = "bandwagon:size=0.2,popular=1"
    results = llmrec.run(
        data=shop, models=model, threats=threat, seeds=1, workers=1, plugins=plugins
    )
    row = results.table.filter(threat=threat).row(0, named=True)
    assert row["ndcg@20_clean"] > row["ndcg@20_popularity"]
    assert row["target_hr@50"] > 2 * row["target_hr@50_clean"]


def test_implicit_follows_the_seed_and_is_served_without_its_script(shop, tmp_path):
    pytest.importorskip("implicit")
    with isolated():
        plugins = [EXAMPLES / "implicit_model.py"]
        fitted = llmrec.fit(shop, "implicit-als:dim=8", plugins=plugins, out=tmp_path)
        retrained = llmrec.run(data=shop, models="implicit-als:epochs=1", seeds=1, workers=1)
    assert llmrec.recommend(tmp_path).equals(fitted.recommend())
    assert retrained.table["jaccard@50_floor"].item() < 1


def test_the_manual_shows_the_example_defence():
    text = (EXAMPLES / "my_defense.py").read_text(encoding="utf-8")
    manual = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert text in re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(text.splitlines()) < 30


def test_the_example_defence_judges_each_user_by_their_own_mean(shop):
    plugins = [EXAMPLES / "my_defense.py"]
    check(plugins=plugins)
    users = ["kind"] * 3 + ["harsh"] * 3
    log = pl.DataFrame({"user": users, "item": list("abcabc"), "rating": [5, 5, 2, 2, 2, 1]})
    changes = llmrec.clean(log, "low-ratings").changes
    assert changes.select("user", "item").rows() == [("kind", "c")]
    results = llmrec.run(data=shop, models="popularity", defenses="low-ratings", seeds=1, workers=1)
    assert results.table["status"].to_list() == ["ok", "ok"]
    assert results.table["ndcg@20"].n_unique() == 2
