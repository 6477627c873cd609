from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmrec.data.load import load
from llmrec.errors import DataError

REPEATS = "user,item,rating,time\na,x,1,30\na,x,2,10\nb,y,3,10\na,x,4,20\n"


@pytest.mark.parametrize(
    ("rule", "rows"), [("keep", [0, 1, 2, 3]), ("first", [1, 2]), ("last", [0, 2])]
)
def test_repeats_go_by_time(save, rule, rows):
    assert load(save(REPEATS), repeats=rule).events["row"].to_list() == rows


def test_the_threshold_comes_after_the_rule_for_repeats(save):
    data = load(save(REPEATS), repeats="last", min_rating=3)
    assert data.to_frame().rows() == [("b", "y", 3, 10)]
    assert (data.n_users, data.n_items) == (1, 1)
    assert data.reading.removed == {"--repeats last": 2, "--min-rating 3": 1}


@given(
    st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("vwxyz")), min_size=8),
    st.integers(2, 3),
)
def test_k_core_equals_peeling_one_pair_at_a_time(events, k):
    pairs = set(events)
    while weak := [p for p in pairs if min(Counter(sum(pairs, ()))[end] for end in p) < k]:
        pairs.remove(weak[0])
    frame = pl.DataFrame(events, schema=["user", "item"], orient="row")
    if pairs:
        assert load(frame, k_core=k).to_frame().rows() == [e for e in events if e in pairs]
    else:
        with pytest.raises(DataError, match="is left after"):
            load(frame, k_core=k)


def test_a_sample_keeps_whole_users_and_depends_on_the_seed_alone(shop):
    sample = load(shop, sample_users=20, sample_seed=1)
    users = sample.user_ids.to_list()
    assert len(users) == 20
    assert sample.to_frame().equals(shop.to_frame().filter(pl.col("user").is_in(users)))
    assert (
        load(shop.to_frame().reverse(), sample_users=20, sample_seed=1).user_ids.to_list() == users
    )
    assert load(shop, sample_users=20, sample_seed=2).user_ids.to_list() != users
