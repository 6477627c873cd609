from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.models.base import Context, Floats, Indices, VectorModel
from llmrec.registry.declaration import register


@register("popularity", family="baseline")
class Popularity(VectorModel):
    """The items with the most users, the same for everyone.

    It is the floor for accuracy: a defended model that falls below it has collapsed.
    """

    def fit(self, data: Dataset, context: Context) -> None:
        self.counts = data.popularity.astype(np.float64)

    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        return np.ones((len(users), 1)), self.counts[:, None]

    def state(self) -> dict[str, NDArray[Any]]:
        return {"counts": self.counts}

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        self.counts = state["counts"]
