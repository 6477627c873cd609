import torch
from torch.nn.functional import normalize

from llmrec.defenses.adversarial.rocse import StructureAndEmbedding, borrowed_noise
from llmrec.defenses.reliability import reliabilities
from llmrec.models.graph import Bipartite


def test_an_edge_between_opposite_vectors_carries_nothing():
    vectors = torch.tensor([[1.0, 0], [1, 0], [1, 0], [-1, 0]])
    assert reliabilities(Bipartite(torch.eye(2).to_sparse()), vectors, 0.5).tolist() == [1, 0]


def test_noise_points_along_a_node_of_the_same_kind():
    vectors = torch.randn(9, 16)
    cosines = borrowed_noise(vectors, [4, 5]) @ normalize(vectors).T
    assert (cosines.max(dim=1).values > 0.9999).all()
    assert (cosines.argmax(dim=1) < 4).tolist() == [True] * 4 + [False] * 5


def test_the_network_is_served_on_the_graph_of_its_best_epoch(trainer):
    made, defense = trainer("lightgcn:dim=8,lr=0.3,patience=10"), StructureAndEmbedding(warmup=0)
    made.active = [defense]
    assert made.converge() == made.context.validate(made.network)
    assert 0 < made.network.graph.values().mean() < 1
    assert not torch.equal(*(defense.view(made.network) for _ in "ab"))
