"""Networks that pose their own batches, because a sample is more than a user and two items."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.data import Dataset
from llmrec.errors import MethodError
from llmrec.models.base import Indices
from llmrec.models.network import Batch, Network, Pass


class OwnPass(Pass):
    """``inner`` has whatever a defence of that network needs of the pass, by name."""

    def __init__(self, batch: Batch, losses: Tensor, penalty: Tensor, **inner: Tensor) -> None:
        self.batch, self.losses, self.penalty, self.inner = batch, losses, penalty, inner

    def scores(self) -> tuple[Tensor, Tensor]:
        raise MethodError("This network has a loss for each user, and no score for a sample.")


class ByUser(Network):
    """Each batch is of whole users. Only defences that were made for the network join its loop."""

    offers = frozenset({"parameters"})
    steady = False
    #: How many of a user's items one visit trains on. None is all of them.
    reach: ClassVar[int | None] = None

    class Config(Network.Config):
        batch: int = Field(128, ge=1, description="Users in a step.")

    config: Config

    @abstractmethod
    def pose(self, users: Indices, rng: np.random.Generator) -> Batch:
        """All that is random about a batch, so that its forward pass can be repeated."""

    def trainable(self, data: Dataset) -> Indices:
        return np.flatnonzero((data.lengths > 0) & (data.lengths < data.n_items))

    def batches(self, data: Dataset, rng: np.random.Generator) -> Iterator[Batch]:
        """An epoch visits each user once, or as often as it takes to cover the pairs."""
        users = self.trainable(data)
        visits = max(1, round(data.matrix.nnz / len(users) / self.reach)) if self.reach else 1
        for _ in range(visits):
            for some in np.array_split(rng.permutation(users), -(-len(users) // self.config.batch)):
                yield self.pose(some, rng)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(values), device=next(self.parameters()).device)
