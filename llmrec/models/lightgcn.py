from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from llmrec.errors import IncompatibleError
from llmrec.models.graph import Bipartite, Sparse, smooth
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch
from llmrec.models.pairwise import PairwisePass
from llmrec.registry.declaration import Search, register


@register(
    "lightgcn", family="collaborative", fidelity="reconstructed", paper="he2020lightgcn", version=2
)
class LightGCN(MatrixFactorization):
    """Matrix factorisation whose vectors are smoothed over the user-item graph.

    A layer replaces each vector by its neighbours' sum, scaled by the roots of both degrees. The
    score uses the mean over all layers, the learned vectors included, and the penalty only those.
    Every step smooths the whole graph, so batches are larger than the authors' and the rate is
    higher. Defences shift the smoothed vectors. It follows the usual statement of the model.
    """

    offers = MatrixFactorization.offers | {"graph", "propagation"}

    class Config(MatrixFactorization.Config):
        steps: ClassVar[int] = 8

        layers: int = Field(3, ge=0, le=10, description="Rounds of smoothing.")
        lr: Annotated[float, Search(2e-3, 5e-2)] = Field(
            0.02, gt=0, le=10, description="Adam's learning rate."
        )
        l2: Annotated[float, Search(1e-5, 1e-2)] = Field(
            0.001, ge=0, description="Penalty on the squared length of each sample's own vectors."
        )

    config: Config
    _prepared: tuple[Tensor, Bipartite, Sparse] | None = None
    _encoder: tuple[str, Callable[[Any], Tensor]] | None = None

    @property
    def edges(self) -> Bipartite:
        return self._prepare()[1]

    def inputs(self) -> Tensor:
        """The vectors that are smoothed: the users' and then the items'."""
        return torch.cat([self.users.weight, self.items.weight])

    def smoothed(self, vectors: Tensor, adjacency: Sparse | None = None) -> Tensor:
        """Over the network's graph, or over another."""
        own = self._prepare()[2] if adjacency is None else adjacency
        return smooth(vectors, own, self.config.layers)

    def nodes(self) -> Tensor:
        """The network's own vectors for all users and items."""
        return self.smoothed(self.inputs())

    def encode_with(self, defense: str, nodes: Callable[[Any], Tensor]) -> None:
        """From now on, train and score with what ``nodes`` makes of this network."""
        if self._encoder is not None:
            raise IncompatibleError(
                f"{self._encoder[0]} and {defense} each replace the network's encoder. Use one."
            )
        self._encoder = defense, nodes

    def outputs(self) -> tuple[Tensor, Tensor]:
        nodes = self._encoder[1](self) if self._encoder else self.nodes()
        users, items = nodes.split(self.graph.shape)
        return users, items

    def _prepare(self) -> tuple[Tensor, Bipartite, Sparse]:
        if self._prepared is None or self._prepared[0] is not self.graph:
            edges = Bipartite(self.graph)
            self._prepared = self.graph, edges, edges.adjacency(edges.weights)
        return self._prepared

    def forward(self, batch: Batch) -> PairwisePass:
        smoothed = PairwisePass(*self.outputs(), batch, 0, self.native)
        smoothed.penalty = super().forward(batch).penalty
        return smoothed
