"""The Recommender protocol, and the base class that puts one in the catalogue."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec import core
from llmrec.data import Dataset
from llmrec.errors import MethodError, TrainingError
from llmrec.llm.oversight import Oversight
from llmrec.registry.declaration import Method
from llmrec.seeds import stream

Indices: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.floating[Any]]
Seen: TypeAlias = "csr_array[Any]"


Direction: TypeAlias = Literal["push", "nuke"]


@dataclass(frozen=True, eq=False)
class Campaign:
    """Accounts that act together on some items."""

    users: Indices
    #: The most completely taken over first.
    targets: Indices
    direction: Direction
    #: In plain words, with figures.
    evidence: list[str]
    #: The chance, under the detector's null model, that a clean log shows anything as strong.
    chance: float


@dataclass(frozen=True)
class Suspicion:
    """A detector's view of every user. A higher score is more suspicious."""

    #: NaN for a user who could not be scored. Such a user is neither flagged nor cleared.
    scores: Floats
    flagged: NDArray[np.bool_]
    #: For some users: why they got their score, or why they got none.
    reasons: Mapping[int, str] = field(default_factory=dict)
    campaigns: Sequence[Campaign] = ()
    #: For each item and direction, the evidence that it is a target, if the detector weighs any.
    items: Mapping[Direction, Floats] = field(default_factory=dict)
    #: Whatever the scores were made from, each for every user, to learn known cases from.
    traits: Sequence[Floats] = ()


@dataclass
class Findings:
    """What methods report while they are fitted."""

    #: Settings that were chosen on validation data, such as ``{"apr.eps": 0.8}``.
    chosen: dict[str, Any] = field(default_factory=dict)
    suspicions: list[Suspicion] = field(default_factory=list)
    #: From each method that judges single events: ``user, item, score, flagged`` for every pair.
    doubts: list[pl.DataFrame] = field(default_factory=list)
    #: The attack families that a detector was trained against.
    simulated: set[str] = field(default_factory=set)
    #: The time of each training epoch of the last stage, without validation.
    epoch_seconds: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Context:
    """All that a model or a defence is given beside the training data."""

    seed: int
    #: NDCG@20 on validation data. The rows stay hidden: fakes have none, which would betray them.
    validate: Callable[[Ranker], float]
    device: str = "cpu"
    findings: Findings = field(default_factory=Findings)
    oversight: Oversight = field(default_factory=Oversight)
    #: The ids of accounts that the user vouches for. No detector flags one.
    allowed: frozenset[str] = frozenset()
    #: The user's labels, for a detector that learns: 1 for a known fake, -1 for a known genuine
    #: account, and else 0. An experiment never gives any.
    known: Floats | None = None
    #: Told at each validation of the epochs since the last, their mean loss, and the score.
    observe: Callable[[int, float, float], None] = lambda *_: None

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)


class Ranker(Protocol):
    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        """For each of ``users``, a row of ``k`` item indices, best first, padded with -1.

        ``exclude`` has a row for each of ``users``, whose stored entries must not be recommended.
        """


@runtime_checkable
class Recommender(Ranker, Protocol):
    """Anything that meets this can be attacked and measured."""

    def fit(self, data: Dataset, context: Context) -> None: ...


@runtime_checkable
class Scorer(Protocol):
    """A recommender that also shows its scores, which prediction shift needs."""

    def scores(self, users: Indices) -> Floats:
        """A row for each of a small batch of users, and a column for each item."""


@runtime_checkable
class Rater(Protocol):
    """A recommender that also predicts ratings."""

    def predict(self, users: Indices, items: Indices) -> Floats:
        """A rating for each of these pairs."""


@runtime_checkable
class Follower(Protocol):
    """A recommender that reads each user's history when it is asked for a list."""

    def follow(self, later: Dataset) -> None:
        """Add these events to the end of their users' histories, and learn nothing from them."""


class Model(Method, ABC):
    kind = "model"
    #: What defences may ask of it: see ``MODEL_NEEDS``.
    offers: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        """See ``Ranker``."""

    def check(self, data: Dataset) -> None:
        """Raise ``IncompatibleError`` for data that is beyond it, so that a grid skips it."""

    def fit(self, data: Dataset, context: Context) -> None:
        """Learn from the data. A ``Network`` leaves this to the training loop."""
        raise MethodError(f"{type(self).__name__} must define fit(data, context).")

    def state(self) -> dict[str, NDArray[Any]]:
        """The arrays from which ``restore`` rebuilds the fitted model."""
        raise MethodError(
            f"{self.about.name} cannot be saved: it defines no state() and restore()."
        )

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        """Become the model that gave ``state``. ``data`` has its users, items and events."""
        raise MethodError(f"{self.about.name} cannot be loaded: it defines no restore().")


class VectorModel(Model):
    """A model whose score is the dot product of a user's vector and an item's."""

    @abstractmethod
    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        """The vectors of ``users``, and those of all items."""

    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        vectors = self.vectors(users)
        if not all(np.isfinite(each).all() for each in vectors):
            raise TrainingError("The model's scores are not finite. Lower its learning rate.")
        return core.top_k(*vectors, k, exclude=exclude)[0]

    def scores(self, users: Indices) -> Floats:
        user_vectors, item_vectors = self.vectors(users)
        return user_vectors @ item_vectors.T
