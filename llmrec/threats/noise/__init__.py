"""What the kinds of natural noise share."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.registry.declaration import MethodConfig
from llmrec.threats.base import Perturbed, Threat


class Noise(Threat):
    class Config(MethodConfig):
        rate: float = Field(0.1, ge=0, le=1, description="The share that is affected.")

    config: Config

    def some(self, count: int, rng: np.random.Generator) -> Indices:
        """The affected ones among so many. A higher rate only adds to them."""
        return rng.permutation(count)[: round(self.config.rate * count)]


def edited(data: Dataset, events: pl.DataFrame, changed: NDArray[np.bool_]) -> Perturbed:
    """These events in place of the data's. The changed ones count as planted."""
    order = np.argsort(events["row"].to_numpy(), kind="stable")
    events = events[order].with_columns(row=pl.int_range(pl.len(), dtype=pl.Int64))
    return Perturbed(data.with_events(events), changed[order])
