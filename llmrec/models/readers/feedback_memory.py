from typing import Any

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.models.network import Batch
from llmrec.models.readers.base import attention
from llmrec.models.readers.reranker import Reranker
from llmrec.registry.declaration import Several, register

CLICK, UNCLICK, LIKE, DISLIKE = range(4)
WIDTH, SLOTS = 8, 16


def purified(pooled: Tensor, strength: Tensor | float) -> Tensor:
    """Axis 1 is the behaviour. Clicks lose their part along dislikes, and unclicks along likes."""
    implicit, explicit = pooled.chunk(2, dim=1)
    units = normalize(explicit.flip(1), dim=-1, eps=1e-6)
    along = (implicit * units).sum(dim=-1, keepdim=True) * units
    return torch.cat([implicit - strength * along, explicit], dim=1)


@register(
    "feedback-memory", family="attentive", fidelity="reconstructed", paper="bian2021denoising"
)
class FeedbackMemory(Reranker):
    """Reads clicks, unclicks, likes and dislikes apart, each with a memory that all users share.

    Each passes through self-attention, is pooled for the candidate, and reads its memory; a small
    network scores all eight parts. Every event is a click. Likes and dislikes are named behaviours,
    or else ratings in the top or the bottom quarter of the scale. Unclicks are drawn from the
    catalogue. The network orders a shortlist that dot products make.
    """

    offers = Reranker.offers | {"feedback"}

    class Config(Reranker.Config):
        length: int = Field(12, ge=1, le=500, description="The most events that are read.")
        likes: Several[str] = Field(
            (
                "like",
                "favorite",
                "cart",
                "add_to_cart",
                "addtocart",
                "buy",
                "purchase",
                "transaction",
            ),
            description="The behaviours that show a liking.",
        )
        dislikes: Several[str] = Field(
            ("dislike", "skip", "return"), description="The behaviours that show a dislike."
        )

    config: Config
    memory: Tensor
    #: How much of the explicit feedback is projected out of the implicit.
    purity: Tensor

    def check(self, data: Dataset) -> None:
        if not data.offers & {"behaviors", "ratings"}:
            raise IncompatibleError(
                f"feedback-memory needs a behaviour or a rating column, which {data.name} lacks."
            )

    def event_columns(self, data: Dataset) -> dict[str, NDArray[Any]]:
        if "behaviors" in data.offers:
            own, names = (
                pl.col("behavior").str.to_lowercase(),
                (self.config.likes, self.config.dislikes),
            )
            like, dislike = (own.is_in([name.lower() for name in each]) for each in names)
        else:
            share = (pl.col("rating") - self._scale[0]) / self._scale[1]
            like, dislike = share >= 0.75, share <= 0.25
        kinds = pl.when(like).then(LIKE).when(dislike).then(DISLIKE).otherwise(CLICK)
        unclicked = np.random.default_rng(0).integers(data.n_items, size=len(data))
        return {
            "kinds": data.sequences.select(kinds).to_series().to_numpy(),
            "unclicked": unclicked,
        }

    def build(self, data: Dataset) -> None:
        self.check(data)
        self._scale = data.matrix.data.min(), np.ptp(data.matrix.data) or 1
        super().build(data)
        self.narrow, self.of_user = (nn.Linear(self.config.dim, WIDTH, bias=False) for _ in "ab")
        self.project, self.key = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.heads, self.fuse = nn.Linear(2 * WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, 2 * WIDTH)
        self.output = nn.Sequential(nn.Linear(8 * WIDTH, 16), nn.ReLU(), nn.Linear(16, 1))
        self.register_buffer("memory", torch.randn(4, SLOTS, WIDTH) * 0.1)
        self.register_buffer("purity", torch.zeros(()))

    def sequences(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Users by behaviours by places: their vectors, and which are present; and the users'."""
        table, given = self.narrow(self.items.weight) * 4, batch.given
        clicked, unclicked = (embedding(given[name], table) for name in ("items", "unclicked"))
        present, kinds = given["present"], given["kinds"]
        masks = [present, present, present & (kinds == LIKE), present & (kinds == DISLIKE)]
        tokens = torch.stack([clicked, unclicked, clicked, clicked], dim=1)
        users = self.of_user(embedding(batch.users, self.users.weight))
        return tokens, torch.stack(masks, dim=1), users[:, None, None]

    def writes(self, tokens: Tensor, masks: Tensor, users: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each user and behaviour: where in its memory to write, what to erase, what to add."""
        means = attention(tokens.new_zeros(()), masks[:, :, None]) @ tokens
        erase, add = self.heads(torch.cat([means, users.expand_as(means)], dim=-1)).chunk(2, dim=-1)
        return self._address(means + users, self.memory), erase.sigmoid(), add.tanh()

    def rescore(self, batch: Batch, items: Tensor) -> Tensor:
        (tokens, masks, users), memory = (read := self.sequences(batch)), self.memory
        if self.training:
            where, erase, add = self.writes(*read)
            memory = memory * (1 - (where.mT @ erase).mean(0)) + (where.mT @ add).mean(0)
            self.memory = memory.detach()
        query, key, value = self.project(tokens).chunk(3, dim=-1)
        tokens = tokens + attention(query @ key.mT * WIDTH**-0.5, masks[:, :, None]) @ value
        targets = embedding(items, self.narrow(self.items.weight) * 4)[:, None]
        pooled = attention((targets + users) @ tokens.mT, masks[:, :, None]) @ tokens
        pooled = purified(pooled, self.purity)
        both = torch.cat([pooled, self._address(pooled + users, memory) @ memory], dim=-1)
        fused = both * self.fuse(both).sigmoid() * targets.tile(2)
        scores: Tensor = self.output(fused.transpose(1, 2).flatten(2))
        return scores[..., 0]

    def _address(self, vectors: Tensor, memory: Tensor) -> Tensor:
        return (normalize(self.key(vectors), dim=-1) @ normalize(memory, dim=-1).mT).softmax(dim=-1)
