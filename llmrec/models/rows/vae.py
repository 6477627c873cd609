import math
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import normalize, silu

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.models.network import Batch
from llmrec.models.own import OwnPass
from llmrec.models.rows.base import RowNetwork
from llmrec.registry.declaration import Search, register

LAYERS = 5


def log_normal(values: Tensor, mean: Tensor | float, log_variance: Tensor) -> Tensor:
    return (
        -((values - mean).square() / log_variance.exp() + log_variance + math.log(2 * math.pi)) / 2
    )


class Encoder(nn.Module):
    """Each layer also gets the sum of all the earlier ones' outputs."""

    def __init__(self, items: int, width: int, dim: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width if n else items, width) for n in range(LAYERS))
        self.norms = nn.ModuleList(nn.LayerNorm(width, eps=0.1) for _ in range(LAYERS))
        self.moments = nn.Linear(width, 2 * dim)

    def forward(self, hidden: Tensor) -> tuple[Tensor, ...]:
        """The mean and the log of the variance."""
        total = hidden.new_zeros(())
        for layer, norm in zip(self.layers, self.norms, strict=True):
            total = total + (hidden := norm(silu(layer(hidden) + total)))
        return torch.chunk(self.moments(hidden), 2, dim=1)


@register("vae", family="autoencoder", fidelity="checked", paper="shenbin2020recvae")
class VariationalAutoencoder(RowNetwork):
    """A variational autoencoder with a softmax over the items: the network of `recvae`.

    Its prior is the standard normal, whose weight grows with the user's number of items. Its input
    is not corrupted, and its two halves train together. Lists are made from the mean.
    """

    offers = RowNetwork.offers | {"variational"}

    class Config(RowNetwork.Config):
        width: int = Field(96, ge=1, le=4096, description="Units in each of the encoder's layers.")
        gamma: Annotated[float, Search(0.002, 0.1)] = Field(
            0.02, ge=0, description="Weight of the prior, for each of the user's items."
        )
        lr: Annotated[float, Search(5e-4, 1e-2)] = Field(
            0.003, gt=0, le=10, description="Adam's learning rate."
        )
        patience: int = Field(20, ge=1, description="Epochs without a better validation score.")

    config: Config

    def build(self, data: Dataset) -> None:
        super().build(data)
        self.encoder = Encoder(data.n_items, self.config.width, self.config.dim)

    def read(self, users: Indices) -> Batch:
        batch = super().read(users)
        return batch.giving(inputs=normalize(batch.given["rows"]))

    def pose(self, users: Indices, rng: np.random.Generator) -> Batch:
        noise = rng.standard_normal((len(users), self.config.dim), np.float32)
        return self.read(users).giving(noise=self.tensor(noise))

    def encode(self, batch: Batch) -> Tensor:
        mean: Tensor = self.encoder(batch.given["inputs"])[0]
        return mean

    def forward(self, batch: Batch) -> OwnPass:
        (mean, spread), rows = self.encoder(batch.given["inputs"]), batch.given["rows"]
        code, weights = (
            mean + (spread / 2).exp() * batch.given["noise"],
            self.config.gamma * rows.sum(1),
        )
        prior = log_normal(code, 0, code.new_zeros(())).sum(dim=1)
        divergence = log_normal(code, mean, spread).sum(dim=1) - prior
        losses = weights * divergence - (self.decoder(code).log_softmax(dim=1) * rows).sum(dim=1)
        return OwnPass(batch, losses, code.new_zeros(()), code=code, prior=prior, weights=weights)
