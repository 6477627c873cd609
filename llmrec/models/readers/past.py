"""Every user's events in order, and the ways to cut a history from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.models.windows import Histories, spans


@dataclass(frozen=True)
class Past:
    """A history is a row of places in the columns, padded in front with -1."""

    starts: Indices
    #: ``items``, and any others. ``opens`` marks the events that begin a basket.
    columns: Mapping[str, NDArray[Any]]

    @classmethod
    def of(cls, data: Dataset, columns: Mapping[str, NDArray[Any]]) -> Past:
        histories = Histories.of(data)
        return cls(histories.starts, {"items": histories.items, **columns})

    def followed_by(self, later: Past) -> Past:
        own, size = np.arange(self.starts[-1]), self.starts[-1]
        added = Histories(size + np.arange(later.starts[-1]), later.starts)
        order, starts = Histories(own, self.starts).followed_by(added)
        return Past(
            starts, {n: np.append(v, later.columns[n])[order] for n, v in self.columns.items()}
        )

    def divisible(self) -> Indices:
        """The users who have something to predict, and something to predict it from."""
        return np.flatnonzero(np.diff(self._openings.searchsorted(self.starts)) > 1)

    def latest(self, users: Indices, length: int) -> Indices:
        return self._before(users, self.starts[users + 1], length)

    def cut_in_order(
        self, users: Indices, length: int, answers: int, rng: np.random.Generator
    ) -> tuple[Indices, Indices]:
        """What came before a random cut, and answers from the next basket or the next events."""
        low, high = (self._openings.searchsorted(self.starts[users + side]) for side in (0, 1))
        opening = rng.integers(low + 1, high)
        cuts = self._openings[opening]
        ends = self._openings[
            np.minimum(opening + (1 if "opens" in self.columns else answers), high)
        ]
        later = rng.integers(cuts[:, None], ends[:, None], (len(users), answers))
        return self._before(users, cuts, length), later

    def cut_at_random(
        self, users: Indices, length: int, answers: int, rng: np.random.Generator
    ) -> tuple[Indices, Indices]:
        """Up to two thirds of the user's events, and answers from among the rest."""
        counts = np.diff(self.starts)[users]
        owners, firsts = np.repeat(np.arange(len(users)), counts), counts.cumsum() - counts
        shuffled = spans(self.starts[users], counts)[
            np.argsort(owners + rng.random(len(owners)) / 2)
        ]
        read = np.minimum(2 * counts // 3, length)[:, None]
        places = np.arange(-read.max(), 0) + read
        rest = rng.integers(read, counts[:, None], (len(users), answers))
        history = np.where(places >= 0, shuffled[firsts[:, None] + places.clip(0)], -1)
        return history, shuffled[firsts[:, None] + rest]

    def _before(self, users: Indices, ends: Indices, length: int) -> Indices:
        places = ends[:, None] + np.arange(-length, 0)
        return np.where(places >= self.starts[users, None], places, -1)

    @cached_property
    def _openings(self) -> Indices:
        """Where a history may be cut, and then the number of events."""
        opens = self.columns.get("opens", np.ones(self.starts[-1], np.bool_))
        return np.append(np.flatnonzero(opens), len(opens))
