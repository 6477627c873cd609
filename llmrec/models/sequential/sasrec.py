from typing import Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from llmrec.data import Dataset
from llmrec.models.sequential import Sequential
from llmrec.models.sequential.transformer import Transformer
from llmrec.models.windows import Windows
from llmrec.registry.declaration import register


@register(
    "sasrec", family="sequential", fidelity="reconstructed", paper="kang2018self", needs={"order"}
)
class SASRec(Sequential):
    """A Transformer in which each item sees those before it, and predicts the next (SASRec).

    It follows the usual statement of the model, with departures for speed and accuracy. The loss
    is a softmax over negatives that the batch shares; `loss=bce` is the authors'. Long histories
    are cut into windows at a new place in each epoch; `sampling=users` keeps only the latest, as
    the authors do. Positions count from a window's start, and attention weights have no dropout.
    """

    offers = Sequential.offers | {"attention"}

    class Config(Sequential.Config):
        layers: int = Field(2, ge=1, le=24, description="Transformer blocks.")
        heads: int = Field(2, ge=1, description="Attention heads. They must divide dim.")

        @model_validator(mode="after")
        def _equal_heads(self) -> Self:
            if self.dim % self.heads:
                raise ValueError(f"{self.heads} heads do not divide dim={self.dim}.")
            return self

    config: Config
    #: Whether an item sees only those before it. A defence may switch this while it pre-trains.
    causal = True

    def build(self, data: Dataset) -> None:
        super().build(data)
        config, dim = self.config, self.config.dim
        self.places = nn.Parameter(torch.randn(config.length + 1, dim) * 0.02)
        self.encoder = Transformer(dim, config.layers, config.heads, dim, config.dropout)

    def positions(self, windows: Windows) -> Tensor:
        return windows.positions

    def encode(self, windows: Windows) -> Tensor:
        dim = self.config.dim
        vectors = self.places.index_select(0, self.positions(windows)).add(
            self.inputs(windows), alpha=dim**0.5
        )
        states: Tensor = self.encoder(vectors, windows, self.causal, self.native)
        return states
