"""Networks that read a padded history, and then score candidates against it."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor
from torch.nn.functional import embedding, softplus

from llmrec.core import Sampler
from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices
from llmrec.models.network import Batch
from llmrec.models.own import ByUser, OwnPass
from llmrec.models.readers.past import Past
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search
from llmrec.seeds import draw_seed

#: Users are read this many at a time when lists are asked for.
READ = 256


class Reader(ByUser):
    """A batch has a row of positives and of negatives for each user. It is given the ``items`` of
    their histories, latest last, which of those places are ``present``, and ``event_columns``.
    """

    reach = 8
    pace, dense_rate = 3, 0.2
    #: Whether a history comes before its positives, or is a random part of the user's items.
    in_order: ClassVar[bool] = False

    class Config(ByUser.Config):
        dim: int = Field(32, ge=1, le=4096, description="Length of the learned vectors.")
        batch: int = Field(256, ge=1, description="Users in a step.")
        length: int = Field(20, ge=1, le=500, description="The most events that are read.")
        patience: int = Field(8, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(3e-3, 3e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's rate for vectors. Layers get a fifth."
        )
        l2: Annotated[float, Search(3e-3, 1e-1)] = Field(
            0.03, ge=0, description="Penalty on the squared length of each sample's vectors."
        )

    config: Config

    def build(self, data: Dataset) -> None:
        self.past = Past.of(data, self.event_columns(data))
        self._sampler, self._seen = Sampler(data.matrix), data.seen
        self.items = Table(data.n_items, self.config.dim, deviation=0.05)

    def event_columns(self, data: Dataset) -> dict[str, NDArray[Any]]:
        """What else is read of each event, in the order of ``data.sequences``."""
        return {}

    @abstractmethod
    def queries(self, batch: Batch) -> Tensor:
        """A vector for each user, whose dot product with an item's key is a score."""

    def keys(self) -> Tensor:
        return self.items.weight

    def trainable(self, data: Dataset) -> Indices:
        return np.intersect1d(super().trainable(data), self.past.divisible())

    def pose(self, users: Indices, rng: np.random.Generator) -> Batch:
        assert self.reach is not None
        cut = self.past.cut_in_order if self.in_order else self.past.cut_at_random
        events, answers = cut(users, self.config.length, self.reach, rng)
        negatives = self._sampler.negatives(users.repeat(self.reach), seed=draw_seed(rng))
        return self._batch(users, events)._replace(
            positives=self.tensor(self.past.columns["items"][answers]),
            negatives=self.tensor(negatives.reshape(answers.shape)),
        )

    def forward(self, batch: Batch) -> OwnPass:
        return self.dot_pass(batch, self.queries(batch))

    def dot_pass(self, batch: Batch, queries: Tensor) -> OwnPass:
        """BPR on the dot products."""
        both, table = candidates(batch), self.keys()
        keys = embedding(both, table)
        scores = (keys @ queries[..., None])[..., 0]
        own = keys if table is self.items.weight else embedding(both, self.items.weight)
        squares = own.square().sum() / batch.positives.numel() + queries.square().sum() / len(both)
        return OwnPass(batch, bpr(scores), squares * self.config.l2 / 2, scores=scores, keys=keys)

    def read(self, users: Indices) -> Batch:
        return self._batch(users, self.past.latest(users, self.config.length))

    @torch.no_grad()
    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        keys = self.keys().numpy(force=True)
        found = np.empty((len(users), keys.shape[1]), np.float32)
        for start in range(0, len(users), READ):
            part = slice(start, start + READ)
            found[part] = self.queries(self.read(users[part])).numpy(force=True)
        return found, keys

    def follow(self, later: Dataset) -> None:
        self.past = self.past.followed_by(Past.of(later, self.event_columns(later)))

    def state(self) -> dict[str, NDArray[Any]]:
        columns = {"starts": self.past.starts, **self.past.columns}
        return super().state() | {f"past.{name}": each for name, each in columns.items()}

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(data, {n: v for n, v in state.items() if not n.startswith("past.")})
        self.past = Past(state["past.starts"], {n: state[f"past.{n}"] for n in self.past.columns})

    def _batch(self, users: Indices, events: Indices) -> Batch:
        """``events`` is padded with -1."""
        given = {name: self.tensor(each[events]) for name, each in self.past.columns.items()}
        own, given["present"] = self.tensor(users), self.tensor(events >= 0)
        return Batch(own, own[:0], own[:0], own[:0], given=given)


def candidates(batch: Batch) -> Tensor:
    return torch.cat([batch.positives, batch.negatives], dim=1)


def bpr(scores: Tensor) -> Tensor:
    """For each user, from the scores of ``candidates``: every positive against every negative."""
    positive, negative = scores.chunk(2, dim=1)
    return softplus(negative[:, None] - positive[:, :, None]).mean(dim=(1, 2))


def attention(logits: Tensor, present: Tensor) -> Tensor:
    """The softmax over the last axis, among the places that are present. All zero if none is."""
    return (logits - 1e4 * ~present).softmax(dim=-1) * present
