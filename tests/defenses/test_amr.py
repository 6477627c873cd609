import pytest
import torch

from llmrec.defenses.adversarial.amr import AdversarialMultimedia
from llmrec.models.perturbation import Perturbation


@pytest.mark.parametrize("model", ["feature-mf:dim=8", "vbpr:dim=8,content=4"])
def test_it_is_the_loss_at_the_worst_shift_of_the_features_themselves(one_pass, model):
    (trainer, forward), defense = one_pass(model), AdversarialMultimedia()
    defense.eps, network = 0.3, trainer.network

    def losses(shifts):
        return network.shifted(forward.batch, shifts)

    expected = losses(Perturbation(0.3).shifts(network.tensors(["features"]), losses))
    found = defense.shifted_losses(forward, trainer)
    assert found.sum() > forward.losses.sum()
    torch.testing.assert_close(found, expected)
    slopes = (
        torch.autograd.grad(x.sum(), network.projection, None, True) for x in (found, expected)
    )
    torch.testing.assert_close(*slopes, atol=1e-3, rtol=1e-3)


def test_without_a_projection_nothing_is_shifted(one_pass):
    (trainer, forward), defense = one_pass("feature-mf:dim=8"), AdversarialMultimedia()
    defense.eps, trainer.network.projection.data[:] = 0.3, 0
    forward = trainer.network.forward(forward.batch)
    torch.testing.assert_close(defense.shifted_losses(forward, trainer), forward.losses)
