from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, VectorModel
from llmrec.models.network import Batch, Network
from llmrec.models.pairwise import PairwisePass, stack_losses
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, register


@register("mf", family="collaborative", fidelity="reconstructed", paper="rendle2009bpr")
class MatrixFactorization(VectorModel, Network):
    """Matrix factorisation, trained to rank a user's items above the others (BPR).

    Every event is a positive, whatever its rating. A user with nothing to train on, such as one
    whom a detector removed, is served the mean user's list.
    """

    offers = Network.offers | {"triple-vectors"}

    class Config(Network.Config):
        l2: Annotated[float, Search(1e-3, 1e-1)] = Field(
            0.015, ge=0, description="Penalty on the squared length of each sample's vectors."
        )

    config: Config
    known: Tensor

    def build(self, data: Dataset) -> None:
        self.users = Table(data.n_users, self.config.dim, deviation=0.01)
        self.items = Table(data.n_items, self.config.dim, deviation=0.01)
        self.register_buffer("known", torch.from_numpy(data.lengths > 0))

    def forward(self, batch: Batch) -> PairwisePass:
        return PairwisePass(self.users, self.items, batch, self.config.l2, self.native)

    @property
    def in_core(self) -> bool:
        return self.native and type(self).forward is MatrixFactorization.forward

    def stack_losses(self, stack: Batch) -> Tensor:
        if self.in_core:
            return stack_losses(self.users, self.items, stack)
        return super().stack_losses(stack)

    def outputs(self) -> tuple[Tensor, Tensor]:
        """The vectors of all users and items whose dot products are the scores."""
        return self.users.weight, self.items.weight

    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        table, items, known = (each.numpy(force=True) for each in (*self.outputs(), self.known))
        vectors = table[users]
        if not known[users].all():
            vectors[~known[users]] = table[known].mean(axis=0)
        return vectors, items
