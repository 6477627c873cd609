"""Graphs whose edges stay in place while their weights change, and smoothing over them."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from llmrec.data import Dataset


def user_item_graph(data: Dataset) -> Tensor:
    """Sparse, users by items, with weight 1 on each pair."""
    edges = torch.tensor(data.pairs.select("user", "item").to_numpy().T.astype(np.int64))
    weights = torch.ones(edges.shape[1])
    return torch.sparse_coo_tensor(
        edges, weights, data.matrix.shape, check_invariants=True
    ).coalesce()


class Sparse(NamedTuple):
    """A CSR matrix. On a CPU, PyTorch's bags multiply it several times faster than its own do."""

    starts: Tensor
    columns: Tensor
    weights: Tensor

    def __matmul__(self, vectors: Tensor) -> Tensor:
        return embedding_bag(
            self.columns,
            vectors.detach().contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.weights,
            include_last_offset=True,
        )


class Edges(nn.Module):
    """Each edge carries its source's vector to its target. Weights are in the order given here.

    No operation builds a vector for each edge, and all have gradients for weights and vectors.
    """

    targets: Tensor
    sources: Tensor

    def __init__(self, targets: Tensor, sources: Tensor, shape: tuple[int, int]) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("targets", targets, persistent=False)
        self.register_buffer("sources", sources, persistent=False)
        self._layouts: dict[tuple[bool, torch.device], tuple[Tensor, Tensor, Tensor]] = {}

    def __len__(self) -> int:
        return len(self.targets)

    def layout(self, flipped: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """The starts and columns of a CSR matrix, and the edge at each of its entries."""
        if (key := (flipped, self.targets.device)) not in self._layouts:
            rows, columns = (
                (self.sources, self.targets) if flipped else (self.targets, self.sources)
            )
            order = (rows * self.shape[not flipped] + columns).argsort(stable=True)
            counts = torch.bincount(rows + 1, minlength=self.shape[flipped] + 1)
            self._layouts[key] = counts.cumsum(0).int(), columns[order].int(), order
        return self._layouts[key]

    def matrix(self, weights: Tensor, flipped: bool = False) -> Sparse:
        starts, columns, order = self.layout(flipped)
        return Sparse(starts, columns, weights.detach().index_select(0, order))

    def spread(self, vectors: Tensor, weights: Tensor, flipped: bool = False) -> Tensor:
        """For each target, the weighted sum of its sources' vectors; or the reverse."""
        sums: Tensor = _Spread.apply(vectors, weights, self, flipped)
        return sums

    def dots(self, targets: Tensor, sources: Tensor) -> Tensor:
        """For each edge, the dot product of its ends' vectors."""
        products: Tensor = _Dots.apply(targets, sources, self)
        return products

    def degrees(self, weights: Tensor) -> Tensor:
        """For each edge, the summed weight of its target's edges."""
        sums = weights.new_zeros(self.shape[0]).index_add(0, self.targets, weights)
        return sums.index_select(0, self.targets)

    def shares(self, weights: Tensor) -> Tensor:
        """Weights that sum to 1 for each target that has any."""
        return weights / self.degrees(weights).clamp_min(1e-12)

    def softmax(self, logits: Tensor, gates: Tensor | float = 1) -> Tensor:
        return self.shares(logits.clamp(-15, 15).exp() * gates)


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, weights: Tensor, edges: Edges, flipped: bool) -> Tensor:
        ctx.save_for_backward(vectors, weights)
        ctx.edges, ctx.flipped = edges, flipped
        return edges.matrix(weights, flipped) @ vectors

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (vectors, weights), needed = ctx.saved_tensors, ctx.needs_input_grad
        ends = (vectors, upstream) if ctx.flipped else (upstream, vectors)
        back = ctx.edges.spread(upstream, weights, not ctx.flipped) if needed[0] else None
        return back, ctx.edges.dots(*ends) if needed[1] else None, None, None


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, targets: Tensor, sources: Tensor, edges: Edges) -> Tensor:
        ctx.save_for_backward(targets, sources)
        ctx.edges, zeros = edges, targets.new_zeros(len(edges))
        with warnings.catch_warnings(action="ignore"):  # PyTorch calls this layout a beta
            pattern = torch.sparse_csr_tensor(
                *edges.layout()[:2], zeros, edges.shape, check_invariants=False
            )
        found = torch.sparse.sampled_addmm(pattern, targets, sources.T, beta=0)
        return zeros.index_copy(0, edges.layout()[2], found.values())

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        targets, sources = ctx.saved_tensors
        return ctx.edges.spread(sources, upstream), ctx.edges.spread(targets, upstream, True), None


class Bipartite(nn.Module):
    """The user-item graph. Its nodes are the users and then the items; a weight is for a pair."""

    weights: Tensor

    def __init__(self, graph: Tensor) -> None:
        super().__init__()
        graph = graph.detach().coalesce()
        (users, items), (n_users, n_items) = graph.indices(), graph.shape
        ends, size = torch.stack([users, items + n_users]), n_users + n_items
        self.sizes = [n_users, n_items]
        #: From items to users, and over all nodes in both directions.
        self.pairs = Edges(users, items, (n_users, n_items))
        self.both = Edges(ends.flatten(), ends.flip(0).flatten(), (size, size))
        self.register_buffer("weights", graph.values(), persistent=False)

    def normalized(self, weights: Tensor) -> Tensor:
        """For ``both``: each edge's weight over the roots of its two ends' degrees."""
        degrees = self.both.degrees(weights.tile(2)).view(2, -1)
        return (weights * (degrees[0] * degrees[1]).clamp_min(1e-12).rsqrt()).tile(2)

    def adjacency(self, weights: Tensor) -> Sparse:
        return self.both.matrix(self.normalized(weights))

    def hop(self, vectors: Tensor) -> Tensor:
        """One layer over the graph's own weights."""
        return self.both.spread(vectors, self.normalized(self.weights))

    def layered(self, vectors: Tensor, weights: Sequence[Tensor]) -> Tensor:
        """``smooth`` for weights of ``both`` that are learned, or that differ between layers."""
        total = vectors
        for each in weights:
            total = total + (vectors := self.both.spread(vectors, each))
        return total / (len(weights) + 1)

    def agreement(self, nodes: Tensor) -> Tensor:
        """For each pair, the cosine of its ends, on a scale from 0 to 1."""
        return (1 + self.pairs.dots(*normalize(nodes).split(self.sizes))) / 2


def smooth(vectors: Tensor, adjacency: Sparse, layers: int) -> Tensor:
    """The mean of the vectors after 0, 1, ... ``layers`` products with a symmetric adjacency."""
    smoothed: Tensor = _Smooth.apply(vectors, adjacency, layers)
    return smoothed


class _Smooth(torch.autograd.Function):
    """The map is its own adjoint, so no layer is kept and no matrix is transposed."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, adjacency: Sparse, layers: int) -> Tensor:
        ctx.operator = adjacency, layers
        total = vectors = vectors / (layers + 1)
        for _ in range(layers):
            total = (adjacency @ total).add_(vectors)
        return total

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return smooth(upstream, *ctx.operator), None, None
