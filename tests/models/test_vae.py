import numpy as np
import torch


def test_the_priors_weight_doubles_with_the_users_items(built, parts):
    model = built("vae:dim=4,gamma=0.5")
    batch = model.pose(np.arange(9), np.random.default_rng(0))
    done = model.forward(batch)
    assert done.inner["weights"].tolist() == (parts.train.lengths[:9] / 2).tolist()
    assert not torch.allclose(done.inner["code"], model.encode(batch))
