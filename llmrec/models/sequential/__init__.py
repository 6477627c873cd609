"""Models that read a user's items in order, and the loss that they share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, VectorModel
from llmrec.models.network import Batch, Network, Pass
from llmrec.models.tables import Table
from llmrec.models.windows import Histories, Windows
from llmrec.precision import fast_bfloat16
from llmrec.registry.declaration import Search

#: Histories are encoded about this many tokens at a time.
TOKENS = 8192


class Task(NamedTuple):
    """What a model is asked to predict of some windows."""

    inputs: Windows
    #: For each sample, the token of ``inputs`` that predicts, and the token of the original
    #: windows that is its answer.
    places: Tensor
    answers: Tensor


class Sequential(VectorModel, Network):
    """A user's vector is the state that follows their latest items, so no user has parameters."""

    offers = Network.offers | {"sequences"}
    pace, dense_rate, steady = 15, 0.03, False

    class Config(Network.Config):
        steps: ClassVar[int] = 128
        smallest: ClassVar[int] = 512

        length: int = Field(50, ge=1, le=2000, description="The most items that are read.")
        dropout: Annotated[float, Search(0.1, 0.6)] = Field(
            0.5, ge=0, lt=1, description="Share of values that are zeroed in training."
        )
        loss: Literal["softmax", "bce"] = Field(
            "softmax", description="Against many negatives at once, or logistic with one."
        )
        negatives: int = Field(256, ge=1, description="Negatives that a batch's softmax shares.")
        epochs: int = Field(200, ge=1, description="The most epochs in a stage of training.")
        patience: int = Field(6, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(5e-3, 5e-2)] = Field(
            0.02,
            gt=0,
            le=10,
            description="Adam's rate for item vectors. Layers get a tenth or less.",
        )
        sampling: Literal["users", "events"] = Field(
            "events", description="Train on each user's latest items, or on whole histories."
        )

    config: Config

    def build(self, data: Dataset) -> None:
        #: The item after the catalogue's last stands for one that is hidden.
        self.mask = data.n_items
        self.items = Table(data.n_items + 1, self.config.dim, deviation=0.02)
        self.histories = Histories.of(data)

    @abstractmethod
    def encode(self, windows: Windows) -> Tensor:
        """A state for each token. Its dot product with an item's vector is that item's score."""

    def inputs(self, windows: Windows) -> Tensor:
        if windows.vectors is not None:
            return windows.vectors
        return self.items.rows(windows.items, self.native)

    def pose(self, windows: Windows, rng: np.random.Generator) -> Task:
        """By default, every item but a window's last is read, and predicts the next."""
        answers = windows.positions.nonzero().squeeze(1)
        inputs = Windows(windows.items[answers - 1], windows.lengths - 1)
        return Task(inputs, torch.arange(len(answers), device=answers.device), answers)

    def ask(self, windows: Windows) -> Tensor:
        """For each window, the state that predicts what comes after it."""
        return self.encode(windows)[windows.lasts]

    def forward(self, batch: Batch) -> NextItemPass:
        return NextItemPass(self, batch)

    def quickly(self) -> torch.autocast:
        """A context in which training multiplies matrices in half precision, if that is faster."""
        return torch.autocast("cpu", torch.bfloat16, enabled=self.native and fast_bfloat16())

    def follow(self, later: Dataset) -> None:
        self.histories = self.histories.followed_by(Histories.of(later))

    def state(self) -> dict[str, NDArray[Any]]:
        histories = {f"histories.{name}": each for name, each in self.histories._asdict().items()}
        return super().state() | histories

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        weights = dict(state)
        histories = Histories(*(weights.pop(f"histories.{name}") for name in Histories._fields))
        super().restore(data, weights)
        self.histories = histories

    @torch.no_grad()
    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        """A user with no items gets the mean vector of a sample of the others."""
        items, known = self.items.weight[: self.mask], self.histories.lengths[users] > 0
        vectors = np.empty((len(users), self.config.dim), np.float32)
        vectors[known] = self._read(users[known])
        if not known.all():
            others = np.flatnonzero(self.histories.lengths)
            vectors[~known] = self._read(others[:: len(others) // 256 + 1]).mean(axis=0)
        return vectors, items.numpy(force=True)

    def _read(self, users: Indices) -> Floats:
        begins, counts = self.histories.latest(users, self.config.length)
        vectors = np.empty((len(users), self.config.dim), np.float32)
        for part in in_batches(counts, TOKENS):
            windows = self.histories.windows(begins[part], counts[part], self.items.weight.device)
            vectors[part] = self.ask(windows).numpy(force=True)
        return vectors


def in_batches(counts: Indices, size: int) -> list[Indices]:
    """The positions of ``counts``, in runs that each add up to about ``size``."""
    cuts = np.flatnonzero(np.diff((counts.cumsum() - counts) // size)) + 1
    return np.split(np.arange(len(counts)), cuts) if len(counts) else []


class NextItemPass(Pass):
    """The sites are the state that predicts, as ``user``, and the vector of its answer."""

    def __init__(self, network: Sequential, batch: Batch) -> None:
        assert batch.windows is not None
        assert batch.places is not None
        self.batch, self._network = batch, network
        #: The state of every token of the batch's windows.
        with network.quickly():
            self.states = network.encode(batch.windows).to(network.items.weight.dtype)
        self._owners, self._places = batch.windows.owners, batch.places
        self._sites = {
            "user": self.states.index_select(0, batch.places),
            "positive": self._vectors(batch.positives),
        }
        self.losses, self.penalty = self.shifted({}), self.states.new_zeros(())

    def scores(self) -> tuple[Tensor, Tensor]:
        user, positive = self._sites.values()
        return (user * positive).sum(-1), (user * self._negative).sum(-1)

    def sites(self) -> dict[str, Tensor]:
        return dict(self._sites)

    def shifted(self, shifts: Mapping[str, Tensor]) -> Tensor:
        user, positive = (
            v + shifts[name] if name in shifts else v for name, v in self._sites.items()
        )
        score = (user * positive).sum(-1)
        if self._network.config.loss == "bce":
            return softplus(-score) + softplus((user * self._negative).sum(-1))
        if len(user) > len(self.states) and "user" not in shifts:  # samples repeat
            return softplus(self._rivalry(self.states, self._owners)[self._places] - score)
        return softplus(self._rivalry(user, self._owners[self._places]) - score)

    def _rivalry(self, states: Tensor, owners: Tensor) -> Tensor:
        """The log of the summed exponentials of the shared negatives' scores."""
        vectors, barred = self._rivals
        with self._network.quickly():
            logits = states @ vectors.T
        return (barred.index_select(0, owners) + logits).logsumexp(-1)

    def _vectors(self, items: Tensor) -> Tensor:
        return self._network.items.rows(items, self._network.native)

    @cached_property
    def _negative(self) -> Tensor:
        return self._vectors(self.batch.negatives)

    @cached_property
    def _rivals(self) -> tuple[Tensor, Tensor]:
        """The shared negatives, and for each window a large minus on those of its own user."""
        assert self.batch.rivals is not None
        return self._vectors(self.batch.rivals.items), self.batch.rivals.chosen * -30.0
