import numpy as np
import torch

from llmrec.models.readers.masr import distances


def test_with_a_scale_of_ones_the_distance_is_euclidean():
    a, b = torch.randn(3, 4), torch.randn(5, 4)
    torch.testing.assert_close(distances(a, b, torch.ones(4)), torch.cdist(a, b) ** 2)
    torch.testing.assert_close(distances(a, b, torch.eye(4)[0] * 2), 4 * (a[:, :1] - b[:, 0]) ** 2)


def test_the_second_stage_orders_the_shortlist_and_nothing_else(built, parts):
    users, model = np.arange(30), built("masr:dim=8,shortlist=10")
    both = model.top_k(users, 15, parts.train.seen[users])
    model.apart.data[:] = 0
    first = model.top_k(users, 15, parts.train.seen[users])
    assert (both[:, :10] != first[:, :10]).any()
    assert (np.sort(both[:, :10]) == np.sort(first[:, :10])).all()
    assert (both[:, 10:] == first[:, 10:]).all()
