import math
from typing import Annotated

import numpy as np
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize, pad

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.models.network import Batch
from llmrec.models.own import OwnPass
from llmrec.models.rows.base import RowNetwork
from llmrec.registry.declaration import Search, register

#: The names under which a batch may be given noise, to add after each block.
BLOCKS = ("first", "second")


@register("conv-cf", family="autoencoder", fidelity="reconstructed", paper="yuan2020exploring")
class ConvolutionalGenerator(RowNetwork):
    """Projects a user's row to a small square map, convolves it, and projects it back.

    Two residual blocks of 3x3 convolutions are followed by the mean over channels. The log loss is
    over the user's items and `negatives` times as many others. It is the generator of `conv-gcf`.
    """

    offers = RowNetwork.offers | {"generator"}
    pace = 4

    class Config(RowNetwork.Config):
        channels: int = Field(4, ge=1, le=256, description="Channels of the map of `dim` cells.")
        negatives: float = Field(
            5, gt=0, description="Missing items in the loss, for each seen one."
        )
        lr: Annotated[float, Search(1e-3, 2e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's learning rate."
        )
        l2: Annotated[float, Search(0.3, 30)] = Field(
            3, ge=0, description="Penalty on the squared weights, against the loss of all users."
        )
        patience: int = Field(10, ge=1, description="Epochs without a better validation score.")

    config: Config

    def build(self, data: Dataset) -> None:
        super().build(data)
        channels, self.side = self.config.channels, math.isqrt(self.config.dim - 1) + 1
        self.encoder = nn.Linear(data.n_items, self.config.dim)
        self.blocks = nn.ModuleList(nn.Conv2d(channels, channels, 3, padding=1) for _ in BLOCKS)

    def maps(self, batch: Batch) -> list[Tensor]:
        """Each block's output, as a row for each user."""
        cells = self.encoder(normalize(batch.given["inputs"]))
        cells = pad(cells, (0, self.side**2 - self.config.dim)).tile(self.config.channels)
        found = []
        for name, block in zip(BLOCKS, self.blocks, strict=True):
            change = block(cells.view(len(cells), -1, self.side, self.side)).flatten(1).tanh()
            found.append(cells := cells + 0.1 * change + batch.given.get(name, 0))
        return found

    def encode(self, batch: Batch) -> Tensor:
        return self._code(self.maps(batch)[-1])

    def pose(self, users: Indices, rng: np.random.Generator) -> Batch:
        batch = self.read(users)
        rows = batch.given["rows"]
        shares = rows.mean(dim=1, keepdim=True) * self.config.negatives
        return batch.giving(
            mask=rows.maximum(self.tensor(rng.random(rows.shape, np.float32)) < shares)
        )

    def forward(self, batch: Batch) -> OwnPass:
        maps, (rows, mask) = self.maps(batch), (batch.given[name] for name in ("rows", "mask"))
        logits = self.decoder(self._code(maps[-1]))
        losses = binary_cross_entropy_with_logits(logits, rows, mask, reduction="none").sum(dim=1)
        squares = self.encoder.weight.square().sum() + self.decoder.weight.square().sum()
        penalty = squares * (self.config.l2 / 2 / self._seen.shape[0])
        return OwnPass(
            batch, losses, penalty, logits=logits, **dict(zip(BLOCKS, maps, strict=True))
        )

    def _code(self, cells: Tensor) -> Tensor:
        return cells.view(len(cells), self.config.channels, -1).mean(dim=1)[:, : self.config.dim]
