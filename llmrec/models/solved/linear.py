"""Models whose scores are weighted sums of events."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, Seen
from llmrec.models.blocks import best_in_rows
from llmrec.models.solved import Solved, positives

#: So small that, in float32, adding this much for each of an item's users changes only a zero.
NUDGE = 1e-30


class Linear(Solved):
    """Items for which the sum is empty are ordered by popularity.

    So a user with no events gets the popular items, and no list is filled up by item index.
    """

    @abstractmethod
    def sums(self, users: Indices) -> Floats:
        """A row for each of a few users, and a column for each item."""

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(data, state)
        self.events = positives(data)
        self._nudges = (NUDGE * data.popularity).astype(np.float32)

    def scores(self, users: Indices) -> Floats:
        return self.sums(users) + self._nudges

    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        return best_in_rows(self.scores, users, k, exclude)[0]
