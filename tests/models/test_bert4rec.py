import numpy as np
import pytest
import torch

from llmrec.models.sequential.bert4rec import BERT4Rec
from llmrec.models.windows import Windows


def test_an_item_sees_later_ones_and_a_list_comes_from_a_hidden_item_at_the_end(states):
    model = BERT4Rec(dim=8)
    found = states(model, [1, 2, 60], [1, 3, 60])
    assert not torch.allclose(found[0], found[3], atol=1e-3)
    torch.testing.assert_close(states(model, [1, 2], [1, 3], call="ask"), found[[2, 5]])


def test_every_answer_is_hidden_from_the_input(tours):
    model, items = BERT4Rec(hidden=0.25), torch.arange(4000) % 60
    model.build(tours)
    task = model.pose(Windows(items, torch.full((100,), 40)), np.random.default_rng(0))
    assert torch.equal((task.inputs.items != items).nonzero()[:, 0], task.answers)
    assert set(task.inputs.items[task.places].tolist()) == {model.mask}
    assert len(task.answers) == pytest.approx(1040, abs=80)
