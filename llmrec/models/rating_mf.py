from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch
from llmrec.models.pairwise import PairwisePass
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, register


def deviations(users: Tensor, items: Tensor) -> Tensor:
    """A row's last number is its bias."""
    return (users[:, :-1] * items[:, :-1]).sum(dim=1) + users[:, -1] + items[:, -1]


@register(
    "rating-mf",
    family="collaborative",
    fidelity="reconstructed",
    paper="koren2009matrix",
    needs={"ratings"},
)
class RatingFactorization(MatrixFactorization):
    """Predicts ratings by biased matrix factorisation, beside an `mf` of who chooses what.

    Lists by predicted rating alone are full of obscure items, so an item's score is the `mf` score
    plus `liking` times its predicted rating, in deviations. Results also have its `rmse`.
    """

    offers = MatrixFactorization.offers - {"triple-vectors"} | {"predictions"}

    class Config(MatrixFactorization.Config):
        steps: ClassVar[int] = 30

        factors: int = Field(16, ge=1, le=4096, description="Length of the vectors for ratings.")
        shrink: float = Field(0.1, ge=0, description="Penalty on those vectors, in each sample.")
        liking: float = Field(0.5, ge=0, description="Weight of the predicted rating in a score.")
        patience: int = Field(25, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(1e-3, 2e-2)] = Field(
            0.005, gt=0, le=10, description="Adam's learning rate."
        )

    config: Config
    ratings: Tensor

    def build(self, data: Dataset) -> None:
        super().build(data)
        values, width = data.matrix.data, self.config.factors + 1
        self._scale = values.mean(), values.std() or 1.0, values.min(), values.max()
        standard = torch.tensor((values - self._scale[0]) / self._scale[1], dtype=torch.float32)
        self.register_buffer("ratings", standard, persistent=False)
        self.raters, self.rated = (Table(n, width, deviation=0.01) for n in data.matrix.shape)

    def forward(self, batch: Batch) -> PairwisePass:
        done, users = super().forward(batch), self.raters.rows(batch.users, self.native)
        items = self.rated.rows(batch.positives, self.native)
        errors = deviations(users, items) - self.ratings.take(batch.rows)
        squares = users.square().sum() + items.square().sum()
        done.penalty += (errors.square().sum() + self.config.shrink * squares) / len(errors)
        return done

    def outputs(self) -> tuple[Tensor, Tensor]:
        tastes = pad(self.raters.weight[:, :-1], (0, 1), value=1) * self.config.liking
        users = torch.cat([self.users.weight, tastes], dim=1)
        return users, torch.cat([self.items.weight, self.rated.weight], dim=1)

    @torch.no_grad()
    def predict(self, users: Indices, items: Indices) -> Floats:
        mean, spread, low, high = self._scale
        found = deviations(self.raters.weight[users.copy()], self.rated.weight[items.copy()])
        return np.asarray((mean + spread * found.numpy(force=True)).clip(low, high))
