import numpy as np
import pytest
import torch

from llmrec.models.graph import Bipartite, smooth, user_item_graph
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Batch


@pytest.fixture
def model(shop):
    torch.manual_seed(0)
    made = LightGCN(dim=4, layers=2, l2=0.5)
    made.build(shop)
    made.graph = user_item_graph(shop)
    return made


@pytest.mark.parametrize("weighted", [False, True])
def test_outputs_are_the_mean_of_the_layers_on_the_present_graph(model, weighted):
    model.outputs()
    if weighted:
        model.graph = model.graph * torch.rand(model.graph.shape).round(decimals=1)
    edges = model.graph.to_dense().numpy()
    edges = edges / np.sqrt(np.outer(edges.sum(1), edges.sum(0))).clip(1e-12)
    users, items = model.users.weight.numpy(force=True), model.items.weight.numpy(force=True)
    expected = (
        (users + edges @ items + edges @ edges.T @ users) / 3,
        (items + edges.T @ users + edges.T @ edges @ items) / 3,
    )
    for found, twin in zip(model.outputs(), expected, strict=True):
        np.testing.assert_allclose(found.detach(), twin, atol=1e-7)


def test_the_penalty_is_on_the_learned_vectors(model):
    own = torch.cat([model.users.weight[:1], model.items.weight[:2]])
    forward = model.forward(Batch(*torch.tensor([[0], [0], [1], [0]])))
    assert forward.penalty.item() == pytest.approx(own.square().sum().item() / 4)


def test_smoothing_has_right_first_and_second_derivatives():
    graph = torch.tensor([[1.0, 2, 0], [0, 1, 0]], dtype=torch.float64).to_sparse()
    vectors = torch.rand(5, 2, dtype=torch.float64, requires_grad=True)

    def bent(each):
        return smooth(each, Bipartite(graph).adjacency(graph.coalesce().values()), 3).square()

    assert torch.autograd.gradcheck(bent, vectors)
    assert torch.autograd.gradgradcheck(bent, vectors)
