import pytest
import torch

from llmrec.defenses.self_supervised.kgcl import KnowledgeGuided, keep_chances


def test_a_stabler_item_never_keeps_fewer_edges():
    chances = keep_chances(torch.linspace(-1, 1, 20), 0.3)
    assert (chances.diff() >= 0).all()
    assert chances[0] < 0.5 < chances[-1] <= 0.95
    assert keep_chances(torch.ones(3), 0.3).tolist() == pytest.approx([0.7] * 3)


def test_an_item_that_leans_on_its_triples_loses_more_edges(trainer):
    made, defense = trainer("kg-gcn:dim=8"), KnowledgeGuided(drop=0.3)
    network = made.network
    network.items.weight.data[::2] *= 100
    network.items.weight.data[1::2] = 0
    network.entities.weight.data.normal_()
    defense.renew(network, made)
    pairs = network.edges.pairs
    kept = (defense.views[0].weights[: len(pairs)] > 0).float()
    assert kept[pairs.sources % 2 == 0].mean() > kept[pairs.sources % 2 == 1].mean() + 0.2
