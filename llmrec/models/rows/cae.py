from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from llmrec.data import Dataset
from llmrec.models.network import Batch
from llmrec.models.own import OwnPass
from llmrec.models.rows.base import RowNetwork
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, register


@register("cae", family="autoencoder", fidelity="reconstructed", paper="wu2016collaborative")
class CollaborativeAutoencoder(RowNetwork):
    """An autoencoder with one hidden layer, to which each user adds a vector of their own.

    It rebuilds a user's row of items from sigmoid(W y + p + b), under the log loss summed over all
    items. The input is not corrupted: that is `cdae`.
    """

    offers = RowNetwork.offers | {"autoencoder"}

    class Config(RowNetwork.Config):
        lr: Annotated[float, Search(2e-3, 3e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's learning rate."
        )
        l2: Annotated[float, Search(0.3, 30)] = Field(
            3, ge=0, description="Penalty on the squared weights, against the loss of all users."
        )
        patience: int = Field(15, ge=1, description="Epochs without a better validation score.")

    config: Config

    def build(self, data: Dataset) -> None:
        super().build(data)
        self.encoder = nn.Linear(data.n_items, self.config.dim)
        self.users = Table(data.n_users, self.config.dim, deviation=0.01)

    def encode(self, batch: Batch) -> Tensor:
        hidden: Tensor = self.encoder(batch.given["inputs"]) + self.users.weight[batch.users]
        return hidden.sigmoid() - 0.5

    def forward(self, batch: Batch) -> OwnPass:
        logits, rows = self.decoder(self.encode(batch)), batch.given["rows"]
        losses = binary_cross_entropy_with_logits(logits, rows, reduction="none").sum(dim=1)
        squares = sum(
            torch.dot(*[each.weight.flatten()] * 2) for each in (self.encoder, self.decoder)
        )
        own = self.users.weight[batch.users].square().sum() / len(rows)
        return OwnPass(batch, losses, (squares / len(self.users.weight) + own) * self.config.l2 / 2)
