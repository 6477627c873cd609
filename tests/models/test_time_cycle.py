import numpy as np
import torch

from llmrec.models.readers.time_cycle import waves


def test_the_product_of_two_waves_depends_on_their_difference_alone():
    a, b, c, d = waves(torch.tensor([1.0, 3, 11, 13]), torch.tensor([0.1, 0.7]))
    torch.testing.assert_close(a @ b, c @ d)
    assert not torch.isclose(a @ b, a @ c)


def test_scores_depend_on_the_weekday(built):
    model = built("time-cycle:dim=8")
    batch = model.pose(np.arange(20), np.random.default_rng(0))
    later = batch.giving(weekday=(batch.given["weekday"] + 3) % 7)
    assert not torch.allclose(*(model.rescore(each, batch.positives) for each in (batch, later)))
