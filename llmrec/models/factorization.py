"""What the factorization machine is as a recommender and as a classifier alike."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, softplus

from llmrec import core
from llmrec.data.features import Binary, Changes, Features, Mask, from_rows
from llmrec.data.readers.libfm import Weights
from llmrec.models.network import Batch, Network, Pass
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, Several


class Factorization(Network):
    """A bias, and for each binary feature a linear term and a vector."""

    offers = frozenset({"losses", "features", "autograd"})
    pace: ClassVar[int] = 5

    class Config(Network.Config):
        steps: ClassVar[int] = 25
        smallest: ClassVar[int] = 256

        patience: int = Field(8, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(1e-3, 3e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's learning rate."
        )
        l2: Annotated[float, Search(1e-3, 1e-1)] = Field(
            0.01, ge=0, description="Penalty on the squared length of each instance's vectors."
        )
        ignore: Several[str] = Field((), description="Fields that get no weight.")

    config: Config

    def prepare(self, features: Features) -> None:
        self.features, self.ignored = features, features.select(self.config.ignore)
        self.bias = nn.Parameter(torch.zeros(()))
        #: Each feature's vector, and then its linear term.
        self.table = Table(len(features), self.config.dim + 1, deviation=0.01)
        self.table.weight.data[torch.from_numpy(self.ignored)] = 0

    def weights(self) -> Weights:
        table = self.table.weight.numpy(force=True).astype(np.float64)
        return Weights(self.bias.item(), table[:, -1], table[:, :-1])

    def evaluate(self, instances: Binary) -> tuple[Tensor, Tensor]:
        """Each row's score, and the sum of its vectors' squared lengths."""
        device = self.bias.device
        used = np.bincount(instances.indices, minlength=len(self.features)) > 0
        used &= ~self.ignored
        kept = used[instances.indices]
        bags = (used.cumsum() - 1)[instances.indices[kept]]
        firsts = np.append(0, kept.cumsum())[instances.indptr[:-1]]
        index, places, starts = (
            torch.from_numpy(each).to(device) for each in (np.flatnonzero(used), bags, firsts)
        )
        rows = self.table.rows(index, self.native)
        rows = torch.cat([rows, rows[:, :-1].square().sum(1, keepdim=True)], dim=1)
        if self.native:
            sums = embedding_bag(places, rows, starts, mode="sum")
        else:  # a bag has no second derivative
            owners = torch.bucketize(torch.arange(len(places), device=device), starts, right=True)
            sums = rows.new_zeros(len(starts), rows.shape[1]).index_add(0, owners - 1, rows[places])
        vectors, linear, squares = sums[:, :-2], sums[:, -2], sums[:, -1]
        return self.bias + linear + (vectors.square().sum(1) - squares) / 2, squares


class FeaturePass(Pass):
    """The logistic loss. A sample is one instance, or a positive and then a negative one."""

    def __init__(self, model: Factorization, batch: Batch, instances: Binary, labels: Mask) -> None:
        self.model, self.batch, self.instances, self.labels = model, batch, instances, labels
        self._scores, squares = model.evaluate(instances)
        self.losses = self._losses(self._scores)
        self.penalty = squares.mean() * model.config.l2 / 2

    def _losses(self, scores: Tensor) -> Tensor:
        against = torch.from_numpy(np.where(self.labels, -1, 1)).to(scores)
        return softplus(against * scores).view(-1, len(self.batch.rows)).mean(0)

    def scores(self) -> tuple[Tensor, Tensor]:
        positives, negatives = self._scores.chunk(2)
        return positives, negatives

    def worst_changes(self, changes: Changes, budget: int, nodes: int) -> Tensor:
        """The losses once each instance is changed as far against its label as the core finds."""
        _, w, V = self.model.weights()
        flips: NDArray[np.int64] = core.worst_flips(
            w, V, self.instances, budget, ~self.labels, nodes=nodes, **changes._asdict()
        )
        changed: Any = self.instances != from_rows(flips, len(w))
        return self._losses(self.model.evaluate(changed)[0])
