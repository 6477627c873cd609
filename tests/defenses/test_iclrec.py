import pytest
import torch

from llmrec.defenses.self_supervised.iclrec import IntentContrast


def test_histories_of_one_intent_are_not_each_others_rivals():
    losses = []
    for spare in (True, False):
        defense = IntentContrast(spare=spare)
        defense.centroids = torch.tensor([[1.0, 0], [-99, 0]])
        losses.append(defense.intent_loss(torch.randn(8, 2), torch.randn(4, 2)))
    assert losses[0] == pytest.approx(0, abs=1e-6)
    assert losses[1] > 1


def test_intents_are_renewed_each_epoch_and_are_constants(trainer):
    made, defense = trainer("sasrec:dim=8"), IntentContrast()
    defense.pretrain(made)
    before, made.active = defense.centroids, [defense]
    made.run(1)
    assert before.shape == (30, 8)
    assert not torch.equal(before, defense.centroids)
    assert not defense.centroids.requires_grad
