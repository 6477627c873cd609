import numpy as np
import torch


def test_users_with_one_row_differ_by_their_own_vectors(built):
    model = built("cae:dim=8")
    batch = model.read(np.array([0, 1]))
    same = batch.giving(inputs=batch.given["inputs"][[0, 0]])
    assert not torch.equal(*model.encode(same))
    model.users.weight.data[:] = 0
    assert torch.equal(*model.encode(same))
    assert not torch.equal(*model.encode(batch))
