import numpy as np
import polars as pl
import torch
from pydantic import Field
from scipy.sparse import csr_array
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn
from torch.nn.functional import embedding, scaled_dot_product_attention, softplus

from llmrec.core import Sampler
from llmrec.data import Dataset
from llmrec.data.links import link_matrix
from llmrec.models.base import Floats, Indices, VectorModel
from llmrec.models.network import Batch
from llmrec.models.own import OwnPass
from llmrec.models.readers.base import Reader, attention
from llmrec.models.tables import Table
from llmrec.registry.declaration import register

COORDINATES = ["latitude", "longitude"]
#: Heads of the attention, and the items of a user's friends that are read.
HEADS, HEARD = 2, 10


def regions(data: Dataset, count: int) -> Floats:
    """Each item's share in each part of a Gaussian mixture of where the check-ins are."""
    columns = pl.DataFrame([data.item_column(name) for name in COORDINATES])
    places = columns.cast(pl.Float64, strict=False).to_numpy()
    known = np.isfinite(places).all(axis=1)
    visits = places[known].repeat(data.popularity[known], axis=0)
    found = np.zeros((data.n_items, min(count, len(np.unique(visits, axis=0)) // 2)), np.float32)
    if found.size:
        mixture = GaussianMixture(found.shape[1], random_state=0)
        found[known] = mixture.fit(visits[:: len(visits) // 20_000 + 1]).predict_proba(
            places[known]
        )
    return found


def heard_of(data: Dataset) -> Indices:
    """For each user, items of the users whom they follow, drawn at random; or -1 throughout."""
    links, found = link_matrix(data), np.full((data.n_users, HEARD), -1)
    links = csr_array(links * (data.lengths > 0))
    links.eliminate_zeros()
    users = np.flatnonzero(np.diff(links.indptr))
    friends = links.indices[Sampler(links).positives(users.repeat(HEARD), seed=0)[:, 0]]
    rows = Sampler(data.matrix).positives(friends.astype(np.int64), seed=1)
    found[users] = data.matrix.indices[rows].reshape(-1, HEARD)
    return found


@register("self-attentive", family="attentive", fidelity="reconstructed", paper="li2020adversarial")
class SelfAttentive(Reader, VectorModel):
    """Matches an item with the attention-pooled set of a user's items, and with where they are.

    The history passes through self-attention with no positions. The score is linear in its product
    with the item's vector, in a number for the user, and in their overlap in a Gaussian mixture of
    the columns `latitude` and `longitude`, if the items have them. The paper ranks customers for a
    business, so a visitor must outscore a stranger; to rank items too, the usual BPR is added.
    With social links, the mean of a few of the user's friends' items joins the pooled vector.
    """

    offers = Reader.offers | {"customers"}

    class Config(Reader.Config):
        regions: int = Field(10, ge=1, le=200, description="Parts of the mixture of places.")

    config: Config
    places: Tensor
    heard: Tensor

    def build(self, data: Dataset) -> None:
        super().build(data)
        dim, width = self.config.dim, -(-self.config.dim // HEADS) * HEADS
        self.users = Table(data.n_users, 1, deviation=0.01)
        self.project, self.merge = nn.Linear(dim, 3 * width), nn.Linear(width, dim)
        self.pool = nn.Sequential(nn.Linear(dim, 16), nn.Tanh(), nn.Linear(16, 1, bias=False))
        self.register_buffer("places", torch.from_numpy(regions(data, self.config.regions)))
        self.register_buffer("heard", torch.from_numpy(heard_of(data)))
        self.trust = nn.Parameter(torch.full((dim,), 0.2))
        self.output = nn.Parameter(torch.ones(dim + self.places.shape[1]))

    def queries(self, batch: Batch) -> Tensor:
        items, present = batch.given["items"], batch.given["present"]
        vectors = embedding(items, self.items.weight)
        query, key, value = (
            self.project(vectors).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        )
        mixed = scaled_dot_product_attention(query, key, value, -1e4 * ~present[:, None, None])
        vectors = vectors + self.merge(mixed.transpose(1, 2).flatten(2))
        pooled = attention(self.pool(vectors).mT, present[:, None]) @ vectors
        if (heard := self.heard[batch.users]).max() >= 0:
            theirs = embedding(heard.clamp_min(0), self.items.weight).mean(dim=1, keepdim=True)
            pooled = pooled + theirs * self.trust * (heard[:, :1, None] >= 0)
        around = attention(torch.zeros(()), present[:, None]) @ self.places[items]
        return torch.cat([pooled, around], dim=-1)[:, 0] * self.output

    def keys(self) -> Tensor:
        own = self.items.weight
        return torch.cat([own, self.places], dim=1) if self.places.numel() else own

    def pose(self, users: Indices, rng: np.random.Generator) -> Batch:
        """Each user's rival is the one before them in the batch, for the items that they lack."""
        batch = super().pose(users, rng)
        items = batch.positives.numpy(force=True)
        visited = self._seen[np.roll(users, 1).repeat(items.shape[1]), items.ravel()]
        return batch.giving(stranger=self.tensor(~np.reshape(visited, items.shape)))

    def forward(self, batch: Batch) -> OwnPass:
        queries, own = self.queries(batch), embedding(batch.users, self.users.weight)
        done, count = self.dot_pass(batch, queries), batch.positives.shape[1]
        rivals = (done.inner["keys"][:, :count] @ queries.roll(1, 0)[..., None])[..., 0]
        excess = rivals + own.roll(1, 0) - done.inner["scores"][:, :count] - own
        done.losses = done.losses + (softplus(excess) * batch.given["stranger"]).mean(dim=1)
        return done
