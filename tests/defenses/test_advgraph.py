import itertools

import numpy as np
import pytest
import torch

from llmrec.defenses.adversarial.advgraph import Flips
from llmrec.models.gates import arm_slope


def test_the_estimate_has_the_mean_of_the_exact_gradient():
    torch.manual_seed(0)
    logits = torch.tensor([-1.0, 0.3, 1.2], requires_grad=True)

    def loss(z):
        return ((z * torch.tensor([1, -2, 0.5])).sum(-1, keepdim=True) + 0.5) ** 2

    graphs = torch.tensor(list(itertools.product([False, True], repeat=3)))
    chances = torch.where(graphs, logits.sigmoid(), 1 - logits.sigmoid()).prod(dim=1)
    (exact,) = torch.autograd.grad(chances @ loss(graphs), logits)
    found = arm_slope(logits.detach().tile(100_000, 1), loss).mean(dim=0)
    torch.testing.assert_close(found, exact, atol=0.01, rtol=0)


@torch.no_grad()
def expected_loss(flips, network, batch):
    return np.mean([flips.losses(network, batch, flips.draw()).mean() for _ in range(40)])


def test_learned_flips_harm_more_than_even_ones_within_the_budget(one_pass):
    trainer, _ = one_pass("lightgcn:dim=8,lr=0.1")
    trainer.run(10)
    rng, network = np.random.default_rng(0), trainer.network
    flips, batch = Flips(trainer, 0.1, rng), next(trainer.samples.epoch(rng))
    even = expected_loss(flips, network, batch)
    for _ in range(60):
        flips.ascend(network, batch, 0.3)
    assert flips.logits.sigmoid().sum() == pytest.approx(flips.budget, rel=0.05)
    assert expected_loss(flips, network, batch) > 1.05 * even
