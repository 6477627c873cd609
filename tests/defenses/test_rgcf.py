import pytest
import torch

from llmrec.defenses.purification.rgcf import ReliableGraph
from llmrec.defenses.reliability import reliabilities
from llmrec.errors import IncompatibleError
from llmrec.models.graph import Bipartite


def test_cosines_of_one_zero_and_minus_one_weigh_one_a_half_and_nothing():
    vectors = torch.tensor([[1.0, 0]] * 4 + [[0, 1], [-1, 0]])
    found = reliabilities(Bipartite(torch.eye(3).to_sparse()), vectors, 0.02)
    assert found.tolist() == [1, 0.5, 0]


def test_only_the_second_graph_has_more_edges_and_lists_use_the_weights(trainer):
    made, defense = trainer("lightgcn:dim=8"), ReliableGraph()
    network, pairs = made.network, made.data.matrix.nnz
    defense.pretrain(made)
    defense.renew(network, made)
    assert len(defense.diverse.weights) > 1.05 * pairs
    assert len(network.edges.weights) == pairs
    assert not torch.allclose(torch.cat(network.outputs()), network.nodes(), atol=1e-4)


def test_two_defences_cannot_both_replace_the_encoder(fit):
    with pytest.raises(IncompatibleError, match="rgcf and recdiff"):
        fit("rgcf+recdiff", "social-gcn")
