import torch

from llmrec.defenses.self_supervised.adagcl import AdaptiveContrast


def test_more_sparsity_closes_more_gates_exactly(one_pass):
    (made, forward), closed = one_pass("lightgcn:dim=8,layers=2"), []
    network = made.network
    for sparsity in (0, 1):
        (defense := AdaptiveContrast(sparsity=sparsity)).pretrain(made)
        for _ in range(30):
            defense.teach(network, forward.batch, 0.5)
        gates = defense.denoising.gates(network.edges, network.nodes(), None)[0]
        closed.append(float((torch.cat(gates) == 0).float().mean()))
    assert closed[1] > 0.5 > closed[0]


def test_the_generators_scores_decide_the_first_view(trainer, monkeypatch):
    made, defense = trainer("lightgcn:dim=8"), AdaptiveContrast()
    defense.pretrain(made)
    logits = torch.randn(made.data.matrix.nnz)
    monkeypatch.setattr(defense.generative, "logits", lambda *_: logits)
    defense.renew(made.network, made)
    assert torch.equal(defense.generated > 0, logits > 0)
