import numpy as np
import polars as pl
import torch

from llmrec.data import Dataset
from llmrec.data.split import split


def test_order_counts_between_baskets_and_not_within_one(built):
    model = built("basket-gru:dim=8,length=4")
    given = {"opens": torch.tensor([[1, 0, 1, 0]]) > 0, "present": torch.ones(1, 4) > 0}
    batch = model.read(np.array([0])).giving(**given)
    plain, within, between = (
        model.rescore(batch.giving(items=torch.tensor([each])), torch.tensor([[9]]))
        for each in ([1, 2, 3, 4], [2, 1, 3, 4], [3, 4, 1, 2])
    )
    torch.testing.assert_close(plain, within)
    assert not torch.allclose(plain, between)


def test_the_last_two_baskets_with_something_new_are_held_out_whole():
    events = {"user": "u", "item": list("abcadefga"), "basket": list("112233445"), "time": range(9)}
    parts = split(Dataset.from_ids("trips", pl.DataFrame(events)), "basket")
    found = [
        "".join(each.to_frame()["item"]) for each in (parts.train, parts.validation, parts.test)
    ]
    assert found == ["abca", "de", "fg"]
