"""What autoencoders over a user's row of items share."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, VectorModel
from llmrec.models.blocks import blocks
from llmrec.models.network import Batch
from llmrec.models.own import ByUser


class RowNetwork(VectorModel, ByUser):
    """A batch is given its users' ``rows`` to rebuild, and the ``inputs`` to do so from.

    Only a batch of rows is ever dense. The last layer is linear, so that scores are dot products.
    """

    def build(self, data: Dataset) -> None:
        self._seen = data.seen.astype(np.float32)
        self.decoder = nn.Linear(self.config.dim, data.n_items)
        shares = torch.tensor((data.popularity + 0.5) / (data.n_users + 1))
        self.decoder.bias.data = shares.logit().float()
        self.decoder.weight.data *= 0.1

    @abstractmethod
    def encode(self, batch: Batch) -> Tensor:
        """What the decoder reads for each user, with nothing random in it."""

    def read(self, users: Indices) -> Batch:
        own, rows = self.tensor(users), self.tensor(self._seen[users].toarray())
        return Batch(own, own[:0], own[:0], own[:0], given={"rows": rows, "inputs": rows})

    def pose(self, users: Indices, rng: np.random.Generator) -> Batch:
        return self.read(users)

    @torch.no_grad()
    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        codes = np.ones((len(users), self.config.dim + 1), np.float32)
        for part in blocks(len(users)):
            codes[part, :-1] = self.encode(self.read(users[part])).numpy(force=True)
        items = torch.cat([self.decoder.weight, self.decoder.bias[:, None]], dim=1)
        return codes, items.numpy(force=True)


def corrupted(batch: Batch, rate: float, rng: np.random.Generator) -> Batch:
    """The batch with that share of its inputs zeroed, and the rest scaled up to make up for it."""
    inputs = batch.given["inputs"]
    places = inputs.nonzero(as_tuple=True)
    kept = torch.from_numpy(rng.random(len(places[0])) >= rate).to(inputs)
    return batch.giving(inputs=inputs.index_put(places, inputs[places] * kept / (1 - rate)))
