"""Random and learned views of a graph."""

import torch
from torch import Tensor, nn

from llmrec.models.graph import Bipartite, Edges


def kept(count: int, dropped: float, like: Tensor) -> Tensor:
    """1 for a random floor((1 - dropped) * count) of the places, and 0 for the rest."""
    return (torch.randperm(count) < int((1 - dropped) * count)).to(like)


def edge_dropout(edges: Bipartite, share: float) -> Tensor:
    return edges.weights * kept(len(edges.weights), share, edges.weights)


def node_dropout(edges: Bipartite, share: float) -> Tensor:
    users, items = (kept(size, share, edges.weights) for size in edges.sizes)
    return edges.weights * users[edges.pairs.targets] * items[edges.pairs.sources]


class EdgeScorer(nn.Module):
    """A logit for each edge: the dot product of a small layer on either end.

    One layer on both ends together would need a vector for every edge.
    """

    def __init__(self, dim: int, bias: float = 0, width: int = 16) -> None:
        super().__init__()
        self.targets, self.sources = (nn.Sequential(nn.Linear(dim, width), nn.Tanh()) for _ in "ts")
        self.bias = nn.Parameter(torch.tensor([float(bias)]))

    def forward(self, edges: Edges, targets: Tensor, sources: Tensor) -> Tensor:
        return edges.dots(self.targets(targets), self.sources(sources)) + self.bias

    def between(self, targets: Tensor, sources: Tensor) -> Tensor:
        """The same for rows that are paired as they stand."""
        return torch.sum(self.targets(targets) * self.sources(sources), dim=1) + self.bias
