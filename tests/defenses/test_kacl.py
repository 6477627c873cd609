import torch

from llmrec.defenses.self_supervised.kacl import KnowledgeAdaptive


def test_the_contrast_trains_both_gates_and_aligns_the_two_graphs(one_pass):
    (made, forward), defense = one_pass("kg-gcn:dim=8"), KnowledgeAdaptive(weight=1)
    defense.pretrain(made)
    loss = defense.contrast(made.network.train().forward(forward.batch), made.network)
    scorers = [
        each.targets[0].weight for each in (defense.encoder.of_pairs, defense.encoder.of_facts)
    ]
    assert all(each.any() for each in torch.autograd.grad(loss, scorers))
    made.active = [defense]
    made.run(30)
    _, gated, known = made.network.outputs()[1].chunk(3, dim=1)
    assert defense.agreement(gated, known) < defense.agreement(gated, known.roll(1, 0)) - 0.3
