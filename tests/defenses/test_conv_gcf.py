import pytest
import torch

from llmrec.defenses.adversarial.conv_gcf import Discriminator, GenerativeNoise
from llmrec.models.perturbation import Perturbation


@pytest.fixture
def ready(one_pass):
    (trainer, forward), defense = one_pass("conv-cf:dim=9"), GenerativeNoise()
    defense.eps, defense.discriminator = 0.05, Discriminator(*trainer.data.matrix.shape)
    defense.optimizer = trainer.optimizer_for(defense.discriminator)
    return trainer, forward, defense


def test_the_noise_layers_harm_more_than_random_noise(ready):
    trainer, forward, defense = ready
    noise = Perturbation(0.05, direction="random").shifts(defense.noise(forward, trainer), None)
    random = defense.generator_losses(trainer.network.forward(forward.batch.giving(**noise)))
    assert (defense.shifted_losses(forward, trainer) > random).all()


def test_the_generator_learns_through_the_discriminator_which_learns_too(ready):
    trainer, forward, defense = ready
    fooling = (defense.generator_losses(forward) - forward.losses).sum()
    assert torch.autograd.grad(fooling, trainer.network.blocks[0].weight)[0].abs().max() > 1e-6
    for _ in range(30):
        defense.step(forward.batch, trainer, lambda _: None)
    rows = forward.batch.given["rows"], defense.generated
    real, fake = (defense.discriminator(forward.batch.users, each).mean() for each in rows)
    assert real > fake + 0.1
