import numpy as np
import torch


def test_the_loss_has_every_seen_item_and_a_few_others_and_the_blocks_matter(built):
    model = built("conv-cf:dim=9,negatives=1")
    batch = model.pose(np.arange(200), np.random.default_rng(0))
    rows, mask = batch.given["rows"], batch.given["mask"]
    assert (mask >= rows).all()
    assert 1.8 < mask.sum() / rows.sum() < 2.1
    before = model.encode(batch)
    model.blocks[1].weight.data *= -1
    assert not torch.allclose(before, model.encode(batch))
