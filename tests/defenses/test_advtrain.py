import numpy as np
import pytest
import torch

from llmrec.defenses.adversarial.advtrain import AdversarialSubstitution, reading, worst_mixture

MODEL = "sasrec:dim=8,epochs=3"


@pytest.fixture
def scene(trainer):
    made = trainer(MODEL)
    return made, made.network, next(made.samples.epoch(np.random.default_rng(0)))


def mean_loss(network, batch, mixture, candidates):
    table = network.items.weight
    mixed = reading(batch, mixture, table[batch.windows.items], table[candidates])
    return network.forward(mixed).losses.mean()


def test_mixtures_are_distributions_that_hurt_more_than_random_ones_of_equal_mass(scene):
    _, network, batch = scene
    everything = torch.arange(network.mask)
    worst = worst_mixture(network, batch, everything, steps=3, size=0.02)
    assert worst.min() >= 0
    torch.testing.assert_close(worst.sum(1), torch.ones(len(worst)))
    shuffled = torch.cat([worst[:, :1], worst[:, 1:][:, torch.randperm(network.mask)]], dim=1)
    clean = network.forward(batch).losses.mean()
    harm, chance = (mean_loss(network, batch, m, everything) - clean for m in (worst, shuffled))
    assert harm > 3 * abs(chance)


def test_a_sample_of_candidates_moves_as_much_mass_as_the_whole_catalogue(scene):
    _, network, batch = scene
    kept = [
        worst_mixture(network, batch, torch.arange(0, network.mask, step), 1, 0.1)[:, 0].mean()
        for step in (1, 4)
    ]
    assert float(kept[1] / kept[0]) == pytest.approx(1, abs=0.1)


def test_a_second_step_replaces_the_share_of_inputs_and_keeps_the_answers(scene):
    made, network, batch = scene
    defense, steps = AdversarialSubstitution(share=0.3), []
    defense.rng = np.random.default_rng(0)
    defense.step(batch, made, steps.append)
    assert steps[0] is batch
    assert steps[1].positives is batch.positives
    changed = (steps[1].windows.vectors != network.items.weight[batch.windows.items]).any(1)
    assert changed.float().mean() == pytest.approx(0.3, abs=0.07)
    assert network.training


def test_no_share_is_the_baseline(fit):
    plain, idle, active = (fit(d, MODEL)[0] for d in ("none", "advtrain:share=0", "advtrain"))
    assert torch.equal(plain.items.weight, idle.items.weight)
    assert not torch.allclose(plain.items.weight, active.items.weight, atol=0.01)
