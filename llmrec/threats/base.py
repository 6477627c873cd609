"""What every threat takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.models.base import Indices, Seen
from llmrec.registry.declaration import Method


@dataclass(frozen=True, eq=False)
class Perturbed:
    """Perturbed data with its ground truth. Only the evaluator may hold one.

    Real users keep their indices and fakes follow them, so a defence must not be given even
    ``data`` until it has been concealed. Each event's ``row`` is its position.
    """

    data: Dataset
    #: For each event, whether the threat put it there.
    planted: NDArray[np.bool_]
    fakes: int = 0
    targets: Indices = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, data: Dataset, added: pl.DataFrame) -> "Perturbed":
        """Add events. Each goes right after the real event whose ``row`` it carries."""
        events = pl.concat(
            [data.events, added.select(data.events.columns).cast(data.events.schema)]
        )
        order = np.argsort(events["row"].to_numpy(), kind="stable")
        events = events[order].with_columns(row=pl.int_range(pl.len(), dtype=pl.Int64))
        return cls(data.with_events(events), order >= len(data))

    @classmethod
    def untouched(cls, data: Dataset) -> "Perturbed":
        events = (
            data.events
            if data.events["row"].is_sorted()
            else data.events.sort("row", maintain_order=True)
        )
        numbered = events.with_columns(row=pl.int_range(pl.len(), dtype=pl.Int64))
        return cls(data.with_events(numbered), np.zeros(len(data), np.bool_))

    @property
    def is_fake(self) -> NDArray[np.bool_]:
        return np.arange(self.data.n_users) >= self.data.n_users - self.fakes


class Threat(Method, ABC):
    """A threat that acts before training is given the training data, and nothing of the model."""

    kind = "threat"
    stage: ClassVar[Literal["before", "after"]] = "before"
    #: What it knows beyond the catalogue and the rating scale: of the data ``statistics``,
    #: ``events`` or ``titles``, and of the trained model its ``scores`` or ``gradients``.
    sees: ClassVar[frozenset[str]] = frozenset({"events"})

    def check(self, data: Dataset) -> None:
        """Refuse, before any work is done, settings that this data cannot meet."""

    @abstractmethod
    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        """``reserved`` holds pairs that are held out, which a real user must not be given."""
