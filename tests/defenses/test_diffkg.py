import numpy as np
import pytest
import torch

from llmrec.defenses.self_supervised.diffkg import KnowledgeDiffusion


@pytest.fixture
def ready(trainer):
    made, defense = trainer("kg-gcn:dim=8"), KnowledgeDiffusion(keep=0.3)
    defense.pretrain(made)
    return made.network, defense


def test_the_denoiser_decides_which_of_an_items_own_triples_stay(ready, monkeypatch):
    network, defense = ready
    monkeypatch.setattr(defense.diffusion, "reverse", lambda rows: torch.ones_like(rows).cumsum(0))
    defense.rebuild(network)
    facts = network.facts
    best = (
        torch.zeros(facts.shape[0]).long().scatter_reduce(0, facts.targets, facts.sources, "amax")
    )
    assert facts.sources[network.gates > 0].tolist() == best.tolist()


def test_the_users_change_what_the_denoiser_learns(ready):
    (network, defense), slopes = ready, []
    defense.diffusion.eval()
    for _ in range(2):
        network.users.weight.data.normal_()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            loss = defense.loss(network, np.arange(10))
        slopes += torch.autograd.grad(loss, defense.diffusion.write.weight)
    assert not torch.allclose(*slopes, atol=1e-3)
