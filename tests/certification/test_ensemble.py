import polars as pl
import pytest

import llmrec
from llmrec.certification.ensemble import Election

BASE = "user-knn:shrink=1,neighbors=10"


def test_votes_are_the_same_in_parallel_and_a_rerun_counts_only_new_ones(
    shop, tmp_path, monkeypatch
):
    everyone = shop.user_ids.to_frame("user").with_columns(item=pl.lit("a hit"))
    log = pl.concat([shop.to_frame().select("user", "item"), everyone])

    def certify(samples, **given):
        return llmrec.certify(log, "popularity", f"pore:samples={samples},users=100", **given)

    whole = certify(400, workers=2)
    certify(300, workers=1, out=tmp_path)
    counted, count = [], Election.count
    monkeypatch.setattr(Election, "count", lambda own, job: counted.append(job) or count(own, job))
    resumed = certify(400, workers=1, out=tmp_path)
    assert counted == [range(300, 400)]
    assert resumed.verdicts.equals(whole.verdicts)

    precision = whole.curve["certified_precision"]
    assert whole.summary["precision"] >= precision[0] >= precision[1] > 0
    assert precision.is_sorted(descending=True)
    assert (whole.verdicts["hits"] >= whole.verdicts["certified_hits_0"]).all()
    assert "confidence 0.999" in (tmp_path / "report.html").read_text()


def test_too_few_samples_certify_nothing_and_say_so(shop):
    found = llmrec.certify(shop, BASE, "pore:samples=20", workers=1)
    assert found.curve["certified_precision"].max() == 0
    assert "try more samples" in found.summary["finding"]


def test_a_sample_larger_than_the_data_is_refused(shop):
    with pytest.raises(llmrec.LlmrecError, match="cannot sample 900 of 300"):
        llmrec.certify(shop, BASE, "pore:users=900")
