import polars as pl
import torch

from llmrec.serving.source import hold_out


def test_the_user_and_the_item_each_change_the_order_of_tags(built):
    model = built("pitf:dim=8")
    users, items = torch.tensor([[0, 1, 0], [0, 0, 1]])
    base, *others = model.tag_scores(users, items, torch.arange(12).tile(3, 1)).argsort()
    assert not any(torch.equal(base, each) for each in others)


def test_no_tag_on_a_held_out_pair_reaches_training(shop, parts):
    for train, held, *_ in (
        (parts.train, parts.test),
        (parts.train, parts.validation),
        hold_out(shop, 0),
    ):
        pairs = held.to_frame().select(pl.col("user", "item"))
        assert len(shop.side.tags.join(pairs, on=pairs.columns))
        assert train.side.tags.join(pairs, on=pairs.columns).is_empty()
