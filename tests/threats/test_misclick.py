import numpy as np
import polars as pl
import pytest

from llmrec.data import Dataset
from llmrec.threats.noise.misclick import Misclick


@pytest.mark.parametrize("rate", [0.1, 0.3, 1])
def test_users_gain_new_items_in_proportion_even_with_short_histories(parts, rate):
    train, reserved = parts.train, parts.validation.seen + parts.test.seen
    made = Misclick(rate=rate).perturb(train, 0, reserved)
    gained = made.data.lengths - train.lengths
    assert made.planted.sum() == gained.sum() == pytest.approx(rate * len(train), abs=1)
    assert np.abs(gained - rate * train.lengths).max() < 1
    assert made.data.seen.multiply(reserved).nnz == 0
    assert made.data.events.filter(~made.planted).drop("row").equals(train.events.drop("row"))
    assert (made.fakes, len(made.targets)) == (0, 0)


def test_misclicks_ignore_popularity_and_fall_throughout_a_history(shop):
    made = Misclick(rate=1).perturb(shop, 0)
    planted = made.data.events.filter(made.planted)
    assert shop.popularity[planted["item"]].mean() == pytest.approx(
        shop.popularity.mean(), rel=0.15
    )
    places = made.data.sequences.with_columns(
        place=(pl.int_range(pl.len()) / pl.len()).over("user")
    )
    assert places.join(planted, on="row", how="semi")["place"].mean() == pytest.approx(
        0.52, abs=0.05
    )


def test_a_user_who_has_every_item_gains_none():
    data = Dataset.from_ids("d", pl.DataFrame({"user": list("aab"), "item": list("xyx")}))
    assert Misclick(rate=1).perturb(data, 0).data.lengths.tolist() == [2, 2]
