import numpy as np
import polars as pl
import pytest

from llmrec.data import Dataset
from llmrec.threats.heuristic.segment import Segment


@pytest.mark.parametrize("community", [0, 1])
def test_the_favourites_are_those_of_the_targets_community(community):
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((200, 20)) < 0.4)
    events = pl.DataFrame(
        {"user": users, "item": 100 + items + 20 * (users % 2), "rating": 1 + items % 5}
    )
    data = Dataset.from_ids("two", events)
    attack = Segment(size=0.1, target_items=[100 + 20 * community], favourites=3)
    for items, ratings in attack.profiles(attack.brief(data, 0)):
        assert set(items[ratings == 5] // 20) == {community}
        assert (ratings == 1).sum() == max(0, len(items) - 4)


def test_named_favourites_are_used(rated, fillers):
    assert set(fillers(Segment(size=0.1, items=["50", "51"])).filter(rating=5)["item"]) == {50, 51}
