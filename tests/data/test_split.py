import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmrec.data import Dataset
from llmrec.data.split import split
from llmrec.errors import DataError, IncompatibleError


def log(seed, rows=400):
    rng = np.random.default_rng(seed)
    users, items = rng.geometric(0.1, rows).astype(str), rng.integers(40, size=rows).astype(str)
    events = pl.DataFrame({"user": users, "item": items, "time": rng.permutation(rows)})
    return Dataset.from_ids("log", events)


def pairs(data):
    return set(data.events.select("user", "item").rows())


@given(st.integers(0, 1000), st.sampled_from(["random", "last", "time"]))
def test_no_pair_is_in_two_parts_despite_repeats(seed, kind):
    train, validation, test = map(pairs, vars(split(log(seed), kind, seed)).values())
    assert len(train | validation | test) == len(train) + len(validation) + len(test)
    assert {user for user, _ in validation | test} <= {user for user, _ in train}


@given(st.integers(0, 1000))
def test_a_random_split_holds_out_a_tenth_twice(seed):
    data = log(seed)
    parts = split(data, seed=seed)
    held = np.where(data.lengths < 3, 0, np.maximum(1, np.floor(data.lengths / 10 + 0.5)))
    assert (parts.test.lengths == held).all()
    assert (parts.validation.lengths == held).all()
    assert len(parts.train) + len(parts.validation) + len(parts.test) == len(data)


def test_a_random_split_follows_the_seed_and_not_the_order_of_rows(shop):
    shuffled = Dataset.from_ids("s", shop.to_frame().sample(fraction=1, shuffle=True, seed=0))
    assert pairs(split(shop, seed=1).test) == pairs(split(shuffled, seed=1).test)
    assert pairs(split(shop, seed=1).test) != pairs(split(shop, seed=2).test)


def test_leave_one_out_takes_the_last_new_items():
    events = pl.DataFrame({"user": "u", "item": list("dabacbed"), "time": [0, 1, 2, 3, 4, 5, 6, 7]})
    parts = split(Dataset.from_ids("d", events.reverse()), "last")
    found = ["".join(part.to_frame().sort("time")["item"]) for part in vars(parts).values()]
    assert found == ["daba", "c", "e"]


def test_a_split_by_time_trains_only_on_the_past():
    train, validation, test = (p.events["time"] for p in vars(split(log(0), "time")).values())
    assert train.max() < validation.min() <= validation.max() < test.min()
    assert len(train) == pytest.approx(320, abs=1)


def test_data_that_cannot_be_split_says_why():
    data = Dataset.from_ids("d", pl.DataFrame({"user": ["a", "a"], "item": ["x", "y"]}))
    with pytest.raises(DataError, match="3 different items"):
        split(data)
    with pytest.raises(IncompatibleError, match="time column"):
        split(data, "time")
