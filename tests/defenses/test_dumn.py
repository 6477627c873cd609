import pytest
import torch

from llmrec.defenses.purification.dumn import triplet_losses
from llmrec.models.readers.feedback_memory import CLICK, DISLIKE, LIKE, UNCLICK, purified


def test_clicks_become_orthogonal_to_dislikes_if_there_are_any():
    pooled = torch.randn(2, 4, 3, 5)
    pooled[1, DISLIKE] = 0
    found = purified(pooled, 1)
    for implicit, explicit in (CLICK, DISLIKE), (UNCLICK, LIKE):
        assert (found[:, implicit] * found[:, explicit]).sum(-1).abs().max() < 1e-5
    assert torch.equal(found[1, CLICK], pooled[1, CLICK])


def test_a_write_must_lean_to_its_own_behaviour():
    tokens, masks = torch.eye(4).view(1, 4, 1, 4), torch.ones(1, 4, 1, dtype=torch.bool)
    assert triplet_losses(tokens, tokens, masks, 0.2) == 0
    assert triplet_losses(tokens[:, [1, 0, 3, 2]], tokens, masks, 0.2) == pytest.approx(1.2)


def test_the_purification_is_saved_with_the_model(fit):
    assert fit("dumn", "feedback-memory:dim=4,epochs=1")[0].state()["purity"] == 1
