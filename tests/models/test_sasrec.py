import pytest
import torch

from llmrec.errors import MethodError
from llmrec.models.sequential.sasrec import SASRec


def test_an_item_sees_those_before_it_in_order_and_nothing_else(states):
    model = SASRec(dim=8, layers=1)
    found = states(model, [9], [1, 2, 3], [1, 2, 4], [2, 1, 3])[1:].view(3, 3, -1)
    torch.testing.assert_close(found[0, :2], found[1, :2])
    assert not torch.allclose(found[0, 2], found[2, 2], atol=1e-3)


def test_heads_must_divide_the_vectors():
    with pytest.raises(MethodError, match="do not divide"):
        SASRec(dim=9)
