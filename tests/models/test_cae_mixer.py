import numpy as np
import torch


def test_its_noise_weights_learn_only_from_a_pass_with_noise(built):
    model = built("cae-mixer:dim=8")
    batch = model.read(np.arange(9))
    clean = model.forward(batch)
    noisy = model.shifted(batch, {"second_noise": torch.ones(8)})
    for loss, learns in (clean.losses.sum() + clean.penalty, False), (noisy.sum(), True):
        assert torch.autograd.grad(loss, model.listener.weight)[0].any() == learns
