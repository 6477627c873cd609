import pytest
import torch

from llmrec.defenses.self_supervised.diffusion import Diffusion
from llmrec.defenses.self_supervised.recdiff import SocialDiffusion


def test_corruption_has_the_stated_moments_and_an_oracle_undoes_it(monkeypatch):
    diffusion, clean, steps = Diffusion(2, 4, 5, 0.1, 0.36), torch.full((20_000, 2), 3.0), []
    noisy = diffusion.corrupt(clean, torch.full((20_000,), 5))
    assert (noisy.mean(), noisy.var()) == pytest.approx((3 * 0.8, 0.36), abs=0.02)
    monkeypatch.setattr(diffusion, "predict", lambda _, step: steps.append(int(step)) or clean)
    torch.testing.assert_close(diffusion.reverse(noisy), clean)
    assert steps == [5, 4, 3, 2, 1]


def test_lists_are_fixed_and_depend_on_the_denoiser_which_learns(trainer):
    made, defense = trainer("social-gcn:dim=8"), SocialDiffusion(weight=1)
    defense.pretrain(made)
    made.active = [defense]
    made.run(1)
    first = defense.error
    made.run(25)
    assert defense.error < first / 2
    before = made.network.outputs()[0]
    assert torch.equal(before, made.network.outputs()[0])
    defense.diffusion.write.weight.data *= 2
    assert not torch.allclose(before, made.network.outputs()[0])
