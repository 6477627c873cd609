from dataclasses import replace

import numpy as np
import polars as pl
import torch

from llmrec.data.links import link_matrix
from llmrec.models.readers.self_attentive import regions


def test_a_history_is_a_set_and_friends_items_are_heard(built, parts):
    model = built("self-attentive:dim=8,length=3")
    batch = model.read(np.arange(20))
    items, before = batch.given["items"], model.queries(batch)
    torch.testing.assert_close(model.queries(batch.giving(items=items.flip(1))), before)
    assert not torch.allclose(model.queries(batch.giving(items=items.roll(1, 0))), before)
    theirs = (link_matrix(parts.train) @ parts.train.seen).toarray()
    assert np.take_along_axis(theirs, model.heard.numpy(), axis=1).all()
    model.heard[:] = -1
    assert not torch.allclose(model.queries(batch), before)


def test_items_of_one_town_share_regions(shop):
    north = pl.col("item").str.slice(1).cast(int) % 2 == 0
    spread = np.random.default_rng(0).normal(size=len(shop.side.items))
    items = shop.side.items.with_columns(latitude=north * 40.0, longitude=spread)
    found = regions(replace(shop, side=replace(shop.side, items=items)), 2)
    sides = shop.item_ids.to_frame("item").select(north).to_series().to_numpy()
    np.testing.assert_allclose(found @ found.T, sides[:, None] == sides, atol=1e-4)
    assert regions(shop, 2).shape[1] == 0


def test_a_visitor_must_outscore_a_stranger(built):
    model = built("self-attentive:dim=8")
    batch = model.pose(np.arange(20), np.random.default_rng(0))
    assert torch.autograd.grad(model.forward(batch).losses.sum(), model.users.weight)[0].any()
