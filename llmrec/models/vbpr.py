import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import normalize

from llmrec.data import Dataset
from llmrec.data.vectors import item_vectors
from llmrec.errors import IncompatibleError
from llmrec.llm.model import LanguageModel, ModelSettings
from llmrec.llm.titles import item_titles
from llmrec.models.base import Floats, Indices
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch
from llmrec.models.pairwise import PairwisePass
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, register


@register("vbpr", family="content", fidelity="reconstructed", paper="he2016vbpr")
class Vbpr(MatrixFactorization):
    """Matrix factorisation that also reads a feature vector of each item (VBPR).

    An item's vector is a learned one beside a learned projection of its features, and a user has a
    part for each. Features are the sentence embeddings of titles, or your own, such as those of
    images. They are centred and scaled, and an item with none gets the mean. The paper's bias terms
    are left out.
    """

    offers = MatrixFactorization.offers - {"triple-vectors"} | {"item-features"}
    dense_rate = 0.2

    class Config(MatrixFactorization.Config, ModelSettings):
        use = "embedding"
        steps: ClassVar[int] = 20

        features: str = Field(
            "text",
            description="text, the numeric columns of --items, or an .npz of items and features.",
        )
        content: int = Field(32, ge=1, le=4096, description="Length of the projected features.")
        patience: int = Field(25, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(2e-3, 3e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's learning rate."
        )

    config: Config
    features: Tensor
    center: Tensor

    @classmethod
    def files(cls, config: Config) -> dict[str, str]:
        path = Path(config.features).expanduser()
        if config.features in ("text", "columns") or not path.is_file():
            return {}
        with path.open("rb") as file:
            return {"features": hashlib.file_digest(file, "sha256").hexdigest()}

    def check(self, data: Dataset) -> None:
        if self.config.features != "text":
            item_vectors(data, self.config.features)
        elif "item-text" not in data.offers:
            raise IncompatibleError(
                f"vbpr needs item titles (--items FILE), which {data.name} lacks; or give your own "
                "features with vbpr:features=FILE.npz."
            )

    def embed(self, texts: Sequence[str]) -> Floats:
        """Features of unit length for these titles."""
        return normalize(torch.tensor(LanguageModel(self.config).embed(texts))).numpy()

    def build(self, data: Dataset) -> None:
        self.check(data)
        super().build(data)
        if self.config.features == "text":
            titles = item_titles(data)
            known = self.embed(titles.drop_nulls().to_list())
            values = np.full((data.n_items, known.shape[1]), np.nan, np.float32)
            values[titles.is_not_null().to_numpy()] = known
        else:
            values = item_vectors(data, self.config.features)
        raw = torch.from_numpy(values)
        self.register_buffer("center", raw.nanmean(0).nan_to_num(), persistent=False)
        self.register_buffer(
            "features", torch.where(raw.isnan(), self.center, raw), persistent=False
        )
        self.scale = float((self.features - self.center).square().sum(1).mean().sqrt()) or 1.0
        self.users = Table(data.n_users, self.config.dim + self.config.content, deviation=0.01)
        self.projection = nn.Parameter(torch.randn(raw.shape[1], self.config.content) * 0.01)

    def _content(self, features: Tensor) -> Tensor:
        weights = self.projection / self.scale
        return features @ weights - self.center @ weights

    def outputs(self) -> tuple[Tensor, Tensor]:
        return self.users.weight, torch.cat([self.items.weight, self._content(self.features)], 1)

    def forward(self, batch: Batch) -> PairwisePass:
        return PairwisePass(self.users, self.outputs()[1], batch, self.config.l2, self.native)

    @torch.no_grad()
    def scores_as(self, users: Indices, item: int, versions: Floats) -> Floats:
        """Users by versions: the item's scores if it had each of these rows as its features."""
        content = self._content(torch.from_numpy(versions).to(self.features))
        vectors = torch.cat([self.items.weight[item].expand(len(content), -1), content], 1)
        return (self.users.weight[users] @ vectors.T).numpy(force=True)

    def set_features(self, item: int, features: Floats) -> None:
        self.features[item] = torch.from_numpy(features).to(self.features)
