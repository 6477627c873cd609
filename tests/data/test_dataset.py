from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import llmrec
from llmrec.data import Dataset
from llmrec.data.synthetic import synthetic

EVENTS = pl.DataFrame(
    {
        "user": ["7", "007", "7", "7"],
        "item": ["b", "a", "a", "b"],
        "rating": [5.0, 3.0, 0.0, 1.0],
        "time": [30.0, 10.0, 20.0, 25.0],
    }
)


def test_ids_survive_indexing():
    assert Dataset.from_ids("d", EVENTS).to_frame().equals(EVENTS)


def test_matrix_keeps_the_latest_of_repeats_and_ratings_of_zero():
    data = Dataset.from_ids("d", EVENTS)
    assert data.matrix.toarray().tolist() == [[3, 0], [0, 5]]
    assert data.lengths.tolist() == [1, 2]
    assert data.pairs["row"].to_list() == [1, 2, 0]
    assert data.sequences["row"].to_list() == [1, 2, 3, 0]
    with pytest.raises(ValueError, match="read-only"):
        data.matrix.data[0] = 9


def test_fingerprint_follows_content_and_not_name():
    data = Dataset.from_ids("d", EVENTS)
    assert replace(data, name="other").fingerprint == data.fingerprint
    for change in (pl.col("rating") + 1, pl.col("item") + "x"):
        assert Dataset.from_ids("d", EVENTS.with_columns(change)).fingerprint != data.fingerprint


def test_synthetic_set_is_seeded_and_labelled(shop):
    assert shop.synthetic
    assert shop.fingerprint == synthetic(300, 240, seed=1).fingerprint
    assert shop.fingerprint != synthetic(300, 240, seed=2).fingerprint
    assert {"ratings", "times", "order", "item-text"} <= shop.offers


def test_synthetic_set_has_tastes_and_a_long_tail(shop):
    events = shop.to_frame().join(shop.side.items, on="item")
    favourite = pl.col("category").value_counts().struct.field("count").max() / pl.len()
    assert events.group_by("user").agg(share=favourite)["share"].mean() > 0.4
    popularity = np.sort(shop.popularity)[::-1]
    assert popularity[: shop.n_items // 5].sum() > 0.4 * len(shop)


def test_a_large_log_is_put_in_order_block_by_block():
    rng, size = np.random.default_rng(0), 1_100_000
    columns = {"user": rng.integers(5000, size=size), "item": rng.integers(900, size=size)}
    data = llmrec.load(pl.DataFrame(columns | {"time": rng.integers(50, size=size) + 10**9}))
    assert data.sequences.equals(data.events.sort("user", "time", "row"))
    latest = data.sequences.unique(["user", "item"], keep="last").sort("user", "item")
    assert data.pairs.equals(latest)
