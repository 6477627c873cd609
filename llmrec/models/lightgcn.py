from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from llmrec.models.graph import normalized_adjacency, smooth
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch
from llmrec.models.pairwise import PairwisePass
from llmrec.registry.declaration import Search, register


@register("lightgcn", family="collaborative", fidelity="reconstructed", paper="he2020lightgcn")
class LightGCN(MatrixFactorization):
    """Matrix factorisation whose vectors are smoothed over the user-item graph.

    A layer replaces each vector by its neighbours' sum, scaled by the roots of both degrees. The
    score uses the mean over all layers, the learned vectors included, and the penalty only those.
    Every step smooths the whole graph, so batches are larger than the authors' and the rate is
    higher. Defences shift the smoothed vectors. It follows the usual statement of the model.
    """

    offers = MatrixFactorization.offers | {"graph"}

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
    _normalized: tuple[Tensor, Tensor] | None = None

    def outputs(self) -> tuple[Tensor, Tensor]:
        if self._normalized is None or self._normalized[0] is not self.graph:
            self._normalized = self.graph, normalized_adjacency(self.graph)
        learned = torch.cat([self.users.weight, self.items.weight])
        users, items = smooth(learned, self._normalized[1], self.config.layers).split(
            self.graph.shape
        )
        return users, items

    def forward(self, batch: Batch) -> PairwisePass:
        smoothed = PairwisePass(*self.outputs(), batch, 0, self.native)
        smoothed.penalty = super().forward(batch).penalty
        return smoothed
