"""What models that project a fixed feature vector of each item share."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch
from llmrec.models.pairwise import PairwisePass
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search


class FeatureModel(MatrixFactorization):
    """Features are centred and scaled to a mean square length of 1. Missing ones are the mean."""

    offers = MatrixFactorization.offers - {"triple-vectors"} | {"item-features"}
    dense_rate, steady = 0.2, False

    class Config(MatrixFactorization.Config):
        steps: ClassVar[int] = 20

        content: int = Field(32, ge=1, le=4096, description="Length of the projected features.")
        patience: int = Field(25, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(2e-3, 3e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's learning rate."
        )

    config: Config
    features: Tensor
    center: Tensor

    @abstractmethod
    def describe(self, data: Dataset) -> Floats:
        """A row for each item, NaN where it has none."""

    def join(self, learned: Tensor, content: Tensor) -> Tensor:
        """Items' vectors, from their two parts."""
        return torch.cat([learned, content], dim=1)

    def build(self, data: Dataset) -> None:
        self.check(data)
        super().build(data)
        self.take_features(self.describe(data))
        dim, content = self.config.dim, self.config.content
        self.users = Table(data.n_users, dim + content, deviation=0.01)
        self.projection = nn.Parameter(torch.randn(len(self.center), content or dim) * 0.01)

    def take_features(self, values: Floats) -> None:
        raw = torch.from_numpy(values).to(self.items.weight.device)
        self.register_buffer("center", raw.nanmean(0).nan_to_num(), persistent=False)
        filled = torch.where(raw.isnan(), self.center, raw)
        self.register_buffer("features", filled, persistent=False)
        self.scale = float((filled - self.center).square().sum(1).mean().sqrt()) or 1.0

    def item_vectors(self, learned: Tensor, features: Tensor) -> Tensor:
        weights = self.projection / self.scale
        return self.join(learned, features @ weights - self.center @ weights)

    def outputs(self) -> tuple[Tensor, Tensor]:
        return self.users.weight, self.item_vectors(self.items.weight, self.features)

    def forward(self, batch: Batch) -> PairwisePass:
        return PairwisePass(self.users, self.outputs()[1], batch, self.config.l2, self.native)

    @torch.no_grad()
    def scores_as(self, users: Indices, item: int, versions: Floats) -> Floats:
        """Users by versions: the item's scores if it had each of these rows as its features."""
        learned = self.items.weight[item].expand(len(versions), -1)
        vectors = self.item_vectors(learned, torch.from_numpy(versions).to(self.features))
        return (self.users.weight[users] @ vectors.T).numpy(force=True)

    def set_features(self, item: int, features: Floats) -> None:
        self.features[item] = torch.from_numpy(features).to(self.features)
