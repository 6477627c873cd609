from typing import Annotated

import numpy as np
import polars as pl
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding, softplus

from llmrec.core import Sampler
from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, VectorModel
from llmrec.models.network import Batch
from llmrec.models.own import ByUser, OwnPass
from llmrec.models.readers.base import bpr, candidates
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, register
from llmrec.seeds import draw_seed


def tagged(data: Dataset) -> pl.DataFrame:
    """``user, item, tag`` as indices, by user, for the data's own pairs. Tags count from 1."""
    assert data.side.tags is not None
    ids = data.to_frame().select("user", "item", u=data.events["user"], i=data.events["item"])
    tags = data.side.tags.join(ids.unique(), on=["user", "item"]).drop_nulls("tag")
    indices = tags.select(user="u", item="i", tag=pl.col("tag").rank("dense")).cast(pl.Int64)
    return indices.unique().sort(pl.all())


@register(
    "pitf", family="content", fidelity="reconstructed", paper="rendle2010pairwise", needs={"tags"}
)
class PairwiseTensor(VectorModel, ByUser):
    """Factorises (user, item, tag) triples as sums of pairwise products (PITF).

    A tag's score for a user and an item is p . a + q . b, with two tables for the tags. To rank
    items, a fifth table adds p . q', and the context is one of the user's own tags; lists use the
    mean of those. Only tags on training pairs are read.
    """

    offers = ByUser.offers | {"tensor"}
    reach, pace = 16, 5

    class Config(ByUser.Config):
        batch: int = Field(256, ge=1, description="Users in a step.")
        patience: int = Field(8, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(5e-3, 5e-2)] = Field(
            0.02, gt=0, le=10, description="Adam's learning rate."
        )
        l2: Annotated[float, Search(1e-3, 1e-1)] = Field(
            0.015, ge=0, description="Penalty on the squared length of each sample's vectors."
        )

    config: Config

    def build(self, data: Dataset) -> None:
        users, items, tags = tagged(data).to_numpy().T
        # Tag 0 is the context of a user who has none.
        self._items, self._tags = np.append(items, 0), np.append(tags, 0)
        self._starts, count = users.searchsorted(np.arange(data.n_users + 1)), self._tags.max() + 1
        shares = 1 / np.diff(self._starts)[users].astype(np.float32)
        self._usual = csr_array((shares, (users, tags)), (data.n_users, count))
        self._sampler, self._chosen = Sampler(data.matrix), data.matrix.indices.astype(np.int64)
        sizes = data.n_users, data.n_items, data.n_items, count, count
        self.users, self.items, self.ranked, self.user_tags, self.item_tags = (
            Table(size, self.config.dim, deviation=0.01) for size in sizes
        )

    def tag_scores(self, users: Tensor, items: Tensor, tags: Tensor) -> Tensor:
        """For each user and item, the scores of a row of tags."""
        tables = (self.users, self.user_tags, users), (self.items, self.item_tags, items)
        first, second = (
            embedding(tags, theirs.weight) @ embedding(index, own.weight)[..., None]
            for own, theirs, index in tables
        )
        return (first + second)[..., 0]

    def pose(self, users: Indices, rng: np.random.Generator) -> Batch:
        assert self.reach is not None
        many, shape = users.repeat(self.reach), (len(users), self.reach)
        rows = self._sampler.positives(many, seed=draw_seed(rng)).reshape(shape)
        negatives = self._sampler.negatives(many, seed=draw_seed(rng)).reshape(shape)
        low, high = self._starts[users], self._starts[users + 1]
        triples = np.where(high > low, rng.integers(low, np.maximum(high, low + 1)), -1)
        tags = rng.integers(len(self.user_tags.weight), size=(len(users), 5))
        tags[:, 0] = self._tags[triples]
        own, true, false, places = map(self.tensor, (users, self._chosen[rows], negatives, rows))
        return Batch(own, true, false, places).giving(
            item=self.tensor(self._items[triples]), tags=self.tensor(tags)
        )

    def forward(self, batch: Batch) -> OwnPass:
        both, tags = candidates(batch), batch.given["tags"]
        user, context = embedding(batch.users, self.users.weight), self.item_tags.weight[tags[:, 0]]
        ranked, described = (embedding(both, each.weight) for each in (self.ranked, self.items))
        losses = bpr((ranked @ user[..., None] + described @ context[..., None])[..., 0])
        scores = self.tag_scores(batch.users, batch.given["item"], tags)
        losses = losses + softplus(scores[:, 1:] - scores[:, :1]).mean(dim=1) * (tags[:, 0] > 0)
        squares = (ranked.square().sum() + described.square().sum()) / batch.positives.shape[1]
        squares = squares + user.square().sum() + context.square().sum()
        squares = squares + self.user_tags.weight[tags[:, :2]].square().sum()
        return OwnPass(batch, losses, squares * (self.config.l2 / 2 / len(both)))

    @torch.no_grad()
    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        tags, usual = self.item_tags.weight.numpy(force=True), self._usual[users]
        context = np.where(np.diff(usual.indptr)[:, None] > 0, usual @ tags, tags[0])
        items = torch.cat([self.ranked.weight, self.items.weight], dim=1).numpy(force=True)
        return np.hstack([self.users.weight.numpy(force=True)[users], context]), items
