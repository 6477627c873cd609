import json

import polars as pl
import pytest

import llmrec
from llmrec.redteaming.bench import Result
from llmrec.redteaming.breaking import breaking_point, ladder, trace

QUICK = {"threats": ["random", "bandwagon"], "workers": 1, "seeds": 2, "trials": 0}
#: A chart, and a filter of whoever gives the top rating to an item that mostly gets it.
GUARDED = """
import numpy as np

@llmrec.register("own")
class Own(llmrec.VectorModel):
    def fit(self, data, context):
        self.counts = data.popularity.astype(float)

    def vectors(self, users):
        return np.ones((len(users), 1)), self.counts[:, None]

@llmrec.register("rare-picks")
class RarePicks(llmrec.Detector):
    def score(self, data, context):
        top = data.matrix == data.matrix.max()
        rare = data.popularity < 2 * top.sum(axis=0) - 4
        return top @ rare - 0.5
"""


def result(exposure, clean=0.0):
    return Result(exposure, clean, 0, 0, 0, 0, None)


def test_the_breaking_point_is_bracketed_by_what_was_tried():
    tried = []

    def measure(fakes):
        tried.append(fakes)
        return {seed: result(fakes / needed) for seed, needed in enumerate((20, 44, 90))}

    curve = trace(ladder(256), 64, measure, 1)
    assert tried == [64, 128, 32, 16, 23, 45, 91]
    assert breaking_point(curve, 1) == (45, 16, 91)
    assert breaking_point(curve, 100) == (None, 128, None)
    assert breaking_point({4: {0: result(0.5, clean=0.5)}}, 0.1).fakes == 0


def test_a_popularity_chart_breaks_when_the_fakes_outnumber_its_last_entry(shop, tmp_path, cli):
    shop.to_frame().write_csv(tmp_path / "log.csv")
    options = ["--model", "popularity", "--threat", "random", "--trials", 0, "--workers", 1]
    done = cli("redteam", "log.csv", *options, "-k", 10, "--share", 0.5, "--out", "red", "--json")
    (point,) = json.loads(done.stdout)["defenses"]
    tenth = 0.75 * sorted(shop.popularity)[-10]
    assert point["held_at"] < 1.1 * tenth
    assert (
        0.8 * tenth < point["breaking_point"] <= point["always_broken_at"] <= 2 * point["held_at"]
    )
    assert "not shown to be safe" in (tmp_path / "red" / "report.html").read_text()

    curve = pl.read_csv(tmp_path / "red" / "curve.csv").filter(fakes=point["breaking_point"])
    rerun = llmrec.run(data=shop, models="popularity", threats=point["threat"], workers=1).table
    assert rerun.filter(threat=point["threat"])["ndcg@20"].to_list() == curve["ndcg"].to_list()


def test_the_search_adapts_to_a_detector_and_reports_on_other_seeds(shop, plugin):
    asked = QUICK | {"trials": 24, "plugins": [plugin(GUARDED)], "max_size": 0.1}
    found = llmrec.redteam(shop, "own", "rare-picks", **asked)
    guarded = found.points.row(1, named=True)
    assert "target_shift" in guarded["attack"]
    assert guarded["exposure"] > 0.05 > guarded["fixed_exposure"]
    stages = found.trials.group_by("seed").agg(pl.col("stage").n_unique())
    assert (set(found.curve["seed"]), len(stages)) == ({0, 1}, 5)


def test_what_holds_is_not_called_safe(shop):
    found = llmrec.redteam(shop, "popularity", k=1, max_size=0.01, **QUICK)
    assert found.points["breaking_point"][0] is None
    assert "not broken within this budget" in repr(found)


def test_a_rerun_needs_no_time(shop, tmp_path):
    nothing = llmrec.redteam(shop, "popularity", minutes=0, out=tmp_path, **QUICK)
    assert "Time ran out" in repr(nothing)
    first = llmrec.redteam(shop, "popularity", out=tmp_path, **QUICK)
    again = llmrec.redteam(shop, "popularity", minutes=0, out=tmp_path, **QUICK)
    assert again.points.equals(first.points)
    assert again.points["finished"].all()


def test_a_fit_that_outlasts_the_budget_is_abandoned(shop, plugin):
    script = plugin(
        GUARDED.replace("self.counts =", "__import__('time').sleep(3600); self.counts =")
    )
    found = llmrec.redteam(shop, "own", **QUICK | {"workers": 2}, minutes=0.1, plugins=[script])
    assert not found.points["finished"].any()


def test_a_model_that_cannot_be_fitted_is_an_error(shop, plugin):
    script = plugin(GUARDED.replace("data.popularity.astype(float)", "1 / 0"))
    with pytest.raises(llmrec.LlmrecError, match=r"own with defence none failed.*ZeroDivision"):
        llmrec.redteam(shop, "own", plugins=[script], **QUICK)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 51}, "from 1 to 50"),
        ({"share": 5}, "share must be"),
        ({"target": "nope"}, "'nope' is not in"),
        ({"band": "top"}, "band"),
        ({"threats": "misclick"}, "does not push"),
        ({"threats": "random:size=0.1"}, "sets size itself"),
        ({"model": "popularity", "defenses": "apr"}, "needs a model with"),
    ],
)
def test_mistakes_are_named(shop, arguments, message):
    with pytest.raises(llmrec.LlmrecError, match=message):
        llmrec.redteam(shop, **arguments)
