from dataclasses import replace

import polars as pl
import pytest

from llmrec.errors import IncompatibleError
from llmrec.testing.trial import tiny
from llmrec.threats.noise.metadata_noise import MetadataNoise


def test_attributes_and_tails_change_but_keep_their_kind():
    data = tiny(frozenset({"triples"}))
    brands = data.side.triples.with_columns(relation=pl.lit("by"), tail="brand" + pl.col("head"))
    data = replace(data, side=replace(data.side, triples=pl.concat([data.side.triples, brands])))
    side = MetadataNoise(rate=0.25).perturb(data, 0).data.side
    assert (side.items["category"] != data.side.items["category"]).mean() == 0.25
    assert side.items["title"].equals(data.side.items["title"])
    assert (side.triples["tail"] != data.side.triples["tail"]).mean() == pytest.approx(
        0.25, abs=0.01
    )
    assert (
        side.triples["tail"].str.starts_with("brand") == (side.triples["relation"] == "by")
    ).all()


def test_data_without_either_is_refused(rated):
    with pytest.raises(IncompatibleError, match="attributes or knowledge triples"):
        MetadataNoise().check(rated)
