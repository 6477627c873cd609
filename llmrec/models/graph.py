"""The user-item graph, and smoothing vectors over it."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from llmrec.data import Dataset


def user_item_graph(data: Dataset) -> Tensor:
    """Sparse, users by items, with weight 1 on each pair."""
    edges = torch.tensor(data.pairs.select("user", "item").to_numpy().T.astype(np.int64))
    weights = torch.ones(edges.shape[1])
    return torch.sparse_coo_tensor(
        edges, weights, data.matrix.shape, check_invariants=True
    ).coalesce()


def normalized_adjacency(graph: Tensor) -> Tensor:
    """Over users and then items: each edge's weight over the roots of its two ends' degrees."""
    graph = graph.detach().coalesce()
    (users, items), size = graph.indices(), sum(graph.shape)
    edges = torch.stack([users, items + graph.shape[0]])
    edges, weights = torch.cat([edges, edges.flip(0)], dim=1), graph.values().tile(2)
    degrees = weights.new_zeros(size).index_add_(0, edges[0], weights)
    weights = weights / degrees[edges].prod(dim=0).sqrt().clamp_min(1e-12)
    both = torch.sparse_coo_tensor(edges, weights, (size, size), check_invariants=True)
    with warnings.catch_warnings(action="ignore"):  # PyTorch calls this layout a beta
        return both.to_sparse_csr()


def smooth(vectors: Tensor, adjacency: Tensor, layers: int) -> Tensor:
    """The mean of the vectors after 0, 1, ... ``layers`` products with a symmetric adjacency."""
    smoothed: Tensor = _Smooth.apply(vectors, adjacency, layers)
    return smoothed


class _Smooth(torch.autograd.Function):
    """The map is its own adjoint, so no layer is kept and no matrix is transposed."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, adjacency: Tensor, layers: int) -> Tensor:
        ctx.operator = adjacency, layers
        total = vectors = vectors / (layers + 1)
        for _ in range(layers):
            total = torch.addmm(vectors, adjacency, total)
        return total

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return smooth(upstream, *ctx.operator), None, None
