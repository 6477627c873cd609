import polars as pl
import pytest

import llmrec
from llmrec.errors import DataError

A = pl.DataFrame({"user": ["1", "1", "01", "01"], "item": list("abab"), "rank": [1, 2, 2, 1]})


def test_lists_are_matched_by_id_and_ordered_by_rank_or_score():
    other = pl.DataFrame({"user": ["1", "1", "9"], "item": list("cbb"), "score": [0.1, 0.7, 0.2]})
    found = llmrec.compare(A.reverse(), other, p=0.5)
    assert (found.k, found.only_clean, found.only_perturbed) == (2, 1, 1)
    assert found.means == pytest.approx(
        {"to": 1, "rbo": 0.125, "jaccard": 1 / 3, "rbo_normalized": 1 / 6}
    )
    assert llmrec.compare(A, other, k=1).means["to"] == 0


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (A.with_columns(item=pl.lit("a")), "the item 'a' twice"),
        (A.with_columns(rank=1), "the rank 1 twice"),
        (A.drop("rank"), "no rank or score"),
        (A.with_columns(pl.col("user") + "x"), "share no user"),
    ],
)
def test_lists_that_cannot_be_compared_say_why(other, message):
    with pytest.raises(DataError, match=message):
        llmrec.compare(A, other)
