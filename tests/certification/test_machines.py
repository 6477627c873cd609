import json
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import llmrec
from llmrec.certification.machines import IGNORING
from llmrec.errors import LlmrecError

QUICK = "fm:dim=4,epochs=15,lr=0.05"
PLANTED = runpy.run_path(Path(__file__).parents[2] / "examples" / "sensors.py")


@pytest.fixture(scope="module")
def sensors():
    return PLANTED["readings"]()


def balanced(found, budget):
    rows = found.curve.filter(pl.col("class") == "balanced", budget=budget)
    return dict(rows.select("model", "certified_accuracy").rows())


def test_robust_training_beats_both_baselines_where_the_mutable_fields_carry_the_signal(sensors):
    found = llmrec.certify(sensors, "fm", "robust-fm", budget=2, mutable=PLANTED["SIGNAL"])
    certified = balanced(found, 2)
    assert certified["robust-fm"] > 0.9
    assert certified["robust-fm"] > certified["fm"] + 0.03
    assert certified[IGNORING] == balanced(found, 0)[IGNORING] < 0.7


def test_the_curve_counts_the_verdicts(sensors):
    found = llmrec.certify(sensors, QUICK, budget=3)
    verdicts, curve = found.verdicts, found.curve.filter(pl.col("class") == "positive")
    positives = verdicts.filter(label=1)
    changes = positives["counter_example"].str.count_matches("->").fill_null(9)
    for row in curve.to_dicts():
        held = (positives["predicted"] == 1) & (positives["radius"] >= row["budget"])
        assert row["certified_accuracy"] == pytest.approx(held.mean())
        assert row["not_robust"] == pytest.approx((changes <= row["budget"]).mean())
        assert row["undecided"] == 0
    assert curve["certified_accuracy"][0] > curve["certified_accuracy"][-1]


def test_counter_examples_in_the_users_words_flip_the_saved_model(sensors, tmp_path, cli):
    sensors.write_csv(tmp_path / "sensors.csv")
    done = cli("certify", "sensors.csv", "--model", QUICK, "--out", "first")
    assert all(word in done.stdout for word in ("Assumed:", "Guaranteed:", "high -> low"))
    first = pl.read_csv(tmp_path / "first" / "verdicts.csv")
    w0, w, V = llmrec.data.readers.libfm.read_weights(tmp_path / "first" / "model.libfm")
    names = pl.read_csv(tmp_path / "first" / "features.csv")
    index = {(field, name): number for number, field, name in names.rows()}
    for verdict in first.filter(verdict="not robust").to_dicts():
        row = sensors.drop("label").row(verdict["line"] - 2, named=True)
        for step in verdict["counter_example"].split("; "):
            field, old, _, new = step.replace(":", "").split()
            assert row[field] == old
            row[field] = new
        on = [index[pair] for pair in row.items()]
        score = w0 + w[on].sum() + np.triu(V[on] @ V[on].T, 1).sum()
        assert (score > 0) != verdict["predicted"]

    again = ["first/test.libfm", "--weights", "first/model.libfm", "--names", "first/features.csv"]
    document = json.loads(cli("certify", *again, "--out", "second", "--json").stdout)
    assert document["assumed"]
    second = pl.read_csv(tmp_path / "second" / "verdicts.csv")
    assert first.drop("file", "line").equals(second.drop("file", "line"))
    assert "<svg" in (tmp_path / "second" / "report.html").read_text()


def test_a_log_is_certified_against_changes_to_the_history(shop):
    found = llmrec.certify(shop, QUICK, budget=2)
    assert (found.summary["mutable"], found.summary["change"]) == (["history"], "flip")
    assert found.verdicts["label"].mean() == 0.5
    assert found.verdicts["counter_example"].str.contains(r"^(add|remove) history i\d+ \(").all()
    assert balanced(found, 2)[QUICK] < balanced(found, 2)[IGNORING]


def test_users_text_stays_text(sensors, tmp_path):
    hostile = sensors.with_columns(pl.col("spy").replace("high", "=<script>x</script>"))
    llmrec.certify(hostile, QUICK, out=tmp_path)
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert ",=" not in (tmp_path / "features.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": -1}, "from 0 to 100"),
        ({"method": "gready"}, "Did you mean greedy"),
        ({"mutable": "spi"}, "Did you mean spy"),
        ({"mutable": "0", "change": "replace"}, "whole fields"),
        ({"target": "nothing"}, "no column"),
        ({"target": "spy"}, "is not a class"),
        ({"model": "mf"}, "--defense pore"),
        ({"defense": "apr"}, "no proof"),
        ({"defense": "radaboost+pore"}, "Put pore first"),
        ({"defense": "pore", "mutable": "spy"}, "not for pore"),
        ({"k_core": 5}, "is for logs"),
    ],
)
def test_mistakes_are_named(sensors, arguments, message):
    with pytest.raises(LlmrecError, match=message):
        llmrec.certify(sensors, **arguments)


@pytest.mark.real_data
def test_frappe(real):
    model = "fm:dim=16,epochs=15"
    found = llmrec.certify(real("frappe-libfm"), model=model, defense="robust-fm", budget=2)
    auc = dict(found.curve.select("model", "auc").rows())
    assert balanced(found, 2)["robust-fm"] > 0.88
    assert auc["robust-fm"] > auc[model] - 0.005
    assert found.curve["undecided"].max() < 0.01
