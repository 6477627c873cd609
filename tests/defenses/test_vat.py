from types import SimpleNamespace

import pytest
import torch

from llmrec.defenses.adversarial.vat import VulnerabilityAware


def test_a_user_with_half_the_mean_loss_gets_the_larger_radius():
    defense = VulnerabilityAware()
    defense.eps = 1
    batch = SimpleNamespace(users=torch.tensor([0, 3, 3, 7]))
    radii = defense.radius(SimpleNamespace(batch=batch, losses=torch.tensor([1, 0.5, 1.5, 3])))
    assert radii.tolist() == pytest.approx([1.4621, 1, 1, 0.8349], abs=1e-4)


def test_the_shifts_have_those_lengths(one_pass):
    (_, forward), defense = one_pass("mf:dim=8"), VulnerabilityAware()
    defense.eps = 0.1
    shifts = forward.worst_shifts(radii := defense.radius(forward))
    torch.testing.assert_close(shifts["positive"].norm(dim=1), radii)
    torch.testing.assert_close(defense.shifted_losses(forward, None), forward.shifted(shifts))
