import pytest
import torch

from llmrec.defenses.adversarial.acae import AdversarialAutoencoder
from llmrec.models.perturbation import Perturbation


def test_each_matrix_has_one_norm_and_a_pass_of_its_own(one_pass):
    (trainer, forward), defense = one_pass("cae:dim=8"), AdversarialAutoencoder(decoder=3)
    defense.eps, network, passes = 0.1, trainer.network, []
    shifts = defense.shifts(forward, trainer)
    assert list(shifts) == ["decoder.weight", "encoder.weight"]
    for name, shift in shifts.items():
        assert shift.norm() == pytest.approx(0.1)
        noise = Perturbation(0.1, "whole", "random").shifts({name: shift}, None)
        passes.append(network.shifted(forward.batch, {name: shift}))
        assert passes[-1].sum() > network.shifted(forward.batch, noise).sum()
    expected = (3 * passes[0] + passes[1]) / 4
    torch.testing.assert_close(defense.shifted_losses(forward, trainer), expected)
