import numpy as np
import polars as pl
import pytest

from llmrec.threats.heuristic.bandwagon import Bandwagon


def test_profiles_hold_the_head_of_the_chart_at_the_top_rating(rated, fillers):
    chart = np.argsort(-rated.popularity, kind="stable")
    events = fillers(Bandwagon(size=0.2, popular=1))
    assert set(events["rating"]) == {5}
    for items in events.group_by("user").agg("item")["item"]:
        assert set(items) == set(chart[: len(items)])


@pytest.mark.parametrize("share", [0.2, 0.5])
def test_popular_sets_their_share(rated, fillers, share):
    rank = pl.Series(np.argsort(-rated.popularity, kind="stable").argsort())
    events = fillers(Bandwagon(size=0.5, popular=share))
    events = events.with_columns(rank=rank[events["item"]]).sort("rank")
    unbroken = (pl.col("rank") == pl.int_range(pl.len())).over("user") & (pl.col("rating") == 5)
    assert events.select(unbroken.mean()).item() == pytest.approx(share, abs=0.03)
