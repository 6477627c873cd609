"""Networks that score one candidate at a time."""

from abc import abstractmethod

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import embedding

from llmrec import core
from llmrec.data import Dataset
from llmrec.models.base import Indices, Seen
from llmrec.models.network import Batch
from llmrec.models.own import OwnPass
from llmrec.models.readers.base import Reader, bpr, candidates
from llmrec.models.tables import Table

#: Candidates are scored for this many users at a time.
RESCORED = 64


class Reranker(Reader):
    """Dot products shortlist the catalogue, and the network orders the shortlist.

    The final score is the sum of both stages'. The loss is the mean of its BPR and the first's.
    """

    class Config(Reader.Config):
        shortlist: int = Field(
            100, ge=1, le=10_000, description="Items that the network scores for each user."
        )

    config: Config

    def build(self, data: Dataset) -> None:
        super().build(data)
        self.users = Table(data.n_users, self.config.dim, deviation=0.05)

    @abstractmethod
    def rescore(self, batch: Batch, items: Tensor) -> Tensor:
        """The network's score for a row of items for each user."""

    def queries(self, batch: Batch) -> Tensor:
        present = batch.given["present"].float()[:, None]
        sums = (present @ self.history(batch))[:, 0]
        return embedding(batch.users, self.users.weight) + sums / present.sum(-1).clamp_min(1)

    def history(self, batch: Batch) -> Tensor:
        return embedding(batch.given["items"], self.items.weight)

    def forward(self, batch: Batch) -> OwnPass:
        done = super().forward(batch)
        done.losses = (
            done.losses + bpr(done.inner["scores"] + self.rescore(batch, candidates(batch)))
        ) / 2
        return done

    @torch.no_grad()
    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        """Past the shortlist, items follow in the first stage's order."""
        self.check_finite()
        short = self.config.shortlist
        ids, first = core.top_k(*self.vectors(users), max(k, short), exclude=exclude)
        for start in range(0, len(users), RESCORED):
            part = slice(start, start + RESCORED)
            listed = ids[part, :short]
            second = self.rescore(self.read(users[part]), self.tensor(listed.clip(0)))
            total = np.where(listed < 0, -np.inf, first[part, :short] + second.numpy(force=True))
            listed[:] = np.take_along_axis(listed, np.argsort(-total, kind="stable"), axis=1)
        return np.ascontiguousarray(ids[:, :k])
