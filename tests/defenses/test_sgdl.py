import numpy as np
import pytest
import torch

from llmrec.defenses.purification import sgdl


def test_the_clean_share_is_that_of_the_low_losses():
    losses = np.random.default_rng(0).normal(np.repeat([0.2, 2], [800, 200]), 0.1)
    assert sgdl.clean_share(np.arange(1000) % 4, losses) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(("shares", "switch"), [([1, 1, 0, 1], 4), ([1] * 9, 10)])
def test_it_switches_at_the_first_crossing_or_at_half_time(shares, switch, fit, monkeypatch):
    told = iter(shares)
    monkeypatch.setattr(sgdl, "clean_share", lambda *_: next(told))
    assert fit("sgdl:history=2", "mf:dim=8,epochs=20")[1].chosen["sgdl.switch"] == switch


def test_the_memorised_pairs_decide_what_the_weights_learn(one_pass):
    (_, forward), guide, slopes = one_pass("mf:dim=8,lr=0.1"), sgdl.Guide(), []
    for judges in (forward.losses.argsort()[:100], forward.losses.argsort()[-100:]):
        torch.manual_seed(0)
        loss = guide.trial_loss(forward.vectors, forward.batch, forward.batch.take(judges))
        learned = torch.autograd.grad(loss, [guide.weigh[2].weight, guide.choose.weight])
        assert all(each.any() for each in learned)
        slopes.append(learned[0].flatten())
    assert torch.cosine_similarity(*slopes, dim=0) < -0.5
